# shellcheck shell=bash
# Installs the Debian and Python packages that a task lacks, and no others.

BUILD_PACKAGES=(gcc make libc6-dev pkg-config ca-certificates libpcre2-dev libutf8proc-dev
	libyajl-dev libcurl4-openssl-dev libssl-dev libxxhash-dev libhwloc-dev libseccomp-dev libkrb5-dev)
# nvcc preprocesses with gcc's C++ front end.
! command -v nvcc >/dev/null || BUILD_PACKAGES+=(g++)
TEST_PACKAGES=(curl perl libcmocka-dev libsimde-dev libipc-run-perl)

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# True if the package is installed, or one that provides it.
is_installed() {
	dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Provides},\n' |
		grep -E "^installed( .*)? ${1//+/\\+}[ ,]" >/dev/null
}

apt_get() {
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

# Other systems are trusted to have the equivalents already.
need_packages() {
	local package missing=()

	command -v apt-get >/dev/null || return 0
	for package; do
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]} > 0)) || return 0
	say "installing ${missing[*]}"
	apt_get update
	apt_get install --yes --no-install-recommends "${missing[@]}"
}

# The newest server that is installed, or else the one that the distribution offers.
postgres_major() {
	local servers=(/usr/lib/postgresql/*/bin/postgres)

	if [[ -x ${servers[0]:-} ]]; then
		printf '%s\n' "${servers[@]}" | cut -d / -f 5 | sort -n | tail -n 1
	else
		apt_get update
		LC_ALL=C apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]\+\)$/\1/p'
	fi
}

# Debian's server package creates and starts a cluster unless it is told not to.
install_server_without_cluster() (
	setting=/etc/postgresql-common/createcluster.d/infer-install.conf

	need_packages postgresql-common
	trap 'as_root rm -f "$setting"' EXIT
	as_root mkdir -p "${setting%/*}"
	echo 'create_main_cluster = false' | as_root tee "$setting" >/dev/null
	need_packages "postgresql-$1"
)

# Sets PG_CONFIG, unless the user chose a server with it.
need_postgres() {
	local major

	if [[ -z ${PG_CONFIG:-} ]] && command -v apt-get >/dev/null; then
		major=$(postgres_major)
		is_installed "postgresql-$major" || install_server_without_cluster "$major"
		need_packages "postgresql-server-dev-$major"
		PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config
	fi
	export PG_CONFIG=${PG_CONFIG:-pg_config}
}

need_build_tools() {
	need_packages "${BUILD_PACKAGES[@]}"
	need_postgres
}

need_test_tools() {
	need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
	need_postgres
}

need_arm_compiler() {
	need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
}

# Debian has pg_cron for its own servers.  With any other that lacks it, its test is skipped.
need_pg_cron() {
	[[ $("$PG_CONFIG" --bindir) =~ ^/usr/lib/postgresql/([0-9]+)/bin$ ]] || return 0
	need_packages "postgresql-${BASH_REMATCH[1]}-cron"
}

make_venv() {
	local venv=$1 requirements=$2

	[[ -e $venv/complete ]] && return
	need_packages python3 python3-venv
	say "installing $requirements into $venv"
	python3 -m venv --clear "$venv"
	"$venv/bin/pip" install --quiet --requirement "$requirements" >&2
	touch "$venv/complete"
}

# need_venv REQUIREMENTS: sets VENV to a cached environment that holds them.
need_venv() {
	VENV=$CACHE/venv/$(digest <"$1")
	locked venv make_venv "$VENV" "$1"
}
