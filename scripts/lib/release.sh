# shellcheck shell=bash disable=SC2034 # its variables are for other scripts and for templates
# What the packages share: the version, which is that of infer.control, and their folder.

VERSION=$(sed -n "s/^default_version = '\(.*\)'$/\1/p" infer.control)
grep -qxF "#define INFER_VERSION \"$VERSION\"" src/base/common.h ||
	die "INFER_VERSION in src/base/common.h is not \"$VERSION\", as in infer.control"

# PGXN wants three numbers.
RELEASE=$VERSION
[[ $RELEASE == *.*.* ]] || RELEASE+=.0

DIST=build/dist
ARCHIVE=$DIST/infer-$RELEASE.tar.gz

# Whoever builds a package maintains it.  The default is an address that cannot exist.
MAINTAINER="${DEBFULLNAME:-The infer authors} <${DEBEMAIL:-nobody@infer.invalid}>"

# fill_in TEMPLATE: prints it with the value of the variable NAME for each @NAME@.
fill_in() {
	local text name

	text=$(<"$1")
	while [[ $text =~ @([A-Z_]+)@ ]]; do
		name=${BASH_REMATCH[1]}
		text=${text//"@$name@"/"${!name}"}
	done
	echo "$text"
}
