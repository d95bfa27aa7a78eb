# Builds the fuzzer with clang, libFuzzer, ASan and UBSan.  scripts/fuzz.sh runs what this makes.

CC = clang
BUILD = build/fuzz
SANITIZE = address,undefined
NVCC =

include engine.mk

.DEFAULT_GOAL = $(BUILD)/fuzzer

$(BUILD)/fuzzer: $(call objects,test/fuzz/libfuzzer.c $(FUZZ_SOURCES)) $(BUILD)/libtest.a \
	$(BUILD)/libengine.a
	$(CC) $(ENGINE_CFLAGS) -fsanitize=fuzzer -o $@ $^ $(ENGINE_LIBS) -lcmocka

# Coverage of the arithmetic would slow a run down, and fill the corpus with other weights.
WATCHED = src/base/json src/cli/serve/% src/engine/prompt/% src/engine/job/% src/grammar/% \
	src/import/% src/text/% src/wire/% \
	$(addprefix src/model/,architecture config gguf% loader model rope)
$(filter-out %/quantize.o,$(filter $(WATCHED:%=$(BUILD)/%.o),$(ALL_OBJECTS))): \
	ENGINE_CFLAGS += -fsanitize=fuzzer-no-link

# clang takes many minutes to sanitize the SIMD kernels.  The portable ones stay sanitized.
SIMD_OBJECTS = $(BUILD)/kernels/x86/%.o $(BUILD)/kernels/arm/%.o $(BUILD)/test/kernels/%.o
$(SIMD_OBJECTS): CC = cc
$(SIMD_OBJECTS): SANITIZE =

ENGINE_CFLAGS += -Wno-missing-field-initializers
$(BUILD)/src/base/arena.o: ENGINE_CPPFLAGS += -DARENA_GUARDS
