"""Every family through SQL against transformers, from our importer and from llama.cpp's converter.

The models are those of families.py, with a real tokenizer, and GPT-2 with its real weights.  The
text runs well past their sliding windows and their original contexts.  Where the converter drops a
setting, its file is compared with a model that lacks it.  Arguments name the cases to run.
"""

import contextlib
import io
import logging
import os
import runpy
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import huggingface_hub
import torch
import transformers

import data
import reference_model
from cluster import Cluster, one_row
from compare_shapes import run
from families import CASES, Case, Specimen
from reference_model import Verdicts, mean_error

TOKENS = 400
GPT2_TOKENS = 1000
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
# For the mean error of a log-probability, or the distance between two embeddings.
TOLERANCE = {"ours-f16": 0.003, "ours-q8_0": 0.06, "theirs-f32": 0.003}
GPT2_TOLERANCE = {"ours-f16": 0.01, "ours-q8_0": 0.1, "theirs-f32": 0.01}


def convert_with_llama_cpp(folder: Path, file: Path) -> None:
    """In this process, since loading torch takes far longer than the conversion."""
    source = Path(os.environ["LLAMA_CPP_SOURCE"])
    arguments = ["convert", str(folder), "--outtype", "f32", "--outfile", str(file)]
    if str(source) not in sys.path:
        sys.path[:0] = [str(source), str(source / "gguf-py")]
        for name in [name for name in sys.modules if name.partition(".")[0] == "gguf"]:
            del sys.modules[name]
    logging.disable(logging.WARNING)
    # AutoTokenizer would give a borrowed vocabulary the splitting rule of the model's family.
    as_written = transformers.PreTrainedTokenizerFast.from_pretrained
    with (
        mock.patch.object(sys, "argv", arguments),
        mock.patch.object(transformers.AutoTokenizer, "from_pretrained", as_written),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        runpy.run_path(str(source / "convert_hf_to_gguf.py"), run_name="__main__")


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
            convert_with_llama_cpp(folder, file)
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


def logprob_error(cluster: Cluster, text: str, tokens: list[int], logits: torch.Tensor) -> float:
    our_tokens, ours = cluster.logprobs(text)
    assert our_tokens == tokens
    reference = logits[:-1].log_softmax(-1).gather(1, torch.tensor(tokens[1:])[:, None])
    return mean_error(ours, reference[:, 0].tolist())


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
    logits = transformers.GPT2LMHeadModel.from_pretrained(folder)(torch.tensor([tokens])).logits[0]
    for kind in conversions(cluster, folder, scratch, GPT2_TOLERANCE):
        error = logprob_error(cluster, text, tokens, logits)
        verdicts.at_most(f"real gpt2, {kind}", error, GPT2_TOLERANCE[kind])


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
