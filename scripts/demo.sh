#!/usr/bin/env bash
# Starts a private cluster with a real model, runs the tour, and on a terminal leaves psql open.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/stage.sh

MODEL=SmolLM2-360M-Instruct
CACHED_FILE=$CACHE/demo/$MODEL.gguf

sql() {
	psql --no-psqlrc --quiet --set=ON_ERROR_STOP=1 "$@"
}

# The first run adds the model from Hugging Face, and keeps the converted file for later runs.
add_model() {
	local source=hf://HuggingFaceTB/$MODEL file

	if [[ -e $CACHED_FILE ]]; then
		say "using the model that an earlier run made from $source"
		offer_models "$CACHED_FILE"
		source=${CACHED_FILE##*/}
	fi
	sql --echo-queries --set=source="$source" --output=/dev/null <<<"CREATE EXTENSION infer;
SELECT infer_add_model('small', :'source');"

	if [[ ! -e $CACHED_FILE ]]; then
		file=$(sql --tuples-only --no-align --command='SELECT file FROM infer_models')
		install -D --mode=644 "$CLUSTER/models/$file" "$CACHED_FILE.$$"
		mv "$CACHED_FILE.$$" "$CACHED_FILE"
	fi
}

need_build_tools
say "building"
install_stage
use_cluster demo
trap 'stop_cluster; rm -rf "$CLUSTER"' EXIT
say "starting a private cluster in $CLUSTER"
start_cluster fsync=off
add_model
sql --pset=pager=off --file=scripts/demo.sql

if [[ -t 0 && -t 1 ]]; then
	say 'over to you; \q stops the cluster and deletes it'
	# Job control gives psql the terminal, so that Ctrl-C reaches neither this script nor make.
	set -m
	psql || true
	while [[ -n $(jobs -s) ]]; do
		fg >/dev/null || true # after Ctrl-Z
	done
fi
