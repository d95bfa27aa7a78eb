# shellcheck shell=bash
# The models that tests and benchmarks use, downloaded and converted once into the cache.

# Fixtures hold the answers of exactly these weights.
declare -A WEIGHTS_SHA256=(
	[SmolLM2-135M-Instruct]=5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c
	[SmolLM2-360M-Instruct]=e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e
	[SmolLM2-1.7B-Instruct]=f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8
	[all-MiniLM-L6-v2]=53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db
)

# download_folder OWNER NAME FILE...: gets those files, and the ones that every model has.
download_folder() {
	local owner=$1 name=$2 folder=$CACHE/hub/$2 file

	mkdir -p "$folder"
	for file in "${@:3}" config.json special_tokens_map.json tokenizer.json tokenizer_config.json \
		model.safetensors; do
		[[ -e $folder/$file ]] && continue
		say "downloading $name/$file"
		curl --fail --silent --show-error --location --retry 5 --continue-at - --create-dirs \
			--output "$folder/$file.part" \
			"${HF_ENDPOINT:-https://huggingface.co}/$owner/$name/resolve/main/$file"
		if [[ $file == *.safetensors ]] &&
			! sha256sum --check --status <<<"${WEIGHTS_SHA256[$name]}  $folder/$file.part"; then
			rm "$folder/$file.part"
			die "the download of $name/$file has the wrong SHA-256"
		fi
		mv "$folder/$file.part" "$folder/$file"
	done
	# curl keeps others out of the folders that it makes, and a test's server may be another user.
	chmod -R a+rX "$folder"
}

convert_folder() {
	local name=$1 size=$2 quantization file

	mkdir -p "$MODELS"
	touch "$MODELS"
	# What other versions of the importer made goes once it has lain unused for a while.
	find "${MODELS%/*}" -mindepth 1 -maxdepth 1 -mmin +180 -exec rm -r {} +
	ln -sfn "../../hub/$name" "$MODELS/$name"
	for quantization in "${@:3}"; do
		file=$MODELS/${size,,}-$quantization.gguf
		[[ -e $file ]] && continue
		say "converting $name to $quantization"
		build/infer-engine import --quantize "$quantization" --output "$file" "$CACHE/hub/$name" \
			>/dev/null
		chmod a+r "$file"
	done
}

# need_models SIZE QUANTIZATION...: sets MODELS to a folder that holds SmolLM2-SIZE-Instruct/ and
# files such as 135m-q8_0.gguf, made by the importer as it is now.
need_models() {
	local name=SmolLM2-$1-Instruct

	MODELS=$CACHE/models/$(cat src/import/*.[ch] src/cli/import.c kernels/half.h | digest)
	quiet_make -f engine.mk engine
	locked models download_folder HuggingFaceTB "$name" generation_config.json
	locked models convert_folder "$name" "$@"
}

need_test_models() {
	if [[ -z ${INFER_TEST_MODELS:-} ]]; then
		need_models 135M f16 q8_0 q4_0
		locked models download_folder sentence-transformers all-MiniLM-L6-v2 modules.json \
			sentence_bert_config.json 1_Pooling/config.json
		locked models convert_folder all-MiniLM-L6-v2 MiniLM f16 q8_0
		export INFER_TEST_MODELS=$MODELS
	fi
}
