# Builds infer-engine and its C tests.  Nothing here needs PostgreSQL.
#
#   make -f engine.mk [engine | tests] [BUILD=build/asan SANITIZE=address,undefined] [WERROR=1]

BUILD ?= build
LIBRARIES = libpcre2-8 libutf8proc yajl libcurl libcrypto libxxhash hwloc libseccomp

# The compiler must not fuse or reorder float operations: kernels/ref defines every bit.
ENGINE_CFLAGS = -std=c11 -O2 -g -pthread -ffp-contract=off -fno-math-errno \
	-Wall -Wextra -Wshadow -Wvla -Wmissing-prototypes -Wformat=2 -Wno-unused-parameter \
	$(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# For a packager's hardening.  CFLAGS would bring the server's flags along.
ENGINE_CFLAGS := $(ENGINE_EXTRA_FLAGS) $(ENGINE_CFLAGS)
ask_pkg_config = $(if $(LIBRARIES),$(shell pkg-config $(1) $(LIBRARIES)))
ENGINE_CPPFLAGS := -D_GNU_SOURCE -I. -Isrc $(call ask_pkg_config,--cflags)
ENGINE_LIBS := -Wl,--as-needed $(call ask_pkg_config,--libs) -lm -ldl

AVX2_FLAGS = -mavx2 -mfma -mf16c
AVX512_FLAGS = $(AVX2_FLAGS) -mavx512f -mavx512bw -mavx512dq -mavx512vl
MACHINE := $(shell $(CC) -dumpmachine)
X86 := $(findstring x86_64,$(MACHINE))
ARM := $(findstring aarch64,$(MACHINE))
# On Arm a plain char would be unsigned.
ENGINE_CFLAGS += $(if $(X86),,-fsigned-char)

CPU_SOURCES = $(if $(X86),kernels/x86/*.c) $(if $(ARM),kernels/arm/*.c)
LIBRARY_SOURCES = $(wildcard kernels/*.c kernels/ref/*.c $(CPU_SOURCES)) \
	$(filter-out src/pg/% src/cli/%,$(wildcard src/*/*.c src/*/*/*.c))
CLI_SOURCES = $(wildcard src/cli/*.c src/cli/*/*.c)
TEST_SOURCES = $(wildcard test/unit/test_*.c test/kernels/test_*.c)
TEST_SUPPORT = $(filter-out $(TEST_SOURCES),$(wildcard test/unit/*.c test/kernels/*.c))
FUZZ_SOURCES = $(filter-out %/libfuzzer.c,$(wildcard test/fuzz/*.c)) src/cli/json_text.c \
	$(addprefix src/cli/serve/,desk.c intake.c mailbox.c reply.c report.c)
ifeq ($(X86),)
TEST_SUPPORT := $(filter-out %_avx2.c,$(TEST_SUPPORT))
endif

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

.PHONY: engine tests
engine: $(BUILD)/infer-engine
tests: $(patsubst %.c,$(BUILD)/%,$(TEST_SOURCES))

$(BUILD)/infer-engine: $(call objects,$(CLI_SOURCES)) $(BUILD)/libengine.a
	$(CC) $(ENGINE_CFLAGS) $(LDFLAGS) -o $@ $^ $(ENGINE_LIBS)

# The archives come again, after any objects that a program adds.
$(BUILD)/test/%: $(BUILD)/test/%.o $(BUILD)/libtest.a $(BUILD)/libengine.a
	$(CC) $(ENGINE_CFLAGS) $(LDFLAGS) -o $@ $^ $(filter %.a,$^) $(ENGINE_LIBS) -lcmocka

# The one part of src/pg that is plain C.
$(BUILD)/test/unit/test_share: $(BUILD)/src/pg/worker/share.o
$(BUILD)/test/unit/test_fuzz_targets: $(call objects,$(FUZZ_SOURCES))

$(BUILD)/libengine.a: $(call objects,$(LIBRARY_SOURCES))
$(BUILD)/libtest.a: $(call objects,$(TEST_SUPPORT))
$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

# Instruction sets are enabled for single objects, which are chosen at run time.
$(BUILD)/%_avx2.o: ENGINE_CFLAGS += $(AVX2_FLAGS)
$(BUILD)/%_avx_vnni.o: ENGINE_CFLAGS += $(AVX2_FLAGS) -mavxvnni
$(BUILD)/%_avx512.o: ENGINE_CFLAGS += $(AVX512_FLAGS)
$(BUILD)/%_avx512_vnni.o: ENGINE_CFLAGS += $(AVX512_FLAGS) -mavx512vnni
$(BUILD)/%_dotprod.o: ENGINE_CFLAGS += -march=armv8.2-a+dotprod
$(BUILD)/%_i8mm.o: ENGINE_CFLAGS += -march=armv8.2-a+dotprod+i8mm
# Scheduling ahead of register allocation, which gcc does for Arm, spills a tile's sums.
$(BUILD)/kernels/arm/%.o: ENGINE_CFLAGS += -fno-schedule-insns
# SIMDe passes 512-bit vectors between inline functions, and unrolled they take minutes to sanitize.
$(BUILD)/test/kernels/emulated_%.o: ENGINE_CFLAGS += -Wno-psabi -g0 -fno-sanitize=all

$(BUILD)/%.o: %.c engine.mk
	@mkdir -p $(@D)
	$(CC) $(ENGINE_CPPFLAGS) $(ENGINE_CFLAGS) -MMD -MP -c -o $@ $<

ALL_OBJECTS = $(call objects,$(LIBRARY_SOURCES) $(CLI_SOURCES) $(TEST_SOURCES) $(TEST_SUPPORT) \
	$(wildcard test/arm/*.c test/fuzz/*.c))
.SECONDARY: $(ALL_OBJECTS)
-include $(ALL_OBJECTS:.o=.d)

include cuda.mk
