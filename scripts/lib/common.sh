# shellcheck shell=bash
# What every script starts from: the repository root as its directory, and the download cache.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# The server may run as another user, who must be able to read what we make.
umask 022

CACHE=$(realpath -m "${INFER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/infer}")
mkdir -p "$CACHE"

say() {
	printf '== %s\n' "$*" >&2
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# A short name for whatever comes on standard input.
digest() {
	sha256sum | cut -c 1-12
}

# Runs make on every core, printing only the compiler's complaints.
quiet_make() {
	MAKEFLAGS='' make --silent --no-print-directory --jobs="${JOBS:-$(nproc)}" "$@" >&2
}

# locked NAME COMMAND...: checkouts that share the cache take turns at filling it.
locked() {
	(
		flock 9
		"${@:2}"
	) 9>"$CACHE/.$1.lock"
}
