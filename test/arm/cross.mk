# Cross-compiles for 64-bit Arm, with no library but libc.  scripts/arm.sh runs what this makes.
#
#   make -f test/arm/cross.mk [programs | syntax] [WERROR=1]

BUILD = build/arm
override CC = aarch64-linux-gnu-gcc
override AR = aarch64-linux-gnu-ar
override NVCC =
PG_CONFIG ?= pg_config

include engine.mk

# Other libraries' headers are this machine's.  What calls those libraries falls out in the link.
NATIVE_HEADERS := /usr/include/$(shell cc -print-multiarch)
ENGINE_CPPFLAGS := $(filter-out -I$(NATIVE_HEADERS),$(ENGINE_CPPFLAGS)) -Itest/arm/include \
	-idirafter $(NATIVE_HEADERS)
ENGINE_CFLAGS += -ffunction-sections -fdata-sections -g0

PROGRAMS = $(BUILD)/test_kernels $(BUILD)/fingerprint
FORWARD_SOURCES = $(filter kernels/% src/base/% src/model/%,$(LIBRARY_SOURCES)) \
	test/kernels/levels.c test/unit/random_model.c test/unit/runner.c

.PHONY: programs syntax
.DEFAULT_GOAL = programs
programs: $(PROGRAMS)

$(BUILD)/libforward.a: $(call objects,$(FORWARD_SOURCES))
$(BUILD)/test_kernels: $(BUILD)/test/kernels/test_kernels.o
$(BUILD)/fingerprint: $(BUILD)/test/arm/fingerprint.o
$(PROGRAMS): $(BUILD)/libforward.a
	$(CC) -static -pthread -Wl,--gc-sections -o $@ $(filter %.o,$^) $(filter %.a,$^) -lm

# The rest of the product is only parsed, which is quick and finds most warnings.
PG_SOURCES = $(wildcard src/pg/*.c src/pg/*/*.c)
PARSED = $(patsubst %.c,$(BUILD)/%.parsed, \
	$(filter-out $(FORWARD_SOURCES),$(LIBRARY_SOURCES)) $(CLI_SOURCES) $(PG_SOURCES))
syntax: $(PARSED)

$(BUILD)/src/pg/%.parsed: ENGINE_CFLAGS = -Wall -Wtype-limits $(if $(WERROR),-Werror) \
	-isystem $(shell $(PG_CONFIG) --includedir-server)

$(BUILD)/%.parsed: %.c
	@mkdir -p $(@D)
	$(CC) $(ENGINE_CPPFLAGS) $(ENGINE_CFLAGS) -fsyntax-only -MMD -MP -MT $@ -MF $@.d $<
	@touch $@

-include $(PARSED:=.d)
