#!/usr/bin/env bash
# Runs the tests, going on after a failure.
#
# usage: scripts/test.sh [unit | regress | tap | cuda | clients | test/unit/test_NAME.c | sql/NAME.sql | test/t/NAME.pl]...
#
# With SANITIZE set, the cmocka programs and the engine that they run are built with those sanitizers.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/clients.sh
source scripts/lib/cuda.sh
source scripts/lib/models.sh
source scripts/lib/stage.sh
source scripts/lib/tally.sh
shopt -s nullglob

TIME_LIMIT=(timeout --kill-after=10 "${INFER_TEST_TIMEOUT:-600}")
unit=()
regress=()
tap=()
gpu_check=false

make_variable() {
	MAKEFLAGS='' make --silent "print-$1"
}

choose_tests() {
	local choice

	for choice; do
		case $choice in
			unit) unit+=(test/unit/test_*.c test/kernels/test_*.c) ;;
			regress)
				read -ra regress <<<"$(make_variable REGRESS)"
				((${#regress[@]} > 0)) || die "found no pg_regress tests in pg.mk"
				;;
			tap) tap+=(test/t/*.pl) ;;
			cuda) choose_tests test/cuda/check test/cuda/test_*.c test/cuda/*.pl ;;
			clients) tap+=(test/clients/*.pl) ;;
			test/cuda/check) gpu_check=true ;;
			test/*/test_*.c) unit+=("$choice") ;;
			sql/*.sql) regress+=("$(basename "$choice" .sql)") ;;
			test/t/*.pl | test/clients/*.pl | test/cuda/*.pl) tap+=("$choice") ;;
			*) die "\"$choice\" is neither unit, regress, tap, cuda, clients nor the path of a test" ;;
		esac
	done
}

# build_units FILE...
build_units() {
	local programs=("${@%.c}")

	quiet_make -f engine.mk --keep-going BUILD="$UNIT_BUILD" SANITIZE="$SANITIZE" engine \
		"${programs[@]/#/$UNIT_BUILD/}"
}

# The build has nothing left to do unless it failed, and then the log gets the reason.
run_unit() {
	build_units "$1" &&
		INFER_ENGINE=$PWD/$UNIT_BUILD/infer-engine CMOCKA_MESSAGE_OUTPUT=TAP \
			"${TIME_LIMIT[@]}" "$UNIT_BUILD/${1%.c}"
}

run_regress() {
	local options

	read -ra options <<<"$(make_variable REGRESS_OPTS)"
	[[ ${regress[0]} == setup ]] || regress=(setup "${regress[@]}")
	use_cluster regress
	start_cluster fsync=off
	offer_models "$INFER_TEST_MODELS"/*.gguf
	rm -rf results regression.diffs
	if ! run_suite pg_regress "${TIME_LIMIT[@]}" "$pgxs_tests/regress/pg_regress" \
		--bindir="$(dirname "$INFER_ENGINE")" "${options[@]}" "${regress[@]}"; then
		show_log regression.diffs 200
		show_log "$CLUSTER/server.log" 20
	fi
	stop_cluster
}

# TAP tests start servers, so they run as the server's user, in a copy of test/ and the manual.
run_tap() {
	local folder log

	folder=$STAGE/tap-$(basename "$1" .pl)
	server_folder "$folder"
	tar --create README.md docs examples test | as_server "$folder" tar --extract
	if run_suite "$1" as_server "$folder" TESTDIR="$folder" TESTDATADIR="$folder/tmp_check" \
		TESTLOGDIR="$folder/tmp_check/log" PG_REGRESS="$pgxs_tests/regress/pg_regress" \
		PG_TEST_PORT_DIR="$STAGE/ports" PG_CONFIG="$(readable_pg_config)" \
		"${TIME_LIMIT[@]}" perl -I "$TAP_MODULES" -I test/t "$1"; then
		rm -rf "$folder"
	else
		for log in "$folder"/tmp_check/log/*; do
			show_log "$log" 25
		done
	fi
}

clean_up() {
	local status=$?

	wait
	[[ -z ${CLUSTER:-} ]] || stop_cluster
	return $status
}

trap 'set +e; clean_up; finish' EXIT

# The installed engine is built without sanitizers, so make must not inherit this.
SANITIZE=${SANITIZE:-}
export -n SANITIZE
UNIT_BUILD=build${SANITIZE:+/sanitize}

need_test_tools
(($# > 0)) || set -- unit regress tap
choose_tests "$@"
[[ ! ${tap[*]} =~ _cron\.pl|manual_examples ]] || need_pg_cron
((${#tap[@]} == 0)) || need_tap_modules
say "building"
need_test_models
[[ $* != *cuda* ]] || need_emulator

if $gpu_check; then
	run_check "no warnings or spills from nvcc" check_nvcc_log || true
	run_check "kernels are kept when nvcc is off the PATH" check_kernels_are_kept || true
	run_check "a build without nvcc" check_without_nvcc || true
	run_suite "make gpu-check" bare_gpu_check || true
fi
if ((${#unit[@]} > 0)); then
	build_units "${unit[@]}" 2>/dev/null || true
fi
for file in "${unit[@]}"; do
	alongside run_suite "$file${SANITIZE:+ (sanitized)}" run_unit "$file"
done
wait
if ((${#regress[@]} + ${#tap[@]} > 0)); then
	install_stage
	stage_test_models
	[[ ${tap[*]} != *test/clients/* ]] || need_clients
	server_folder "$STAGE/ports"
	[[ ${tap[*]} != *test/cuda/* ]] || stage_cuda_tests
	pgxs_tests=$STAGE/install$(realpath -m "$("$PG_CONFIG" --pgxs)/../../test")
fi
if ((${#regress[@]} > 0)); then
	run_regress
fi
for file in "${tap[@]}"; do
	alongside run_tap "$file"
done
wait
