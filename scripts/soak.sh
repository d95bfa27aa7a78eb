#!/usr/bin/env bash
# Prepares the client and a small disk, and runs the soak test.  See --help.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/stage.sh

need_test_tools
need_venv test/soak/requirements.txt
enter_stage
export PYTHONPATH=test/support

disk=$STAGE/soak-disk
rm -rf "$disk"
mkdir "$disk"

# The disk that fills up is in memory, and in a mount namespace that ends with the test.
on_small_disk=(unshare --mount)
((EUID == 0)) || on_small_disk+=(--map-current-user --keep-caps)
# shellcheck disable=SC2016
on_small_disk+=(sh -c 'mount -t tmpfs -o size=384m,mode=755 soak "$0" && exec "$@"' "$disk")
"${on_small_disk[@]}" true 2>/dev/null || on_small_disk=()

exec "${on_small_disk[@]}" "$VENV/bin/python" -u test/soak/soak.py --disk "$disk" "$@"
