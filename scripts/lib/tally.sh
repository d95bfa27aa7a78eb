# shellcheck shell=bash
# Runs test programs, whatever fails, and adds up their results.

LOGS=$PWD/build/logs
mkdir -p "$LOGS"

# A line of "PASSED FAILED NAME" for each program, since some of them run in subshells.
RESULTS=$(mktemp)

# record NAME PASSED FAILED SECONDS
record() {
	echo "$2 $3 $1" >>"$RESULTS"
	if (($3 == 0)); then
		printf 'ok      %-40s %4d in %d s\n' "$1" "$2" "$4"
	else
		printf 'FAILED  %-40s %4d of %d\n' "$1" "$3" $(($2 + $3))
	fi
}

log_of() {
	echo "$LOGS/${1//\//-}.log"
}

# show_log FILE [LINES]
show_log() {
	[[ -s $1 ]] || return 0
	echo "--- $1"
	tail -n "${2:-60}" "$1" | cut -c 1-400
}

# run_suite NAME COMMAND...: counts the results that a command prints, in TAP or as pg_regress did
# before it spoke TAP.  A crash, or a run with no results, is a failure.  Returns false on failure.
run_suite() {
	local name=$1 log start=$SECONDS status=0 passed failed

	log=$(log_of "$name")
	"${@:2}" >"$log" 2>&1 </dev/null || status=$?
	passed=$(grep -aE '^ok |\.\.\. ok ' "$log" | grep -aciv '# skip' || true)
	failed=$(grep -acE '^not ok |\.\.\. FAILED ' "$log" || true)
	if ((status == 0)) && grep -aq '^1\.\.0 # SKIP' "$log"; then
		printf 'skipped %-40s %s\n' "$name" "$(sed -n 's/^1\.\.0 # SKIP //p' "$log")"
		return
	fi
	if ((failed == 0 && (status != 0 || passed == 0))); then
		echo "exit status $status after $passed results" >>"$log"
		failed=1
	fi
	record "$name" "$passed" "$failed" $((SECONDS - start))
	((failed == 0)) && return
	echo "--- $log"
	grep -av '^ok ' "$log" | tail -n 80 | cut -c 1-400
	return 1
}

# run_check NAME COMMAND...: one result, which is the command's exit status.  Returns false on failure.
run_check() {
	local name=$1 log start=$SECONDS

	log=$(log_of "$name")
	if "${@:2}" >"$log" 2>&1 </dev/null; then
		record "$name" 1 0 $((SECONDS - start))
	else
		record "$name" 0 1 $((SECONDS - start))
		show_log "$log" 200
		return 1
	fi
}

# alongside COMMAND...: starts a command once fewer than TEST_JOBS are running, and prints its output
# in one piece.  "wait" waits for them all.
alongside() {
	while (($(jobs -pr | wc -l) >= ${TEST_JOBS:-2})); do
		wait -n || true
	done
	print_when_done "$@" &
}

print_when_done() {
	local output

	output=$("$@" 2>&1) || true
	echo "$output"
}

# Prints the total as the last line, and exits.  For EXIT traps: a script that stopped early failed.
finish() {
	local status=$? passed=0 failed=0 failures=() good bad name

	if ((status != 0)) || [[ ! -s $RESULTS ]]; then
		record "set-up" 0 1 0
	fi
	while read -r good bad name; do
		passed=$((passed + good))
		failed=$((failed + bad))
		((bad == 0)) || failures+=("$name")
	done <"$RESULTS"
	rm "$RESULTS"
	((failed == 0)) || echo "failed: ${failures[*]}"
	echo "$passed passed, $failed failed"
	exit $((failed > 0))
}
