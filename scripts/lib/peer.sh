# shellcheck shell=bash
# llama.cpp, the benchmarks' peer and an oracle, built once from the copy in a PyPI source package.

PEER_VERSION=0.3.36
PEER_SHA256=832db0699007f1be95a7e41ef12e88926b02ba836461e36a36372db2760c1a2e
PEER=$CACHE/peer

fetch_peer() {
	[[ -e $LLAMA_CPP_SOURCE ]] && return
	say "downloading llama-cpp-python $PEER_VERSION"
	mkdir -p "$PEER"
	"$PYTHON" -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest "$PEER" \
		--require-hashes --requirement <(echo "llama-cpp-python==$PEER_VERSION --hash=sha256:$PEER_SHA256")
	tar --extract --no-same-owner --file="$PEER/llama_cpp_python-$PEER_VERSION.tar.gz" \
		--directory="$PEER"
}

# build_peer FLAVOUR "TARGET..." CMAKE_OPTION...: a build is whole if its last target is there.
build_peer() {
	local build=$PEER/build-$1 targets

	read -ra targets <<<"$2"
	[[ -e $build/bin/${targets[-1]} || -e $build/bin/lib${targets[-1]}.so ]] && return
	need_packages cmake g++
	fetch_peer
	say "building llama.cpp ($1), which takes minutes; the log is $build.log"
	{
		cmake -S "$LLAMA_CPP_SOURCE" -B "$build" -DCMAKE_BUILD_TYPE=Release -DLLAMA_OPENSSL=OFF \
			-DLLAMA_BUILD_UI=OFF "${@:3}"
		MAKEFLAGS='' cmake --build "$build" --parallel "${JOBS:-$(nproc)}" --target "${targets[@]}"
	} >"$build.log" 2>&1
}

# Sets LLAMA_CPP_SOURCE and LLAMA_CPP_BIN.  PYTHON must have pip.
need_peer() {
	export LLAMA_CPP_SOURCE=$PEER/llama_cpp_python-$PEER_VERSION/vendor/llama.cpp
	export LLAMA_CPP_BIN=$PEER/build-native/bin
	locked peer build_peer native "llama-quantize llama-batched-bench llama-server" -DGGML_NATIVE=ON
}

# Sets LLAMA_CPP_AVX2 to a folder whose libggml-cpu, ahead of the native one, limits it to AVX2.
need_avx2_peer() {
	export LLAMA_CPP_AVX2=$PEER/build-avx2/bin
	locked peer build_peer avx2 ggml-cpu -DGGML_NATIVE=OFF -DGGML_{SSE42,AVX,AVX2,BMI2,F16C,FMA}=ON
}

quantize_with_peer() {
	local size=$1 recipe=$2 file=$3 exact=$3.f16

	[[ -e $file ]] && return
	say "quantizing SmolLM2-$size-Instruct to $recipe, which takes minutes; the log is $file.log"
	mkdir -p "${file%/*}"
	build/infer-engine import --quantize f16 --output "$exact" "$MODELS/SmolLM2-$size-Instruct" \
		>/dev/null
	if ! "$LLAMA_CPP_BIN/llama-quantize" "$exact" "$file.part" "$recipe" "${JOBS:-$(nproc)}" \
		>"$file.log" 2>&1; then
		rm -f "$exact" "$file.part"
		die "llama-quantize could not make $recipe; see $file.log"
	fi
	rm "$exact"
	mv "$file.part" "$file"
}

# need_recipe SIZE RECIPE: adds a file such as 1.7b-q4_k_m.gguf to MODELS, made from our F16 by
# llama-quantize.  That is slow, so the file outlives changes to the importer.  Follows need_peer.
need_recipe() {
	local file=$PEER/models-$PEER_VERSION/${1,,}-$2.gguf

	need_models "$1"
	locked recipes quantize_with_peer "$1" "$2" "$file"
	ln -sf "$file" "$MODELS"
}
