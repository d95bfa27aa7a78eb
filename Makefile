# make && make install    builds the extension and infer-engine for the server that PG_CONFIG names
# make demo, make test    install what they lack and run in a private cluster
#
# docs/development.md describes the other targets.

PG_CONFIG ?= pg_config
MAKEFLAGS += --no-print-directory

# These goals are scripts that install PostgreSQL if they must, so they cannot need PGXS.
TASKS = build-deps deb dist demo test test-arm test-clients test-cuda test-install test-sanitize \
	test-races test-oracle fuzz soak lint bench gpu-check

ifneq ($(filter-out $(TASKS),$(or $(MAKECMDGOALS),all)),)

include pg.mk

# PGXS tracks headers only if the server was configured to, and then by base name.
PG_CFLAGS += -MMD -MP $(if $(WERROR),-Werror)
EXTRA_CLEAN += build $(OBJS:.o=.d)
override autodepend =

# A plain assignment would lose to Makefile.global, and every file would go through clang too.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error could not find PGXS: install PostgreSQL's server development files, or set PG_CONFIG)
endif
include $(PGXS)
-include $(OBJS:.o=.d)

# A server from conda names the compiler that built it, and warnings that ours may not know.
SERVER_CC := $(firstword $(shell $(PG_CONFIG) --cc))
ifeq ($(shell command -v $(firstword $(CC)) || true),)
CC = cc
endif
ifneq ($(firstword $(CC)),$(SERVER_CC))
UNKNOWN_WARNINGS := $(shell for flag in $(filter -W%,$(CFLAGS)); do \
	$(CC) -Wall -Werror $$flag -E - </dev/null >/dev/null 2>&1 || echo $$flag; done)
override CFLAGS := $(filter-out $(UNKNOWN_WARNINGS),$(CFLAGS))
endif

# This file changes when the server does, and everything is compiled again.
SERVER_STAMP = build/server.stamp
$(OBJS): $(SERVER_STAMP)
$(SERVER_STAMP): FORCE
	@$(MKDIR_P) $(@D)
	@server='$(VERSION) $(includedir_server)'; echo "$$server" | cmp -s - $@ || echo "$$server" >$@

.PHONY: FORCE engine install-engine uninstall-engine
all: engine
install: install-engine
uninstall: uninstall-engine

# Once a version is released its script is frozen, and a change to a part needs a new version.
$(DATA_built): $(SQL_PARTS:%=sql/install/%.sql) pg.mk
	@$(MKDIR_P) $(@D)
	awk 'FNR == 1 && NR > 1 {print ""} {print}' $(filter %.sql,$^) >$@.new
	@test ! -e sql/$(@F) || cmp sql/$(@F) $@.new || \
		{ echo 'version $(SQL_VERSION) is released: see docs/upgrades.md'; exit 1; }
	mv $@.new $@

# A make of its own keeps the server's compiler flags out of the engine's arithmetic.
engine:
	$(MAKE) -f engine.mk engine

install-engine: engine
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) build/infer-engine '$(DESTDIR)$(bindir)/infer-engine'

uninstall-engine:
	rm -f '$(DESTDIR)$(bindir)/infer-engine'

# Lets the scripts read a variable, as in "make print-REGRESS".
print-%:
	@echo '$($*)'

endif

.PHONY: $(TASKS)

build-deps:
	@scripts/build-deps.sh

deb:
	@scripts/deb.sh

dist:
	@scripts/dist.sh

demo:
	@scripts/demo.sh

test:
	@scripts/test.sh $(TESTS)

test-install:
	@scripts/test-install.sh $(TESTS)

test-arm:
	@scripts/arm.sh

test-clients:
	@scripts/test.sh $(or $(TESTS),clients)

test-cuda:
	@scripts/test.sh $(or $(TESTS),cuda)

# For a bare GPU machine: no PostgreSQL, no library and no network.
gpu-check:
	$(MAKE) -f engine.mk BUILD=build/bare LIBRARIES= gpu-check

test-sanitize:
	@SANITIZE=address,undefined scripts/test.sh $(or $(TESTS),unit)

test-races:
	@scripts/races.sh

fuzz:
	@scripts/fuzz.sh $(TARGETS)

test-oracle:
	@scripts/oracle.sh $(TESTS)

soak:
	@scripts/soak.sh $(SOAK)

lint:
	@scripts/lint.sh $(FILES)

bench:
	@scripts/bench.sh $(BENCH)
