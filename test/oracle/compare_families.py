"""Every family through SQL against transformers, from our importer and from llama.cpp's converter.

The models are those of families.py, with a real tokenizer, and GPT-2 with its real weights.  The
text runs well past their sliding windows and their original contexts.  Where the converter drops a
setting, its file is compared with a model that lacks it.  Arguments name the cases to run.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers

import data
import peer_model
import reference_model
from cluster import Cluster, one_row
from families import CASES, Case, Specimen
from peer_model import run
from reference_model import Verdicts, mean_error

TOKENS = 400
GPT2_TOKENS = 600
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
# For the mean error of a log-probability, or the distance between two embeddings.
TOLERANCE = {"ours-f16": 0.003, "ours-q8_0": 0.06, "theirs-f32": 0.003}
GPT2_TOLERANCE = 0.005
PEER_RATIO = 1.1  # GPT-2 takes Q8_0 badly, so there the limit is llama.cpp's error times this


def conversions(
    cluster: Cluster, folder: Path, scratch: Path, kinds: Iterable[str], **options: int
) -> Iterator[str]:
    """Makes each conversion the cluster's model in turn."""
    for kind in kinds:
        file = scratch / f"{kind}.gguf"
        if kind.startswith("ours"):
            quantize = kind.removeprefix("ours-")
            run(
                os.environ["INFER_ENGINE"],
                "import",
                "--quantize",
                quantize,
                "--output",
                file,
                folder,
            )
        else:
            peer_model.convert(folder, file, "f32")
        file.chmod(0o644)
        cluster.use_model(file, **options)
        yield kind


def sample(folder: Path, length: int) -> tuple[str, list[int]]:
    """A text of about that many tokens, and those."""
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    tokenizer.backend_tokenizer.no_padding()
    spans = tokenizer(data.long_text(), return_offsets_mapping=True).offset_mapping
    text = data.long_text()[: spans[length - 2][1]]
    return text, list(tokenizer.encode(text))


def logprobs_of(tokens: list[int], logits: torch.Tensor) -> list[float]:
    chosen = logits[:-1].log_softmax(-1).gather(1, torch.tensor(tokens[1:])[:, None])
    return list(chosen[:, 0].tolist())


def logprob_error(cluster: Cluster, text: str, tokens: list[int], logits: torch.Tensor) -> float:
    our_tokens, ours = cluster.logprobs(text)
    assert our_tokens == tokens
    return mean_error(ours, logprobs_of(tokens, logits))


def embedding_error(cluster: Cluster, text: str, pooling: str, states: torch.Tensor) -> float:
    (ours,) = one_row(cluster.connection, "SELECT infer_embed(%s, model => 'model')", text)
    pooled = {
        "pooling_mode_mean_tokens": states.mean(0),
        "pooling_mode_cls_token": states[0],
        "pooling_mode_lasttoken": states[-1],
    }[pooling]
    return float(torch.dist(torch.tensor(ours), pooled / pooled.norm()))


def compare(cluster: Cluster, name: str, case: Case, scratch: Path, verdicts: Verdicts) -> None:
    lender = reference_model.model_folder()
    if case.config["model_type"] == "bert":
        lender = lender.with_name("all-MiniLM-L6-v2")
    specimen = Specimen(case, transformers.AutoConfig.from_pretrained(lender).vocab_size, scratch)
    text, tokens = sample(lender, case.context_length or TOKENS)
    options = {"context_length": case.context_length} if case.context_length else {}
    kinds = [kind for kind in TOLERANCE if kind.startswith("ours") or not case.converter_refuses]

    for file in TOKENIZER_FILES:
        shutil.copy(lender / file, specimen.folder)
    for kind in conversions(cluster, specimen.folder, scratch, kinds, **options):
        dropped: dict[str, Any] = case.unrecorded if kind.startswith("theirs") else {}
        outputs = specimen.outputs(tokens, **dropped)
        verdicts.at_most(
            f"{name}, {kind}" + (f" (drops {', '.join(dropped)})" if dropped else ""),
            embedding_error(cluster, text, case.pooling, outputs)
            if case.pooling
            else logprob_error(cluster, text, tokens, outputs),
            TOLERANCE[kind],
        )


def compare_real_gpt2(cluster: Cluster, scratch: Path, verdicts: Verdicts) -> None:
    for file in ("config.json", "model.safetensors", *TOKENIZER_FILES):
        folder = Path(huggingface_hub.hf_hub_download("openai-community/gpt2", file)).parent
    text, tokens = sample(folder, GPT2_TOKENS)
    model = transformers.GPT2LMHeadModel.from_pretrained(folder)
    logits = model(torch.tensor([tokens])).logits[0]
    # llama.cpp's converter stops at the masks that the original file holds.
    resaved = scratch / "resaved"
    model.save_pretrained(resaved)
    for file in TOKENIZER_FILES:
        shutil.copy(folder / file, resaved)
    for kind in chain(
        conversions(cluster, folder, scratch, ["ours-f16", "ours-q8_0"]),
        conversions(cluster, resaved, scratch, ["theirs-f32"]),
    ):
        limit = GPT2_TOLERANCE
        if kind == "ours-q8_0":
            theirs = peer_model.logprobs(scratch / f"{kind}.gguf", tokens)
            limit = round(PEER_RATIO * mean_error(theirs, logprobs_of(tokens, logits)), 4)
        verdicts.at_most(f"real gpt2, {kind}", logprob_error(cluster, text, tokens, logits), limit)


def main() -> None:
    verdicts = Verdicts()
    with Cluster("oracle") as cluster:
        for name in sys.argv[1:] or [*CASES, "real-gpt2"]:
            with tempfile.TemporaryDirectory() as scratch:
                if name == "real-gpt2":
                    compare_real_gpt2(cluster, Path(scratch), verdicts)
                else:
                    compare(cluster, name, CASES[name], Path(scratch), verdicts)
    sys.exit(not verdicts.all_held)


if __name__ == "__main__":
    main()
