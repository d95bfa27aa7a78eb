# The CUDA kernels, the check for a bare GPU machine, and the emulator.  engine.mk includes this file.

# An nvcc that knows all of the cards is used if there is one.  NVCC= builds without the kernels.
# The last build's counts too, or "sudo make install", with its own PATH, would take them out again.
GPU_CODES = sm_80,sm_86,sm_89,sm_90,compute_80
ifeq ($(origin NVCC),undefined)
NVCC := $(shell for nvcc in nvcc $(file <$(BUILD)/nvcc.on); do \
	$$nvcc --list-gpu-code 2>/dev/null | grep -qx sm_90 && echo $$nvcc && break; done)
endif
NVCC_PATH = $(shell command -v $(firstword $(NVCC) nvcc) || true)

# Every BUILD shares this folder, since nvcc is slow.
CUDA_BUILD = build/cuda
CUDA_IMAGE = $(CUDA_BUILD)/kernels.fatbin

# Division, roots and subnormals are exact by default.  ptxas.log has each kernel's registers.
NVCC_FLAGS = -std=c++17 -I. -fmad=false -Xptxas -v,-warn-spills \
	$(if $(WERROR),-Werror all-warnings)

$(CUDA_IMAGE): kernels/cuda/kernels.cu cuda.mk
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -fatbin -gencode 'arch=compute_80,code=[$(GPU_CODES)]' \
		-MMD -MP -MF $@.d -o $@ $< 2>$(@D)/ptxas.log; status=$$?; \
		grep -v -e '^ptxas info' -e 'bytes stack frame' $(@D)/ptxas.log >&2; \
		[ $$status = 0 ] || echo 'To build without the GPU kernels, add NVCC= to make.' >&2; exit $$status

-include $(CUDA_IMAGE).d

$(BUILD)/src/model/cuda/image.o: $(if $(NVCC),$(CUDA_IMAGE) $(BUILD)/nvcc.on,$(BUILD)/nvcc.off)
$(BUILD)/src/model/cuda/image.o: ENGINE_CPPFLAGS += $(if $(NVCC),-DHAS_CUDA_IMAGE) -Wa,-I$(CUDA_BUILD)
$(BUILD)/nvcc.on $(BUILD)/nvcc.off: cuda.mk
	@mkdir -p $(@D) && rm -f $(BUILD)/nvcc.o* && echo '$(NVCC_PATH)' >$@

# The forward pass and what it stands on, none of which needs a library.
BARE_SOURCES = $(filter kernels/% src/model/% src/base/%,$(filter-out %/json.c,$(LIBRARY_SOURCES)))
CHECK_SOURCES = $(wildcard test/cuda/check/*.c)

.PHONY: gpu-check cuda-tests
gpu-check: $(BUILD)/gpu-check
	$< $(CHECK)

$(BUILD)/libbare.a: $(call objects,$(BARE_SOURCES))
$(BUILD)/gpu-check: $(call objects,$(CHECK_SOURCES)) $(BUILD)/libbare.a
	$(CC) $(ENGINE_CFLAGS) $(LDFLAGS) -o $@ $^ -lm -ldl

# The emulator is compiled against the toolkit's cuda.h, and only for the machine that tests.
EMULATOR = $(BUILD)/test/cuda/emulator/libcuda.so.1
EMULATOR_SOURCES = $(wildcard test/cuda/emulator/*.c)
CUDA_TEST_SOURCES = $(wildcard test/cuda/*.c)
CUDA_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(filter-out %/declarations.c,$(CUDA_TEST_SOURCES)))
CUDA_INCLUDE = $(dir $(realpath $(NVCC_PATH)))../include

cuda-tests: $(CUDA_PROGRAMS) $(EMULATOR) $(BUILD)/test/cuda/declarations.o

$(BUILD)/test/cuda/emulator/%.o $(BUILD)/test/cuda/declarations.o: ENGINE_CPPFLAGS += -I$(CUDA_INCLUDE)
$(BUILD)/test/cuda/emulator/%.o: ENGINE_CFLAGS += -O3 -march=native -fno-strict-aliasing -fPIC \
	-fno-semantic-interposition -fno-sanitize=all

$(EMULATOR): $(call objects,$(EMULATOR_SOURCES)) test/cuda/emulator/exports.map
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-soname,$(@F),--version-script=$(filter %.map,$^) -o $@ $(filter %.o,$^) -lm

# The engine as a machine without nvcc would build it, at the cost of one object.
build/no-nvcc/infer-engine: build/no-nvcc/src/model/cuda/image.o $(call objects,$(CLI_SOURCES)) \
	$(BUILD)/libengine.a
	$(CC) $(ENGINE_CFLAGS) $(LDFLAGS) -o $@ $^ $(ENGINE_LIBS)

$(CUDA_PROGRAMS): $(EMULATOR)
$(CUDA_PROGRAMS): LDFLAGS += -Wl,-rpath,$(abspath $(dir $(EMULATOR)))

CUDA_OBJECTS = $(call objects,$(CHECK_SOURCES) $(EMULATOR_SOURCES) $(CUDA_TEST_SOURCES))
.SECONDARY: $(CUDA_OBJECTS)
-include $(CUDA_OBJECTS:.o=.d)
