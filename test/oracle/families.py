"""A small model of each family, with seeded weights, as a folder that transformers can load.

The configurations are written as their makers write them, in older and newer spellings, and leave
out what they can: our importer and transformers read the same config.json.  The weights come from a
hash of each tensor's name, which test/unit/family_model.c repeats.
"""

import json
import math
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
import transformers

import reference_model  # noqa: F401  (it quiets transformers and turns gradients off)

WINDOW = 40
ORIGINAL = 64  # the context before RoPE scaling; texts are longer
SHAPE = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 2,
    "max_position_embeddings": 512,
}
GEMMA = SHAPE | {"head_dim": 32, "sliding_window": WINDOW}
BERT = SHAPE | {"num_key_value_heads": 4, "model_type": "bert"}
YARN = {"type": "yarn", "factor": 8.0, "original_max_position_embeddings": ORIGINAL}
LONGROPE = SHAPE | {
    "model_type": "phi3",
    "partial_rotary_factor": 0.75,
    "original_max_position_embeddings": ORIGINAL,
    "rope_scaling": {
        "type": "longrope",
        "short_factor": [1.0, 1.1, 1.3, 1.6, 2.0, 2.5],
        "long_factor": [1.2, 2.0, 3.5, 5.0, 7.0, 9.0],
    },
}
FP8_BLOCK = [24, 40]


@dataclass
class Case:
    config: dict[str, Any]
    context_length: int = 0  # to run it with, if not its own
    pooling: str = ""  # sentence-transformers' flag
    # What to replace in the names that transformers saves.
    renames: dict[str, str] = field(default_factory=dict)
    fp8: str = ""  # what has a scale: each "tensor", "row" or "block"
    # The settings that llama.cpp's converter drops, with the values that its file then stands for.
    unrecorded: dict[str, Any] = field(default_factory=dict)
    converter_refuses: bool = False


CASES = {
    "llama": Case(
        SHAPE
        | {"model_type": "llama", "attention_bias": True, "mlp_bias": True, "head_dim": 24}
        | {"rope_scaling": {"type": "linear", "factor": 4.0}}
    ),
    "llama3": Case(
        SHAPE
        | {"model_type": "llama", "tie_word_embeddings": True, "rope_theta": 500.0}
        | {
            "rope_scaling": {
                "rope_type": "llama3",
                "factor": 8.0,
                "low_freq_factor": 1.0,
                "high_freq_factor": 4.0,
                "original_max_position_embeddings": ORIGINAL,
            }
        }
    ),
    "mistral": Case(
        SHAPE | {"model_type": "mistral", "sliding_window": WINDOW},
        unrecorded={"sliding_window": None},
    ),
    "mistral-alternating": Case(
        SHAPE
        | {"model_type": "mistral", "head_dim": 16, "sliding_window": WINDOW}
        | {"layer_types": ["full_attention", "sliding_attention"]},
        converter_refuses=True,
    ),
    "qwen2": Case(SHAPE | {"model_type": "qwen2", "sliding_window": WINDOW, "rope_scaling": YARN}),
    "qwen2-sliding": Case(
        SHAPE
        | {"model_type": "qwen2", "sliding_window": WINDOW}
        | {"use_sliding_window": True, "max_window_layers": 1},
        unrecorded={"use_sliding_window": False},
    ),
    "qwen3": Case(
        SHAPE
        | {"model_type": "qwen3", "head_dim": 40, "tie_word_embeddings": True}
        | {
            "rope_parameters": YARN
            | {"rope_theta": 300.0, "beta_fast": 4.0, "beta_slow": 0.5, "attention_factor": 1.4}
        }
    ),
    "qwen3-embedding": Case(
        SHAPE | {"model_type": "qwen3", "head_dim": 16, "architectures": ["Qwen3Model"]},
        pooling="pooling_mode_lasttoken",
    ),
    "gemma3": Case(
        GEMMA
        | {"model_type": "gemma3_text", "num_hidden_layers": 7, "query_pre_attn_scalar": 32}
        | {"rope_scaling": {"rope_type": "linear", "factor": 8.0}}
    ),
    "gemma3-capped": Case(
        GEMMA
        | {"model_type": "gemma3_text", "query_pre_attn_scalar": 20, "final_logit_softcapping": 3.0}
        | {
            "layer_types": ["full_attention", "sliding_attention"],
            "rope_parameters": {
                "full_attention": {"rope_type": "default", "rope_theta": 50000.0},
                "sliding_attention": {"rope_type": "default", "rope_theta": 200.0},
            },
        },
        unrecorded={"query_pre_attn_scalar": 32, "layer_types": ["sliding_attention"] * 2},
    ),
    "gemma3-with-vision": Case(
        {
            "model_type": "gemma3",
            "mm_tokens_per_image": 1,
            "text_config": GEMMA | {"sliding_window_pattern": 2, "query_pre_attn_scalar": 32},
            "vision_config": {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 0}
            | {
                "num_attention_heads": 1,
                "image_size": 2,
                "patch_size": 2,
                "vision_use_head": False,
            },
        },
        unrecorded={"sliding_window_pattern": 6},
    ),
    "phi2": Case(SHAPE | {"model_type": "phi", "intermediate_size": 256, "num_key_value_heads": 4}),
    "phi3": Case(SHAPE | {"model_type": "phi3", "sliding_window": WINDOW}),
    "phi3-long": Case(LONGROPE),
    "phi3-short": Case(LONGROPE, context_length=ORIGINAL),
    "smollm3": Case(SHAPE | {"model_type": "smollm3", "num_hidden_layers": 4, "rope_theta": 5e6}),
    "smollm3-sliding": Case(
        SHAPE
        | {"model_type": "smollm3", "no_rope_layers": [0, 1], "rope_theta": 2e6}
        | {"use_sliding_window": True, "sliding_window": WINDOW},
        unrecorded={"no_rope_layers": [1, 1], "use_sliding_window": False},
    ),
    "granite": Case(
        SHAPE
        | {"model_type": "granite", "embedding_multiplier": 3.0, "attention_multiplier": 0.15}
        | {"residual_multiplier": 0.6, "logits_scaling": 1.5, "tie_word_embeddings": True}
    ),
    "gpt2": Case(
        {"model_type": "gpt2", "n_embd": 160, "n_head": 4, "n_layer": 2}
        | {"n_positions": 512, "n_ctx": 512}
    ),
    "bert": Case(BERT | {"architectures": ["BertModel"]}, pooling="pooling_mode_mean_tokens"),
    "bert-from-tensorflow": Case(
        BERT | {"architectures": ["BertForMaskedLM"], "hidden_size": 72, "intermediate_size": 100},
        pooling="pooling_mode_cls_token",
        renames={"LayerNorm.weight": "LayerNorm.gamma", "LayerNorm.bias": "LayerNorm.beta"},
    ),
    "fp8-tensors": Case(SHAPE | {"model_type": "llama"}, fp8="tensor", converter_refuses=True),
    "fp8-rows": Case(SHAPE | {"model_type": "llama"}, fp8="row"),
    "fp8-blocks": Case(SHAPE | {"model_type": "llama"}, fp8="block"),
}


@dataclass
class Tensor:
    """Its weights are offset + step * k, for integers k from -128 to 127; in FP8, k is the byte."""

    name: str
    shape: list[int]
    step: float = 0
    offset: float = 0

    def values(self) -> torch.Tensor:
        seed = 0
        for byte in self.name.encode():
            seed = (seed * 1000003 + byte) % 2**32
        x = np.arange(math.prod(self.shape), dtype=np.uint32) * np.uint32(0x9E3779B9)
        x += np.uint32(seed)
        x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
        x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
        byte = torch.from_numpy((x >> 24).astype(np.uint8)).reshape(self.shape)
        if self.step == 0:
            return torch.where(byte & 0x7F == 0x7F, 0, byte).view(torch.float8_e4m3fn)
        return (byte.float() - 128) * self.step + self.offset


def describe(name: str, shape: list[int], config: dict[str, Any]) -> Tensor:
    """Weights so large that attention is peaked and every bias counts, and exact in F16."""
    if len(shape) > 1:
        inputs = shape[0] if ".c_" in name else shape[-1]
        return Tensor(name, shape, 2.0 ** round(math.log2(1.3 / 74 / inputs**0.5)))
    is_gain = name.endswith(("weight", "gamma")) and "gemma" not in config["model_type"]
    return Tensor(name, shape, 2.0**-8, float(is_gain))


def with_fp8(tensor: Tensor, scaled: str) -> list[Tensor]:
    if not scaled or "_proj" not in tensor.name:
        return [tensor]
    blocks = [-(-size // block) for size, block in zip(tensor.shape, FP8_BLOCK, strict=True)]
    shape = {"tensor": [], "row": [tensor.shape[0], 1], "block": blocks}[scaled]
    name = tensor.name + ("_scale_inv" if scaled == "block" else "_scale")
    return [Tensor(tensor.name, tensor.shape), Tensor(name, shape, 2.0**-18, 2.0**-9 * 0.75)]


def quantization_config(scaled: str) -> dict[str, Any]:
    if scaled == "block":
        return {
            "quant_method": "fp8",
            "activation_scheme": "dynamic",
            "weight_block_size": FP8_BLOCK,
        }
    strategy = "channel" if scaled == "row" else "tensor"
    weights = {"type": "float", "num_bits": 8, "strategy": strategy}
    return {
        "quant_method": "compressed-tensors",
        "format": "float-quantized",
        "config_groups": {"group_0": {"weights": weights}},
    }


def without_fp8(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    plain = {name: weight for name, weight in weights.items() if "_scale" not in name}
    for name, weight in plain.items():
        if name + "_scale" in weights:
            plain[name] = weight.float() * weights[name + "_scale"]
        elif name + "_scale_inv" in weights:
            scales = torch.kron(weights[name + "_scale_inv"], torch.ones(FP8_BLOCK))
            plain[name] = weight.float() * scales[: weight.shape[0], : weight.shape[1]]
    return plain


def changed(config: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    if "text_config" in config:
        return config | {"text_config": config["text_config"] | settings}
    return config | settings


def write_files(folder: Path, files: dict[str, Any], weights: dict[str, torch.Tensor]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


class Specimen:
    """A case, made real in an empty folder."""

    def __init__(self, case: Case, vocabulary: int, scratch: Path) -> None:
        ids = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
        self.case, self.scratch = case, scratch
        self.config = changed(case.config, {"vocab_size": vocabulary, **ids})
        self.tensors = self._list_tensors()
        self.weights = {tensor.name: tensor.values() for tensor in self.tensors}
        self.files: dict[str, Any] = {"config.json": dict(self.config)}
        if case.fp8:
            self.files["config.json"]["quantization_config"] = quantization_config(case.fp8)
        if case.pooling:
            self.files["1_Pooling/config.json"] = {case.pooling: True}
            self.files["modules.json"] = [
                {"path": path, "type": f"sentence_transformers.models.{kind}"}
                for path, kind in (("", "Transformer"), ("1_Pooling", "Pooling"))
            ]
        self.folder = write_files(scratch / "model", self.files, self.weights)

    def _list_tensors(self) -> list[Tensor]:
        """Those that transformers' own class saves."""
        folder = write_files(self.scratch / "blank", {"config.json": self.config}, {})
        config = transformers.AutoConfig.from_pretrained(folder)
        if config.architectures:
            model = getattr(transformers, config.architectures[0])(config)
        else:
            model = transformers.AutoModelForCausalLM.from_config(config)
        self.config["architectures"] = [type(model).__name__]
        model.save_pretrained(folder)
        tensors = []
        for name, weight in safetensors.torch.load_file(folder / "model.safetensors").items():
            for old, new in self.case.renames.items():
                name = name.replace(old, new)  # noqa: PLW2901
            tensors += with_fp8(describe(name, list(weight.shape), self.config), self.case.fp8)
        shutil.rmtree(folder)
        return sorted(tensors, key=lambda tensor: tensor.name)

    def outputs(self, tokens: list[int], **settings: Any) -> torch.Tensor:
        """Each token's logits in transformers, or its final state if the model is for embedding."""
        files = {"config.json": changed(self.config, settings)}
        folder = write_files(self.scratch / "reference", files, without_fp8(self.weights))
        kind = getattr(transformers, self.config["architectures"][0])
        model, report = kind.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
        )
        assert not report["missing_keys"], report
        ids = torch.tensor([tokens])
        result = model.base_model(ids).last_hidden_state if self.case.pooling else model(ids).logits
        shutil.rmtree(folder)
        return torch.as_tensor(result[0])
