# shellcheck shell=bash
# Runs test programs one after another, whatever fails, and adds up their results.

LOGS=$PWD/build/logs
mkdir -p "$LOGS"
PASSED=0
FAILED=0
FAILURES=()

# record NAME PASSED FAILED SECONDS
record() {
	PASSED=$((PASSED + $2))
	FAILED=$((FAILED + $3))
	if (($3 == 0)); then
		printf 'ok      %-40s %4d in %d s\n' "$1" "$2" "$4"
	else
		printf 'FAILED  %-40s %4d of %d\n' "$1" "$3" $(($2 + $3))
		FAILURES+=("$1")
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

# Prints the total as the last line, and exits.  For EXIT traps: a script that stopped early failed.
finish() {
	local status=$?

	if ((status != 0 || PASSED + FAILED == 0)); then
		record "set-up" 0 1 0
	fi
	((FAILED == 0)) || echo "failed: ${FAILURES[*]}"
	echo "$PASSED passed, $FAILED failed"
	exit $((FAILED > 0))
}
