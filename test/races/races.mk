# Builds the tests of threads with TSan.  scripts/races.sh runs them.
#
# Only the code that threads share is compiled again.  The rest comes from the ordinary build.

BUILD = build/races
SANITIZE = thread

include engine.mk

ENGINE_CFLAGS += -O1 -g1
SHARED = kernels/ref/% kernels/kv_block.c src/base/% src/cli/serve/% src/engine/% src/model/cpu/% \
	src/grammar/compiler.c src/grammar/matcher.c src/text/tokenizer.c test/fuzz/target_wire.c
ORDINARY = $(patsubst %.c,build/%.o,$(filter-out $(SHARED),$(FUZZ_SOURCES))) build/libtest.a \
	build/libengine.a
PROGRAMS = $(addprefix $(BUILD)/test/,unit/test_pool unit/test_lanes races/test_races)

.PHONY: programs ordinary
.DEFAULT_GOAL = programs
programs: $(PROGRAMS)

$(ORDINARY): ordinary ;
ordinary:
	$(MAKE) -f engine.mk $(ORDINARY)

$(PROGRAMS): %: %.o $(call objects,$(filter $(SHARED),$(LIBRARY_SOURCES) $(FUZZ_SOURCES))) $(ORDINARY)
	$(CC) $(ENGINE_CFLAGS) -o $@ $^ $(ENGINE_LIBS) -lcmocka

-include $(BUILD)/test/races/test_races.d
