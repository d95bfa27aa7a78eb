#!/usr/bin/env bash
# Runs the formatters' checks and the linters.
#
# usage: scripts/lint.sh [FILE | FOLDER]...    by default, everything that git does not ignore

source "$(dirname "$0")/lib/common.sh"
source scripts/lib/packages.sh
source scripts/lib/tally.sh

trap finish EXIT
chosen=("$@")

# Sets "files" to the chosen files whose names match, and is false if there are none.
select_files() {
	mapfile -t files < <(git ls-files --cached --others --exclude-standard -- "${chosen[@]}" |
		grep -E "$1")
	((${#files[@]} > 0))
}

# The flags with which make would compile a file, so that clang-tidy sees what the compiler sees.
compile_flags() {
	local command=(-f engine.mk "build/${1%.c}.o")

	[[ $1 == test/pg/* ]] && echo "-isystem$("$PG_CONFIG" --includedir)"
	if [[ $1 == kernels/arm/* ]]; then
		echo --target=aarch64-linux-gnu
		command=(-f test/arm/cross.mk "build/arm/${1%.c}.o")
	fi
	[[ $1 == src/pg/* ]] && command=("${1%.c}.o")
	MAKEFLAGS='' make --dry-run --always-make "${command[@]}" | grep -F -- " $1" | tr ' ' '\n' |
		grep -E '^-(I|D|m|std=)' | sed 's|^-I/|-isystem/|'
}

tidy_file() {
	local flags

	mapfile -t flags < <(compile_flags "$1")
	clang-tidy --quiet "$1" -- "${flags[@]}" 2> >(grep -v 'warnings\? generated' >&2)
}

tidy_files() {
	export -f compile_flags tidy_file
	printf '%s\n' "$@" | xargs --max-procs="${JOBS:-$(nproc)}" -I {} bash -c 'tidy_file {}'
}

need_test_tools
need_packages git clang-format clang-tidy python3 shellcheck

if select_files '\.(c|h|cu)$'; then
	run_check clang-format clang-format --dry-run --Werror "${files[@]}" || true
fi
if select_files '^(src|kernels)/.*\.(c|h|cu)$'; then
	run_check includes python3 scripts/check_includes.py "${files[@]}" || true
fi
if select_files '\.md$'; then
	run_check links python3 scripts/check_links.py "${files[@]}" || true
fi
# The x86 kernels need an x86 machine's headers.
[[ $(uname -m) == x86_64 ]] || chosen+=(':!kernels/x86/*.c' ':!test/kernels/emulated_*.c')
# The emulator needs the CUDA toolkit's.
command -v nvcc >/dev/null || chosen+=(':!test/cuda/emulator/*.c' ':!test/cuda/declarations.c')
if select_files '\.c$'; then
	[[ ${files[*]} != *kernels/arm/* ]] || need_arm_compiler
	run_check clang-tidy tidy_files "${files[@]}" || true
fi
if select_files '\.sh$|^\.ci/run$'; then
	run_check shellcheck shellcheck "${files[@]}" || true
fi
if select_files '^\.github/workflows/'; then
	if ! command -v actionlint >/dev/null && has_micromamba; then
		need_conda actionlint
		PATH=$PATH:$CONDA/bin
	fi
	if command -v actionlint >/dev/null; then
		run_check actionlint actionlint "${files[@]}" || true
	else
		say "actionlint is left out: there is neither it nor micromamba"
	fi
fi
if select_files '\.py$'; then
	need_venv scripts/lint-requirements.txt
	run_check "ruff format" "$VENV/bin/ruff" format --diff "${files[@]}" || true
	run_check "ruff check" "$VENV/bin/ruff" check "${files[@]}" || true
	run_check mypy "$VENV/bin/mypy" "${files[@]}" || true
fi
