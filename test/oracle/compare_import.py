"""Our importer against llama.cpp's converter and quantizer.

The two files must hold the same keys and, byte for byte, the same tensors, and llama-server must
give the same tokens and probabilities from both.
"""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy
import torch

import reference_model
from compare_shapes import SHAPES, random_model
from peer_model import run

PROMPT = "In 1912, the three longest rivers of Europe were the"
START_SECONDS = 60
PRECISIONS = (torch.float32, torch.bfloat16, torch.float16)


def folders(scratch: Path) -> Iterator[Path]:
    """The real model, then random ones in shards and in each precision."""
    yield reference_model.model_folder()
    for i, (name, config) in enumerate(SHAPES.items()):
        folder = scratch / name
        model = random_model(config).to(PRECISIONS[i % len(PRECISIONS)])
        model.save_pretrained(folder, max_shard_size="10MB")
        for file in ("tokenizer.json", "tokenizer_config.json"):
            shutil.copy(reference_model.model_folder() / file, folder)
        yield folder
        shutil.rmtree(folder)


def their_files(folder: Path, scratch: Path) -> Iterator[tuple[str, Path]]:
    converter = Path(os.environ["LLAMA_CPP_SOURCE"]) / "convert_hf_to_gguf.py"
    config = json.loads((folder / "config.json").read_text())
    file, exact = scratch / "theirs.gguf", scratch / "exact.gguf"

    for kind in ("f16", "q8_0"):
        run(sys.executable, converter, folder, "--outtype", kind, "--outfile", file)
        yield kind, file
    # llama-quantize stops at rows that are no multiple of 32.
    if config["hidden_size"] % 32 == 0 and config["intermediate_size"] % 32 == 0:
        quantizer = Path(os.environ["LLAMA_CPP_BIN"]) / "llama-quantize"
        run(sys.executable, converter, folder, "--outtype", "f32", "--outfile", exact)
        run(quantizer, "--output-tensor-type", "q8_0", exact, file, "q4_0")
        yield "q4_0", file


def same_tensor(ours: Any, theirs: Any) -> bool:
    if ours.name == "rope_freqs.weight":  # they compute it in f32, and we in f64
        return bool(numpy.allclose(ours.data, theirs.data, rtol=1e-5, atol=0))
    return bool(
        ours.tensor_type == theirs.tensor_type
        and list(ours.shape) == list(theirs.shape)
        and ours.data.tobytes() == theirs.data.tobytes()
    )


def differences(our_file: Path, their_file: Path) -> Iterator[str]:
    ours, theirs = gguf.GGUFReader(our_file), gguf.GGUFReader(their_file)
    our_tensors = {tensor.name: tensor for tensor in ours.tensors}

    for key in ours.fields.keys() | theirs.fields.keys():
        # We write no names, and no key that only SentencePiece reads.
        optional = key.startswith("general.") or key.endswith("add_space_prefix")
        if key == "GGUF.kv_count" or (optional and key not in ours.fields):
            continue
        fields = ours.get_field(key), theirs.get_field(key)
        if None in fields or fields[0].contents() != fields[1].contents():
            yield key
    for tensor in theirs.tensors:
        if tensor.name not in our_tensors or not same_tensor(our_tensors[tensor.name], tensor):
            yield tensor.name


def ask(port: int) -> Any:
    """The tokens that follow the prompt with their log-probabilities, or None if it is too soon."""
    body = json.dumps({"prompt": PROMPT, "n_predict": 12, "temperature": 0, "n_probs": 1})
    with closing(http.client.HTTPConnection("127.0.0.1", port, START_SECONDS)) as link:
        try:
            link.request("POST", "/completion", body, {"Content-Type": "application/json"})
        except ConnectionRefusedError:
            return None
        response = link.getresponse()
        if response.status == 503:
            return None
        steps = json.load(response)["completion_probabilities"]
        return [(step["id"], step["logprob"]) for step in steps]


def continuation(file: Path) -> Any:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [f"{os.environ['LLAMA_CPP_BIN']}/llama-server", "--model", str(file), "-c", "256"]
    command += ["-t", "1", "--host", "127.0.0.1", "--port", str(port)]
    deadline = time.monotonic() + START_SECONDS
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and time.monotonic() < deadline:
                if steps := ask(port):
                    return steps
                time.sleep(0.1)
        finally:
            server.kill()
    sys.exit(f"llama-server could not run {file}")


def share_rope_table(ours: Path, theirs: Path) -> None:
    """Its last bits, which same_tensor() excuses, can tip a random model's near-ties."""
    tables = [
        tensor.data
        for reader in (gguf.GGUFReader(ours), gguf.GGUFReader(theirs, "r+"))
        for tensor in reader.tensors
        if tensor.name == "rope_freqs.weight"
    ]
    if len(tables) == 2:
        tables[1][:] = tables[0]


def main() -> None:
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        ours = Path(scratch) / "ours.gguf"
        for folder in folders(Path(scratch)):
            for kind, theirs in their_files(folder, Path(scratch)):
                engine = os.environ["INFER_ENGINE"]
                run(engine, "import", "--quantize", kind, "--output", ours, folder)
                faults = sorted(differences(ours, theirs))
                share_rope_table(ours, theirs)
                if continuation(ours) != continuation(theirs):
                    faults.append("llama-server's answer")
                failed |= bool(faults)
                print("FAILED" if faults else "ok", folder.name, kind, *faults[:8], flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
