# shellcheck shell=bash
# Programs from conda-forge, for those who have micromamba, and what is odd about its servers.

has_micromamba() {
	command -v micromamba >/dev/null
}

make_conda_prefix() {
	[[ -e $CONDA/complete ]] && return
	say "installing $1 from conda-forge into $CONDA"
	rm -rf "$CONDA"
	micromamba create --quiet --yes --prefix "$CONDA" --override-channels --channel conda-forge "$1" >&2
	touch "$CONDA/complete"
}

# need_conda PACKAGE[=VERSION]: sets CONDA to a cached folder whose bin/ has the package's programs.
need_conda() {
	CONDA=$CACHE/conda/${1/=/-}
	locked conda make_conda_prefix "$1"
}

# Prints the conda environment that PG_CONFIG belongs to.  False if there is none.
conda_prefix_of_server() {
	local prefix

	prefix=$(dirname "$("$PG_CONFIG" --bindir)")
	[[ -d $prefix/conda-meta ]] && echo "$prefix"
}

# move_conda_programs OLD NEW FILE...: makes programs that were copied from one prefix use the other.
#
# conda builds for a prefix of 255 characters and writes the real one over it, with NULs for the
# rest.  The compiler has taken the length for a constant by then, which defeats PostgreSQL's search
# for files relative to its executable.  A prefix that is padded with slashes has that length again.
move_conda_programs() {
	OLD=$1 NEW=$2 perl -0777 -i -pe '
		BEGIN {
			$room = 255 - length $ENV{OLD};
			$padded = $ENV{NEW} . "/" x (255 - length $ENV{NEW});
			length $padded == 255 or die "the path $ENV{NEW} is too long\n";
		}
		s{\Q$ENV{OLD}\E(/[\w/]+)\0{$room}(?=\0)}{$padded$1}g' "${@:3}"
}
