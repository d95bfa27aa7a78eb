#!/usr/bin/env bash
# Prepares the peer, the models and the client, and runs the benchmarks.  See --help.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/models.sh
source scripts/lib/peer.sh

need_test_tools
need_venv test/bench/requirements.txt
PYTHON=$VENV/bin/python
export PYTHONPATH=test/support
[[ $* == --help ]] && exec "$PYTHON" test/bench/bench.py --help

need_peer
[[ $* == *avx2* ]] && need_avx2_peer
need_test_models
need_models 360M q8_0 q4_0
for word; do
	case $word in
		*.gguf) ;;
		1.7b-q8_0 | 1.7b-q4_0) need_models 1.7B "${word#*-}" ;;
		1.7b-*) need_recipe 1.7B "${word#*-}" ;;
	esac
done
export INFER_BENCH_MODELS=$MODELS INFER_ENGINE=$PWD/build/infer-engine INFER_CACHE=$CACHE
export DATA_DIR=${DATA_DIR:-../shared/data}
exec "$PYTHON" test/bench/bench.py "$@"
