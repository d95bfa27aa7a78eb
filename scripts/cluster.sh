#!/usr/bin/env bash
# A scratch cluster that runs this checkout.  INFER_CLUSTER names it, so that there can be several.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/models.sh
source scripts/lib/stage.sh

USAGE='usage: scripts/cluster.sh COMMAND
  start [SETTING=VALUE]...  build, and start an empty cluster with the extension created
                            and the test models in its model directory; print its socket folder
  offer FILE...             put more GGUF files in its model directory
  psql [ARGUMENT]...        connect to it
  log                       print the log of its server
  stop                      stop it
  remove                    stop every cluster of this checkout and delete the private installation'

need_postgres
enter_stage
use_cluster "${INFER_CLUSTER:-scratch}"

case ${1:-} in
	start)
		need_test_tools
		install_stage
		use_cluster "${INFER_CLUSTER:-scratch}"
		need_test_models
		start_cluster "${@:2}"
		offer_models "$INFER_TEST_MODELS"/*.gguf
		psql --no-psqlrc --quiet --command='CREATE EXTENSION infer'
		echo "$PGHOST"
		;;
	offer) offer_models "${@:2}" ;;
	psql) exec psql "${@:2}" ;;
	log) cat "$CLUSTER/server.log" ;;
	stop) stop_cluster ;;
	remove)
		for CLUSTER in "$STAGE"/cluster-*; do
			stop_cluster
		done
		rm -rf "$STAGE"
		;;
	*)
		echo "$USAGE" >&2
		exit 1
		;;
esac
