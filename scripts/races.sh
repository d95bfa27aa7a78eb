#!/usr/bin/env bash
# Runs the tests of the engine's threads under TSan.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/tally.sh

trap finish EXIT
need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
say "building"
quiet_make -f test/races/races.mk

# TSan cannot lay out its memory under the wider address randomization of newer kernels.
launcher=(setarch --addr-no-randomize)
"${launcher[@]}" true 2>/dev/null || launcher=()
for program in unit/test_pool unit/test_lanes races/test_races; do
	run_suite "test/$program.c (TSan)" env CMOCKA_MESSAGE_OUTPUT=TAP TSAN_OPTIONS=halt_on_error=1 \
		timeout "${INFER_TEST_TIMEOUT:-600}" "${launcher[@]}" "build/races/test/$program" || true
done
