#!/usr/bin/env bash
# Installs the Debian packages that "make" needs, and a server if there is none.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh

command -v apt-get >/dev/null || die "without apt, install the equivalents of: ${BUILD_PACKAGES[*]}"
need_build_tools
