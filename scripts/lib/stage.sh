# shellcheck shell=bash
# A private installation of PostgreSQL with infer in it, and clusters that run from there.
#
# PostgreSQL finds its libraries and extensions relative to its own executable, so a copy of the
# server under STAGE plus "make install DESTDIR=" touches nothing of the system's.  STAGE is not in
# the checkout or the cache, because the server will not run as root, and root's home is closed to
# other users.

STAGE=${INFER_STAGE:-/var/tmp/infer-$EUID-$(pwd -P | digest)}

# The command prefix that becomes the user who runs the server.
AS_SERVER=()
if ((EUID == 0)); then
	AS_SERVER=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi

# Puts the private installation's programs first on PATH.
enter_stage() {
	local name

	[[ -e $STAGE ]] || mkdir "$STAGE"
	[[ -O $STAGE && ! -L $STAGE ]] || die "$STAGE belongs to someone else; set INFER_STAGE"

	# The user's own connection settings must not lead a client to another server.
	for name in "${!PG@}"; do
		[[ $name == PG_* ]] || unset "$name"
	done
	PATH=$STAGE/install$("$PG_CONFIG" --bindir):$PATH
}

# copy_folders < PATHS
copy_folders() {
	cut -c 2- |
		tar --create --directory=/ --exclude={bitcode,man,infer-engine,infer.so,infer.control} \
			--exclude='infer--*.sql' --files-from=- |
		tar --extract --no-same-owner --directory="$STAGE/install"
}

# The server's user may be unable to read a conda environment, so the copy must need nothing of it.
detach_from_conda() {
	local prefix=$1 copy=$STAGE/install$1

	"$PG_CONFIG" --includedir | copy_folders
	rm -f "$copy/bin/openssl" # it would hide the system's, and has no configuration here
	move_conda_programs "$prefix" "$copy" "$copy"/bin/{postgres,initdb,pg_*}
}

copy_server() {
	local version prefix

	# With its extensions, so that the copy gets one that is installed later.
	version=$("$PG_CONFIG" --version --bindir --configure && ls "$("$PG_CONFIG" --pkglibdir)")
	[[ -e $STAGE/install/version && $(<"$STAGE/install/version") == "$version" ]] && return
	rm -rf "$STAGE/install"
	mkdir "$STAGE/install"
	"$PG_CONFIG" --bindir --pkglibdir --sharedir | copy_folders
	if prefix=$(conda_prefix_of_server); then
		detach_from_conda "$prefix"
	fi
	[[ $("$STAGE/install$("$PG_CONFIG" --bindir)/pg_config" --sharedir) -ef \
		$STAGE/install$("$PG_CONFIG" --sharedir) ]] ||
		die "a copy of the server of $PG_CONFIG does not use its own files"
	echo "$version" >"$STAGE/install/version"
}

# Builds the checkout and installs it in the stage.
install_stage() {
	enter_stage
	copy_server
	quiet_make install DESTDIR="$STAGE/install"
	INFER_ENGINE=$(command -v infer-engine)
	export INFER_ENGINE
}

# A pg_config that the server's user can run, and that knows where libpq and its headers are.
readable_pg_config() {
	if conda_prefix_of_server >/dev/null; then command -v pg_config; else echo "$PG_CONFIG"; fi
}

# link_or_copy SOURCE DESTINATION
link_or_copy() {
	local options=(--recursive --dereference --no-target-directory)

	cp "${options[@]}" --link --force "$@" 2>/dev/null ||
		cp "${options[@]}" --update --remove-destination --preserve=timestamps "$@"
}

# Moves INFER_TEST_MODELS to where the server can read it.
stage_test_models() {
	link_or_copy "$INFER_TEST_MODELS" "$STAGE/test-models"
	INFER_TEST_MODELS=$STAGE/test-models
}

# Makes an empty folder for the server's user alone.
server_folder() {
	rm -rf "$1"
	mkdir -m 700 "$1"
	((EUID != 0)) || chown nobody: "$1"
}

# as_server FOLDER COMMAND...: runs a command there.  The environment goes along, proxies and all.
as_server() {
	"${AS_SERVER[@]}" env --chdir="$1" HOME="$1" "${@:2}"
}

# Points psql and libpq at the named cluster.
use_cluster() {
	CLUSTER=$STAGE/cluster-$1
	export PGHOST=$CLUSTER PGUSER=postgres PGDATABASE=postgres
}

stop_cluster() {
	if [[ -e $CLUSTER/data ]] && as_server "$CLUSTER" pg_ctl status --pgdata=data >/dev/null; then
		as_server "$CLUSTER" pg_ctl stop --silent --pgdata=data --mode=fast ||
			as_server "$CLUSTER" pg_ctl stop --silent --pgdata=data --mode=immediate
	fi
}

# start_cluster [SETTING=VALUE]...: starts CLUSTER empty, on a socket that only its owner can reach.
start_cluster() {
	local setting

	stop_cluster
	server_folder "$CLUSTER"
	server_folder "$CLUSTER/models"
	as_server "$CLUSTER" initdb --pgdata=data --username=postgres --auth=trust --encoding=UTF8 \
		--no-locale --no-sync >/dev/null
	for setting in listen_addresses= "unix_socket_directories=$CLUSTER" \
		shared_preload_libraries=infer "infer.model_directory=$CLUSTER/models" "$@"; do
		echo "${setting%%=*} = '${setting#*=}'"
	done | as_server "$CLUSTER" tee --append data/postgresql.conf >/dev/null

	# In a session of its own, the server does not hear a Ctrl-C that is meant for psql.
	if ! as_server "$CLUSTER" setsid --wait pg_ctl start --silent --pgdata=data --log=server.log; then
		cat "$CLUSTER/server.log" >&2
		die "could not start the cluster in $CLUSTER"
	fi
}

# offer_models FILE...: puts GGUF files in CLUSTER's model directory, under their own names.
offer_models() {
	local file

	for file; do
		link_or_copy "$file" "$CLUSTER/models/${file##*/}"
	done
}
