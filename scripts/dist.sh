#!/usr/bin/env bash
# Makes the source archive of the last commit, with a META.json for PGXN, and prints its path.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/release.sh

[[ -e .git ]] || die "the archive is made from a git checkout, and this is none"
git diff --quiet HEAD || say "the archive leaves out the changes that are not committed"

mkdir -p "$DIST"
fill_in packaging/META.json.in >"$DIST/META.json"
git -c tar.umask=022 archive --prefix="infer-$RELEASE/" --add-file="$DIST/META.json" \
	--output="$ARCHIVE" HEAD
echo "$ARCHIVE"
