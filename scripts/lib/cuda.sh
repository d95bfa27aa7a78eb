# shellcheck shell=bash
# The steps of the "cuda" suite, which runs the GPU code under an emulator.

EMULATOR=build/test/cuda/emulator/libcuda.so.1

need_emulator() {
	command -v nvcc >/dev/null || die "the CUDA tests need nvcc on the PATH"
	export NVCC=nvcc
	quiet_make -f engine.mk cuda-tests
}

# Every kernel has a report for every card, and none of them spills or draws a warning.
check_nvcc_log() {
	local log=build/cuda/ptxas.log

	(($(grep -c "Compiling entry function" $log) == $(grep -c ' 0 bytes spill stores' $log))) &&
		grep -q "infer_attend_tiles' for 'sm_90" $log && ! grep -i warning $log
}

# Runs "make gpu-check" with no program to hand but those of a compiler, nvcc and the shell.
bare_gpu_check() {
	local tools=$PWD/build/bare/tools tool

	mkdir -p "$tools"
	for tool in make sh cc gcc g++ as ld ar grep mkdir rm; do
		ln -sf "$(PATH=/usr/bin:/bin type -P "$tool")" "$tools"
	done
	env -i PATH="$tools:$(dirname "$(realpath "$(command -v nvcc)")")" WERROR="${WERROR:-}" \
		LD_LIBRARY_PATH="$PWD/${EMULATOR%/*}" \
		make --silent --jobs="${JOBS:-$(nproc)}" gpu-check CHECK=--small-timing
}

# As under sudo, whose PATH seldom has nvcc.
check_kernels_are_kept() {
	env -i PATH=/usr/bin:/bin make --question -f engine.mk build/src/model/cuda/image.o
}

# A program without the kernels says so, and runs on the CPU unless it is told not to.
check_without_nvcc() {
	local engine=build/no-nvcc/infer-engine
	local run=("$engine" run "$INFER_TEST_MODELS/135m-q4_0.gguf" Hello --max-tokens 1)

	quiet_make -f engine.mk NVCC= BUILD=build/no-nvcc build/no-nvcc/src/model/cuda/image.o &&
		quiet_make -f engine.mk $engine &&
		LD_LIBRARY_PATH=${EMULATOR%/*} "${run[@]}" &&
		{ ! "${run[@]}" --device cuda 2>&1; } | grep "has no CUDA kernels"
}

# Puts the emulator and the small models where the server can read them.
stage_cuda_tests() {
	export INFER_TEST_CUDA=$STAGE/cuda
	rm -rf "$INFER_TEST_CUDA"
	mkdir "$INFER_TEST_CUDA"
	cp $EMULATOR "$INFER_TEST_CUDA"
	build/test/cuda/write_families "$INFER_TEST_CUDA"
}
