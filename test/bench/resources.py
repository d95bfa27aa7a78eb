"""What our processes take in memory and in idle CPU, read from /proc."""

import json
import os
import random
import shutil
import struct
import subprocess
import threading
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path

import ours
from cluster import Cluster, one_row
from results import Figures
from workloads import Task

CLIENTS = 32
IDLE_SECONDS = 2
SAMPLE_SECONDS = 0.05


def megabytes(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def peak_memory(engine: int, backend: int) -> Iterator[Figures]:
    """The figures are final once the block is left.  The engine's shared memory is its KV pages."""
    watched = {
        "engine_private_mb": (engine, "RssAnon"),
        "engine_kv_mb": (engine, "RssShmem"),
        "backend_private_mb": (backend, "RssAnon"),
    }
    peaks = dict.fromkeys(watched, 0.0)
    done = threading.Event()

    def sample() -> None:
        last = False
        while not last:
            last = done.wait(SAMPLE_SECONDS)
            for name, where in watched.items():
                peaks[name] = max(peaks[name], megabytes(*where))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peaks
    finally:
        done.set()
        sampler.join()


def footprint(cluster: Cluster, task: Task) -> Figures:
    """Memory while many connections generate at once, then the engine's CPU while none does."""
    engine = ours.restart_engine(cluster)
    with ours.connect(cluster, CLIENTS) as connections:
        with peak_memory(engine, connections[0].info.backend_pid) as peaks:
            rate = ours.serve(cluster, task, connections, CLIENTS)["rate"]
        before = cpu_seconds(engine)
        time.sleep(IDLE_SECONDS)
        idle = 100 * (cpu_seconds(engine) - before) / IDLE_SECONDS
    return {"rate": rate, **peaks, "idle_cpu_percent": idle}


def scan(cluster: Cluster, rows: int) -> Figures:
    """Time and memory for a long table of distinct, short prompts."""
    query = """
        SELECT count(infer_generate(body, max_tokens => 1, options => '{"raw": true}'))
        FROM input"""
    cluster.connection.execute("DROP TABLE IF EXISTS input")
    cluster.connection.execute(
        f"CREATE TABLE input AS SELECT 'Row ' || n AS body FROM generate_series(1, {rows}) AS n"
    )
    engine = ours.restart_engine(cluster)
    with (
        ours.connect(cluster, 1) as (connection,),
        peak_memory(engine, connection.info.backend_pid) as peaks,
    ):
        start = time.perf_counter()
        (answered,) = one_row(connection, query)
        seconds = time.perf_counter() - start
    return {"rate": answered / seconds, "seconds": seconds, **peaks}


def write_safetensors(path: Path, shapes: dict[str, list[int]]) -> None:
    chance = random.Random(1)
    header, values = {}, array("f")
    for name, shape in shapes.items():
        first = 4 * len(values)
        values.extend(chance.random() - 0.5 for _ in range(prod(shape)))
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [first, 4 * len(values)]}
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + values.tobytes())


def make_tiny_model(folder: Path) -> Path:
    """A random model of one narrow layer, so that a scan's time is that of all but the model."""
    width = 64
    real = Path(os.environ["INFER_TEST_MODELS"]) / "SmolLM2-135M-Instruct"
    config = json.loads((real / "config.json").read_text())
    config |= {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": 1}
    config |= {"num_attention_heads": 1, "num_key_value_heads": 1}
    matrices = [f"self_attn.{part}_proj" for part in "qkvo"]
    matrices += [f"mlp.{part}_proj" for part in ("gate", "up", "down")]
    norms = ["layers.0.input_layernorm", "layers.0.post_attention_layernorm", "norm"]

    (folder / "config.json").write_text(json.dumps(config))
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(real / name, folder)
    write_safetensors(
        folder / "model.safetensors",
        {"model.embed_tokens.weight": [config["vocab_size"], width]}
        | {f"model.layers.0.{name}.weight": [width, width] for name in matrices}
        | {f"model.{name}.weight": [width] for name in norms},
    )
    file = folder / "tiny-q8_0.gguf"
    command = [os.environ["INFER_ENGINE"], "import", "--quantize", "q8_0", "--output"]
    subprocess.run([*command, str(file), str(folder)], check=True, capture_output=True)
    return file
