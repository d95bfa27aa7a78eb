#!/usr/bin/env bash
# Installs infer in each way that docs/install.md gives, each time in a new minimal Debian.
#
# usage: scripts/test-install.sh [deb | archive | git | demo | test]...
#
# The last three share a clone of the last commit, which belongs to an ordinary user with sudo.

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/chroot.sh
source scripts/lib/release.sh
source scripts/lib/tally.sh

# new_root NAME: sets ROOT to a copy of the minimal system.
new_root() {
	ROOT=$ROOTS/$1
	cp --archive "$ROOTS/base" "$ROOT"
	install test/install/answer.sh "$ROOT/usr/local/sbin/answer"
}

check() {
	run_check "$1" in_root "$ROOT" "${@:2}"
}

check_answer() {
	check "$1: answer" root /usr/local/sbin/answer || true
}

try_deb() {
	local package

	run_check "deb: build" scripts/deb.sh || return 0
	package=$(tail -n 1 "$(log_of "deb: build")")
	need_packages lintian
	run_check "deb: lintian" lintian --fail-on error,warning "$package" || true
	new_root deb
	cp "$package" "$ROOT/tmp"
	check "deb: install" root 'apt-get update; apt-get install --yes /tmp/*.deb' || return 0
	check_answer deb
	check "deb: remove" root 'apt-get purge --yes "postgresql-*-infer"
		! find /usr/lib/postgresql /usr/share/postgresql -name "infer*" | grep .' || true
}

try_archive() {
	scripts/dist.sh >/dev/null
	new_root archive
	cp "$ARCHIVE" "$ROOT/root"
	check "archive: install" root "apt-get update; apt-get install --yes make postgresql
		tar -xf infer-*.tar.gz; cd infer-*/; make build-deps; make -j$JOBS; make install" || return 0
	check_answer archive
}

try_clone() {
	new_root git
	git clone --quiet --bare --no-local . "$ROOT/srv/infer.git"
	check "git: a user with sudo" root 'apt-get update; apt-get install --yes git make sudo
		useradd --create-home user; chown -R user /srv/infer.git
		echo "user ALL = NOPASSWD: ALL" >/etc/sudoers.d/user' || return 0
	check "git: clone" user 'git clone file:///srv/infer.git' || return 0

	# The demo goes first, so that it finds nothing installed.
	if chosen demo; then
		check "git: make demo" user "cd infer; make demo JOBS=$JOBS" || true
	fi
	if chosen git; then
		check "git: install" user "cd infer; make build-deps; make -j$JOBS; sudo make install" &&
			check_answer git
	fi
	if chosen test; then
		check "git: make test" user "cd infer; make test JOBS=$JOBS" || true
	fi
}

chosen() {
	[[ " ${choices[*]} " == *" $1 "* ]]
}

(($# > 0)) || set -- deb archive git demo test
choices=("$@")
for choice; do
	[[ $choice =~ ^(deb|archive|git|demo|test)$ ]] ||
		die "\"$choice\" is neither deb, archive, git, demo nor test"
done
((EUID == 0)) || die "making a chroot needs root: run \"sudo make test-install\""

JOBS=${JOBS:-$(nproc)}
ROOTS=$(mktemp --directory /var/tmp/infer-roots.XXXXXX)
trap 'status=$?; set +e; rm -rf --one-file-system "$ROOTS"; (exit $status); finish' EXIT

need_packages debootstrap git
say "trying $(git rev-parse --short HEAD) in $ROOTS"
bootstrap "$ROOTS/base"
! chosen deb || try_deb
! chosen archive || try_archive
if chosen git || chosen demo || chosen test; then
	try_clone
fi
