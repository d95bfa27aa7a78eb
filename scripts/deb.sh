#!/usr/bin/env bash
# Builds the working tree into a Debian package for the chosen server, and prints its path.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/release.sh

TREE=build/deb/infer-$RELEASE

# Every variable here is one that the templates name.
# shellcheck disable=SC2034
write_debian_folder() {
	local CODENAME DATE LIBRARIES COPYRIGHT LICENSE template

	CODENAME=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	CODENAME=${CODENAME:-unstable}
	DATE=$(date --utc --rfc-email --date="@${SOURCE_DATE_EPOCH:-$(time_of_source)}")
	LIBRARIES=$(printf '%s\n' "${BUILD_PACKAGES[@]}" | grep -vxE 'gcc|g\+\+|make|libc6-dev' |
		paste --serial --delimiters=, | sed 's/,/, /g')
	COPYRIGHT=$(sed -n '1s/^Copyright (c) //p' LICENSE)
	LICENSE=$(sed '1,2d; s/^$/./; s/^/ /' LICENSE)

	cp -r packaging/debian "$TREE"
	for template in "$TREE"/debian/*.in; do
		fill_in "$template" >"${template%.in}"
		rm "$template"
	done
	chmod +x "$TREE/debian/rules"
}

# In an unpacked archive, every file has the time of the commit.
time_of_source() {
	if [[ -e .git ]]; then git log -1 --format=%ct; else stat --format=%Y infer.control; fi
}

command -v apt-get >/dev/null || die "a Debian package is built on Debian"
need_build_tools
MAJOR=$(debian_server_major) || die "$PG_CONFIG does not belong to one of Debian's servers"
need_packages build-essential debhelper

rm -rf "${TREE%/*}"
mkdir -p "$TREE" "$DIST"
tar --create --exclude=./build --exclude=./.git . | tar --extract --directory="$TREE"
write_debian_folder

say "building the package; the log is $TREE.log"
if ! env --chdir="$TREE" --unset=WERROR MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign \
	--jobs="${JOBS:-$(nproc)}" >"$TREE.log" 2>&1; then
	tail -n 40 "$TREE.log" >&2
	die "could not build the package"
fi
mv "${TREE%/*}"/*deb "$DIST"
echo "$DIST/postgresql-$MAJOR-infer_$RELEASE-1_$(dpkg --print-architecture).deb"
