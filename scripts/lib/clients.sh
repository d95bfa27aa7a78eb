# shellcheck shell=bash
# The drivers and the pooler of the "clients" suite.  On other systems, set the three variables.

# Installing Debian's package would start a service, so it is only unpacked.
unpack_pgbouncer() {
	local folder=$STAGE/pgbouncer

	export PGBOUNCER=$folder/usr/sbin/pgbouncer
	[[ -x $PGBOUNCER ]] && "$PGBOUNCER" --version &>/dev/null && return
	say "unpacking pgbouncer"
	rm -rf "$folder"
	mkdir "$folder"
	apt_get update
	(cd "$folder" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download pgbouncer)
	apt_get satisfy --yes --no-install-recommends "$(dpkg-deb --field "$folder"/*.deb Depends)"
	dpkg-deb --extract "$folder"/*.deb "$folder"
}

# Sets PSYCOPG_PYTHON, JDBC_JAR and PGBOUNCER, unless the user has.  The stage must exist.
need_clients() {
	need_packages python3-psycopg default-jdk-headless libpostgresql-jdbc-java
	export PSYCOPG_PYTHON=${PSYCOPG_PYTHON:-/usr/bin/python3}
	export JDBC_JAR=${JDBC_JAR:-/usr/share/java/postgresql.jar}
	[[ -n ${PGBOUNCER:-} ]] || unpack_pgbouncer
}
