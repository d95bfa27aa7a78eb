#!/usr/bin/env bash
# Runs the fuzzers, each until its time is up or it finds a fault.
#
# usage: scripts/fuzz.sh [TARGET]...    by default all of them, JOBS at a time
#        scripts/fuzz.sh TARGET FILE    runs one input, such as a finding

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/tally.sh

FUZZER=build/fuzz/fuzzer
FUZZ_SECONDS=${FUZZ_SECONDS:-600}

# For each target: the most bytes in an input, and the source whose strings make its dictionary.
declare -A TARGETS=(
	[gguf]='16384 src/model/architecture.c src/model/config.c src/model/gguf*.c src/model/model.c
		src/model/rope.c src/text/*.c'
	[safetensors]='16384 src/import/dtype.c src/import/family.c src/import/hf_[crs]*.c
		src/import/hf_pooling.c src/import/plan.c src/import/safetensors.c'
	[tokenizer]='16384 src/import/hf_*tokenizer.c src/import/hf_vocabulary.c src/text/token_table.c'
	[jinja]='1024 src/text/chat.c src/text/jinja/*.c'
	[schema]='1024 src/grammar/*.c'
	[regex]='128 src/grammar/regex_parse.c src/grammar/charset.c'
	[wire]='1536 src/engine/prompt/*.c src/text/dialect.c test/fuzz/described_frames.c'
)

write_dictionary() {
	grep -hv '^#include' "$@" | grep -oE '"([^"\\]|\\.)*"' |
		LC_ALL=C grep -E '^"[][!#$&-Z^-~]{1,60}"$' | sort -u
}

# The corpus stays in the cache, so that runs add up.
fuzz() {
	local name=$1 home=$CACHE/fuzz/$1 most sources

	read -r most sources <<<"${TARGETS[$name]//$'\n'/ }"
	mkdir -p "$home/corpus"
	# shellcheck disable=SC2086 # the sources are patterns
	write_dictionary $sources >"$home/words"
	TIMEFORMAT='%0R s, of which %0U + %0S s on a core'
	time FUZZ_TARGET=$name FUZZ_SEEDS=$home/corpus FUZZ_WORDS=$home/words "$FUZZER" "$home/corpus" \
		-dict="$home/words" -max_len="$most" -max_total_time="$FUZZ_SECONDS" -timeout=120 \
		-rss_limit_mb=2048 -detect_leaks=0 -entropic_scale_per_exec_time=1 -print_funcs=0 \
		-report_slow_units=30 -artifact_prefix="build/fuzz/$name-"
}

# report TARGET STATUS
report() {
	local log

	log=$(log_of "fuzz-$1")
	run_check "fuzz $1" test "$2" = 0 || grep -av '^#' "$log" | cut -c 1-200 | tail -n 60
	grep -aE '^#[0-9]+' "$log" | tail -n 1 |
		awk -v time="$(tail -n 1 "$log")" '{ print "        " substr($1, 2), "inputs,", $4, "edges,", time }'
}

need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" clang libclang-rt-dev llvm
names=("$@")
(($# > 0)) || names=("${!TARGETS[@]}")
say "building"
quiet_make -f test/fuzz/fuzz.mk
export UBSAN_OPTIONS=print_stacktrace=1
# Keeping the stack of each allocation costs more than many a parser does.
export ASAN_OPTIONS=quarantine_size_mb=32:malloc_context_size=${FUZZ_FRAMES:-8}
[[ ! -f ${2:-} ]] || FUZZ_TARGET=$1 exec "$FUZZER" "$2"

# Two targets write files for each input.
TMPDIR=$(mktemp --directory --tmpdir=/dev/shm)
export TMPDIR
trap 'status=$?; rm -rf "$TMPDIR"; (exit $status); finish' EXIT
for name in "${names[@]}"; do
	[[ -v TARGETS[$name] ]] || die "\"$name\" is not one of: ${!TARGETS[*]}"
done
for name in "${names[@]}"; do
	(($(jobs -pr | wc -l) < ${JOBS:-$(nproc)})) || wait -n
	{
		status=0
		fuzz "$name" || status=$?
		echo $status >"$TMPDIR/$name.status"
	} >"$(log_of "fuzz-$name")" 2>&1 &
done
wait
for name in "${names[@]}"; do
	report "$name" "$(<"$TMPDIR/$name.status")" || true
done
