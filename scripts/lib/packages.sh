# shellcheck shell=bash
# Installs the Debian and Python packages that a task lacks, and no others.

source scripts/lib/conda.sh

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

need_debian_server() {
	is_installed "postgresql-$1" || install_server_without_cluster "$1"
	need_packages "postgresql-server-dev-$1"
	PG_CONFIG=/usr/lib/postgresql/$1/bin/pg_config
}

apt_offers() {
	command -v apt-get >/dev/null && apt_get update && apt-cache show "$1" 2>/dev/null | grep . >/dev/null
}

# A Debian release has one major version, unless PostgreSQL's own repository has been added.
need_server_version() {
	[[ $1 =~ ^[0-9]+$ ]] || die "PG must be a major version, such as 18"
	if [[ -x /usr/lib/postgresql/$1/bin/postgres ]]; then
		need_debian_server "$1"
	elif has_micromamba; then
		need_conda "postgresql=$1"
		PG_CONFIG=$CONDA/bin/pg_config
	elif apt_offers "postgresql-$1"; then
		need_debian_server "$1"
	else
		die "apt has no PostgreSQL $1: install micromamba, or install that server and set PG_CONFIG"
	fi
}

# Sets PG_CONFIG to a server of the major version PG, or else leaves the user's choice in it.
need_postgres() {
	local major

	if [[ -n ${PG:-} ]]; then
		need_server_version "$PG"
	elif [[ -z ${PG_CONFIG:-} ]] && command -v apt-get >/dev/null; then
		major=$(postgres_major)
		need_debian_server "$major"
	fi
	export PG_CONFIG=${PG_CONFIG:-pg_config}
	command -v "$PG_CONFIG" >/dev/null || die "could not find $PG_CONFIG; set PG_CONFIG"
}

# Prints the major version of PG_CONFIG's server.  False if that is not one of Debian's.
debian_server_major() {
	[[ $("$PG_CONFIG" --bindir) =~ ^/usr/lib/postgresql/([0-9]+)/bin$ ]] && echo "${BASH_REMATCH[1]}"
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
	local major

	major=$(debian_server_major) || return 0
	need_packages "postgresql-$major-cron"
}

# Sets TAP_MODULES to the folder of PostgreSQL::Test.  Only a server that was configured with
# --enable-tap-tests installs it, and Debian's drives other versions too.
need_tap_modules() {
	local major

	TAP_MODULES=$(realpath -m "$("$PG_CONFIG" --pgxs)/../../test/perl")
	[[ -d $TAP_MODULES/PostgreSQL ]] && return
	command -v apt-get >/dev/null || die "the TAP tests need a server built with --enable-tap-tests"
	major=$(postgres_major)
	need_packages "postgresql-client-$major"
	TAP_MODULES=/usr/lib/postgresql/$major/lib/pgxs/src/test/perl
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
