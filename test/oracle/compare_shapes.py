"""Small random llama models of awkward shapes, through SQL against transformers.

Each goes through our importer and through llama.cpp's converter.  A quantized file is compared with
transformers running that file's own weights, as the gguf package decodes them, so that only our
arithmetic is left to differ.
"""

import copy
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import torch
import transformers

import data
import peer_model
import reference_model
from cluster import Cluster
from peer_model import run
from reference_model import Verdicts, mean_error

LAYERS = 2
TEXT_BYTES = 1200
FLOAT_TOLERANCE = 0.005
QUANTIZED_TOLERANCE = 0.05

LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 10000.0, "factor": 4.0}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}


def shape(width: int, ffn: int, heads: int, kv_heads: int, head: int, **more: Any) -> Any:
    return transformers.LlamaConfig(
        **{"tie_word_embeddings": False, **more},
        hidden_size=width,
        intermediate_size=ffn,
        num_attention_heads=heads,
        num_key_value_heads=kv_heads,
        head_dim=head,
        num_hidden_layers=LAYERS,
        vocab_size=49152,
        max_position_embeddings=1024,
    )


# llama-quantize makes a Q6_K head only where the width is a multiple of 256.
SHAPES = {
    "head-24-gqa-7-biases": shape(168, 203, 7, 1, 24, attention_bias=True, mlp_bias=True),
    "head-80-gqa-2-linear": shape(320, 416, 4, 2, 80, rope_parameters=LINEAR_ROPE),
    "head-100-gqa-1-tied": shape(200, 330, 2, 2, 100, tie_word_embeddings=True),
    "head-128-gqa-2-llama3": shape(256, 512, 4, 2, 128, rope_parameters=LLAMA3_ROPE),
    "head-32-gqa-7-biases": shape(224, 352, 7, 1, 32, attention_bias=True, mlp_bias=True),
    "head-64-gqa-1-tied": shape(256, 288, 4, 4, 64, tie_word_embeddings=True),
}


def random_model(config: Any) -> Any:
    """Weights so large that attention is peaked and every bias counts, and exact in BF16."""
    torch.manual_seed(1)
    model = transformers.LlamaForCausalLM(config).eval()
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight.uniform_(0.5, 1.5)
        elif name.endswith("bias"):
            weight.normal_(std=0.5)
        else:
            weight.normal_(std=1.3 / weight.shape[1] ** 0.5)
        weight.copy_(weight.bfloat16())
    return model


def with_weights_of(model: Any, tensors: dict[str, Any]) -> Any:
    """A copy of the model that holds a file's weights."""
    model = copy.deepcopy(model)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, LAYERS)
    for name, weight in model.named_parameters():
        tensor = tensors[names.get_name(name, try_suffixes=(".weight", ".bias"))]
        values = torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type))
        if "q_proj" in name or "k_proj" in name:
            # GGUF interleaves the two halves of each head.
            values = values.reshape(-1, model.config.head_dim // 2, 2, *weight.shape[1:])
            values = values.transpose(1, 2)
        weight.copy_(values.reshape(weight.shape))
    return model


def conversions(folder: Path, config: Any) -> Iterator[Path]:
    """Makes every different GGUF file that the shape allows."""
    in_blocks = config.hidden_size % 32 == 0 and config.intermediate_size % 32 == 0

    # Rows that are not whole blocks stay in F16 whatever is asked for.
    for kind in ("f16", "q8_0", "q4_0") if in_blocks else ("q8_0",):
        file = folder.with_name(f"{folder.name}.ours-{kind}.gguf")
        run(os.environ["INFER_ENGINE"], "import", "--quantize", kind, "--output", file, folder)
        yield file
    for kind in ("f32", "bf16"):
        file = folder.with_name(f"{folder.name}.theirs-{kind}.gguf")
        peer_model.convert(folder, file, kind)
        yield file
    if in_blocks:
        quantized = folder.with_name(f"{folder.name}.theirs-q4_0.gguf")
        peer_model.quantize(file, quantized, "q4_0")
        yield quantized


def compare(cluster: Cluster, folder: Path, config: Any, verdicts: Verdicts) -> set[str]:
    """Returns the tensor types that it exercised."""
    text = data.long_text()[:TEXT_BYTES]
    tokenizer, model = reference_model.load_tokenizer(), random_model(config)
    tokens = reference_model.tokenize(tokenizer, text)
    exercised = set()

    model.save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).write_bytes((reference_model.model_folder() / name).read_bytes())
    for file in conversions(folder, config):
        tensors = peer_model.read_tensors(file)
        types = {tensor.tensor_type.name for tensor in tensors.values()}
        quantized = any(name.startswith("Q") for name in types)
        source = with_weights_of(model, tensors) if quantized else model
        file.chmod(0o644)
        cluster.use_model(file)
        verdicts.at_most(
            f"{file.stem} ({' '.join(sorted(types))})",
            mean_error(cluster.logprobs(text)[1], reference_model.logprobs(source, tokens)),
            QUANTIZED_TOLERANCE if quantized else FLOAT_TOLERANCE,
        )
        exercised |= types
    return exercised


def main() -> None:
    verdicts = Verdicts()
    missing = {"F32", "F16", "BF16", "Q8_0", "Q4_0", "Q6_K"}
    with Cluster("oracle") as cluster:
        for name, config in SHAPES.items():
            with tempfile.TemporaryDirectory() as scratch:
                missing -= compare(cluster, Path(scratch) / name, config, verdicts)
    if missing:
        sys.exit(f"no file held a tensor of type {' or '.join(sorted(missing))}")
    sys.exit(not verdicts.all_held)


if __name__ == "__main__":
    main()
