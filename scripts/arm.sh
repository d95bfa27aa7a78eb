#!/usr/bin/env bash
# Cross-compiles for 64-bit Arm, and checks under qemu that it computes what this machine does.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/models.sh
source scripts/lib/tally.sh

# An emulated CPU for each level, which has no instruction of a later one.
declare -A CPUS=([neon]=cortex-a72 [dotprod]=neoverse-n1 [i8mm]=max)
TIME_LIMIT=(timeout --kill-after=10 "${INFER_TEST_TIMEOUT:-600}")
OUT=build/arm/run

# emulate NAME LEVEL PROGRAM ARGUMENT...: starts it once a core is free, printing to $OUT/NAME.
emulate() {
	while (($(jobs -pr | wc -l) >= ${JOBS:-$(nproc)})); do
		wait -n || true
	done
	"${TIME_LIMIT[@]}" qemu-aarch64 -cpu "${CPUS[$2]}" "build/arm/$3" "${@:4}" >"$OUT/$1" 2>&1 ||
		echo "not ok - exit status $?" >>"$OUT/$1" &
}

# same_bits SET LEVEL: the CPU chose that level, and then printed what this machine did.
same_bits() {
	(($(wc -l <"$OUT/$1") > 1)) && sed "1c $2" "$OUT/$1" | diff - "$OUT/$1-$2"
}

trap finish EXIT

need_test_tools
need_arm_compiler
need_packages qemu-user
say "building"
need_test_models
quiet_make -f engine.mk build/test/arm/fingerprint build/test/arm/write_models
run_check "build for Arm" quiet_make -f test/arm/cross.mk programs syntax || exit 0

rm -rf "$OUT"
mkdir -p "$OUT/models"
build/test/arm/write_models "$OUT/models"
random=("$OUT"/models/*.gguf)
real=("$INFER_TEST_MODELS"/135m-{q8_0,q4_0}.gguf)
build/test/arm/fingerprint "${random[@]}" >"$OUT/random"
build/test/arm/fingerprint "${real[@]}" >"$OUT/real"

say "emulating"
emulate kernels i8mm test_kernels
for level in i8mm dotprod; do
	emulate "real-$level" "$level" fingerprint "${real[@]}"
done
for level in neon dotprod i8mm; do
	emulate "random-$level" "$level" fingerprint "${random[@]}"
done
wait

run_suite "test_kernels on Arm" cat "$OUT/kernels" || true
for level in neon dotprod i8mm; do
	run_check "random models at $level" same_bits random "$level" || true
done
for level in dotprod i8mm; do
	run_check "SmolLM2-135M at $level" same_bits real "$level" || true
done
