# make && make install    builds the extension and infer-engine for the server that PG_CONFIG names
# make demo, make test    install what they lack and run in a private cluster
#
# docs/development.md describes the other targets.

PG_CONFIG ?= pg_config
MAKEFLAGS += --no-print-directory

# These goals are scripts that install PostgreSQL if they must, so they cannot need PGXS.
TASKS = demo test test-arm test-clients test-cuda test-sanitize test-oracle lint bench gpu-check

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

.PHONY: engine install-engine uninstall-engine
all: engine
install: install-engine
uninstall: uninstall-engine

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

demo:
	@scripts/demo.sh

test:
	@scripts/test.sh $(TESTS)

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

test-oracle:
	@scripts/oracle.sh $(TESTS)

lint:
	@scripts/lint.sh $(FILES)

bench:
	@scripts/bench.sh $(BENCH)
