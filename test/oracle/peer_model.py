"""llama.cpp as an oracle: the files that its tools make, and what it computes from one."""

import contextlib
import functools
import importlib
import io
import logging
import os
import runpy
import struct
import subprocess
import sys
import types
from pathlib import Path
from typing import Any
from unittest import mock

import gguf
import numpy as np
import torch
import transformers


def run(*command: object) -> None:
    result = subprocess.run([str(word) for word in command], capture_output=True, errors="replace")
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stderr[-2000:]}")


def convert(folder: Path, file: Path, kind: str) -> None:
    """In this process, since loading torch takes far longer than the conversion."""
    source = Path(os.environ["LLAMA_CPP_SOURCE"])
    arguments = ["convert", str(folder), "--outtype", kind, "--outfile", str(file)]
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


def quantize(source: Path, file: Path, recipe: str, *options: str) -> None:
    run(Path(os.environ["LLAMA_CPP_BIN"]) / "llama-quantize", *options, source, file, recipe)


def read_tensors(file: Path) -> dict[str, Any]:
    """As the gguf package reads them, but without the seconds that it spends on a vocabulary."""
    read_field = gguf.GGUFReader._get_field_parts
    strings = gguf.GGUFValueType.STRING

    def skip_strings(reader: Any, start: int, kind: int) -> Any:
        data = memoryview(reader.data)
        if kind != gguf.GGUFValueType.ARRAY or data[start] != strings:
            return read_field(reader, start, kind)
        end = start + struct.calcsize("<IQ")
        for _ in range(struct.unpack_from("<IQ", data, start)[1]):
            end += 8 + struct.unpack_from("<Q", data, end)[0]
        return end - start, [], [], []

    with mock.patch.object(gguf.GGUFReader, "_get_field_parts", skip_strings):
        return {tensor.name: tensor for tensor in gguf.GGUFReader(file).tensors}


@functools.cache
def bindings() -> Any:
    """Those of llama.h alone: the rest of their package has requirements of its own."""
    package = types.ModuleType("llama_cpp")
    package.__path__ = [str(Path(os.environ["LLAMA_CPP_SOURCE"]).parents[1] / "llama_cpp")]
    sys.modules["llama_cpp"] = package
    os.environ["LLAMA_CPP_LIB_PATH"] = os.environ["LLAMA_CPP_BIN"]
    llama: Any = importlib.import_module("llama_cpp.llama_cpp")
    llama.silence = llama.llama_log_callback(lambda *_: None)
    llama.llama_log_set(llama.silence, None)
    llama.llama_backend_init()
    return llama


def logprobs(file: Path, tokens: list[int]) -> list[float]:
    """The log-probability of each token but the first, with llama.cpp's default settings."""
    llama, count = bindings(), len(tokens) - 1
    model = llama.llama_model_load_from_file(bytes(file), llama.llama_model_default_params())
    if not model:
        sys.exit(f'error: llama.cpp could not load "{file}"')
    settings = llama.llama_context_default_params()
    settings.n_ctx = settings.n_batch = count
    settings.n_threads_batch = torch.get_num_threads()
    context = llama.llama_init_from_model(model, settings)
    batch = llama.llama_batch_init(count, 0, 1)
    batch.n_tokens = count
    for at in range(count):
        batch.token[at], batch.pos[at], batch.logits[at] = tokens[at], at, True
        batch.n_seq_id[at], batch.seq_id[at][0] = 1, 0
    if llama.llama_decode(context, batch) != 0:
        sys.exit(f'error: llama.cpp could not run "{file}"')
    shape = (count, llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model)))
    rows = torch.from_numpy(np.ctypeslib.as_array(llama.llama_get_logits(context), shape))
    result = [float(row.log_softmax(0)[token]) for row, token in zip(rows, tokens[1:], strict=True)]
    llama.llama_batch_free(batch)
    llama.llama_free(context)
    llama.llama_model_free(model)
    return result
