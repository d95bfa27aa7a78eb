# shellcheck shell=bash
# Minimal Debian systems to try installations in.  All of it needs root.
#
# A command in one has its own mounts and process numbers, so whatever it mounts or starts ends with
# it, and the folder is safe to delete at any other time.

# Proxies and mirrors, which are all of the environment that a command gets.
network_variables() {
	env | grep -iE '^((https?|all|no)_proxy|HF_ENDPOINT|PIP_INDEX_URL)=' || true
}

# This machine's Debian sources, a line each, with the release itself first.
debian_sources() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' \
		'Identifier: Packages' 'Component: main' | LC_ALL=C sort --unique --key=3,3
}

# bootstrap ROOT: a system of this machine's release that reaches the network as this machine does.
bootstrap() {
	local root=$1 mirror release

	apt_get update
	read -r _ mirror release _ <<<"$(debian_sources)"
	[[ -n $mirror ]] || die "this machine has no Debian sources"
	if ! unshare --mount --pid --fork --kill-child \
		debootstrap --variant=minbase "$release" "$root" "$mirror" >"$root.log" 2>&1; then
		tail "$root.log" >&2
		die "debootstrap failed"
	fi
	debian_sources >"$root/etc/apt/sources.list"
	apt-config dump Acquire::http Acquire::https Acquire::Check-Valid-Until Acquire::Check-Date \
		>"$root/etc/apt/apt.conf.d/99host"
	echo 'APT::Install-Recommends "false";' >"$root/etc/apt/apt.conf.d/99minimal"
	echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/no-sync"
	cp /etc/hosts /etc/resolv.conf "$root/etc"
	echo "127.0.0.1 $HOSTNAME" >>"$root/etc/hosts"
	network_variables >"$root/etc/environment"

	# The ca-certificates package reads this folder when something installs it.
	[[ ! -d /usr/local/share/ca-certificates ]] ||
		cp --recursive --dereference /usr/local/share/ca-certificates "$root/usr/local/share"

	# The network is this machine's, so no package may start a service on it.
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
}

mount_and_enter() {
	local root=$1

	mount --bind "$root" "$root"
	mount --types proc proc "$root/proc"
	mount --types sysfs --read-only sysfs "$root/sys"
	mount --types tmpfs tmpfs "$root/dev/shm"
	mount --types devpts --options newinstance,ptmxmode=666 devpts "$root/dev/pts"
	# As the first process, this shell reaps orphans until the command ends.
	chroot "$@" &
	wait $!
}

# in_root ROOT USER SCRIPT: runs a line of shell there, in the user's home.
in_root() {
	local variables

	mapfile -t variables < <(network_variables)
	unshare --mount --pid --fork --kill-child \
		bash -ec "$(declare -f mount_and_enter); mount_and_enter \"\$@\"" bash "$1" \
		env --ignore-environment --default-signal "${variables[@]}" DEBIAN_FRONTEND=noninteractive \
		PATH=/usr/sbin:/usr/bin:/sbin:/bin runuser --user "$2" -- bash -exc "cd; $3"
}
