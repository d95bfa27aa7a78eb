#!/usr/bin/env bash
# Compares us with transformers, llama.cpp and other independent implementations.
#
# usage: scripts/oracle.sh [test/oracle/NAME.py]...    by default, every compare_*.py there

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/models.sh
source scripts/lib/peer.sh
source scripts/lib/tally.sh

# Sets PYTHON.  The scripts about schemas need neither torch nor llama.cpp.
need_oracles_of() {
	local requirements=test/oracle/requirements.txt

	[[ $1 == *_schemas.py ]] && requirements=test/oracle/requirements-schemas.txt
	PYTHON=${ORACLE_PYTHON:-}
	if [[ -z $PYTHON ]]; then
		need_venv "$requirements"
		PYTHON=$VENV/bin/python
	fi
	[[ $1 == *_schemas.py ]] || need_peer
}

trap finish EXIT
need_test_tools
quiet_make -f engine.mk engine
need_test_models
export INFER_ENGINE=$PWD/build/infer-engine PYTHONPATH=test/support DATA_DIR=${DATA_DIR:-../shared/data}

(($# > 0)) || set -- test/oracle/compare_*.py
for script; do
	need_oracles_of "$script"
	# What an oracle prints is worth reading when it passes, too.
	if run_check "$script" "$PYTHON" "$script"; then
		show_log "$(log_of "$script")"
	fi
done
