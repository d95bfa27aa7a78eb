"""llama.cpp's side of each workload: llama-batched-bench for tokens, llama-server for rows."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from results import Figures
from workloads import (
    DECODE_PROMPT_TOKENS,
    PREFILL_TOKENS,
    Call,
    Setup,
    Task,
    load_figures,
    total_throughput,
)

SLOT_COUNTS = (1, 4, 8, 16, 32)
LEAST_PROBE_ROWS = 4
SLOT_CONTEXT = 1024
START_SECONDS = 120
REPLY_SECONDS = 1800


def environment(isa: str) -> dict[str, str]:
    if isa == "native":
        return dict(os.environ)
    return {**os.environ, "LD_LIBRARY_PATH": os.environ["LLAMA_CPP_AVX2"]}


def system_info(isa: str) -> str:
    """The CPU features that llama.cpp says it uses, checked against what was asked for."""
    program = (
        "import ctypes, sys; info = ctypes.CDLL(sys.argv[1]).llama_print_system_info;"
        "info.restype = ctypes.c_char_p; print(info().decode())"
    )
    command = [sys.executable, "-c", program, os.environ["LLAMA_CPP_BIN"] + "/libllama.so"]
    info = subprocess.check_output(command, env=environment(isa), text=True).strip(" |\n")
    if isa == "avx2" and ("AVX512" in info or "VNNI" in info or "AVX2 = 1" not in info):
        sys.exit(f"error: llama.cpp is not limited to AVX2: {info}")
    return info


def command_for(program: str, setup: Setup, context: int) -> list[str]:
    threads = str(setup.threads)
    return [
        *(f"{os.environ['LLAMA_CPP_BIN']}/{program}", "--model", str(setup.file)),
        *("-t", threads, "-tb", threads, "-fa", "on", "-c", str(context)),
    ]


def batched_bench(setup: Setup, jobs: int, prompt: int, output: int) -> Any:
    command = command_for("llama-batched-bench", setup, jobs * (prompt + output))
    command += ["-npl", str(jobs), "-npp", str(prompt), "-ntg", str(output)]
    result = subprocess.run(
        [*command, "--output-format", "jsonl"],
        env=environment(setup.isa),
        capture_output=True,
        errors="replace",
    )
    for line in result.stdout.splitlines():
        if line.startswith("{"):
            return json.loads(line)
    sys.exit(f"error: llama-batched-bench gave no result:\n{result.stderr[-2000:]}")


def prefill(setup: Setup) -> Figures:
    return {"rate": batched_bench(setup, 1, PREFILL_TOKENS, 1)["speed_pp"]}


def decode(setup: Setup, jobs: int, tokens: int) -> Figures:
    return {"rate": batched_bench(setup, jobs, DECODE_PROMPT_TOKENS, tokens)["speed_tg"]}


class Server:
    """The client of a llama-server on this machine."""

    def __init__(self, task: Task) -> None:
        self._task = task
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]

    @contextmanager
    def _post(self, path: str, body: object) -> Iterator[http.client.HTTPResponse]:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, REPLY_SECONDS)) as link:
            link.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            response = link.getresponse()
            if response.status != 200:
                raise ConnectionError(f"{path}: {response.status} {response.read()!r}")
            yield response

    def post(self, path: str, **body: object) -> None:
        with self._post(path, body) as response:
            response.read()

    def call(self, row: str, **overrides: object) -> Call:
        body = {
            "messages": [
                {"role": "system", "content": self._task.system_prompt},
                {"role": "user", "content": row},
            ],
            "max_tokens": self._task.max_tokens,
            "ignore_eos": self._task.ignore_eos,
            "temperature": 0,
            "stream": True,
            **self._task.peer_options,
        }
        call = Call(time.perf_counter())
        with self._post("/v1/chat/completions", body | overrides) as response:
            for line in response:
                if line.startswith(b"data: {"):
                    note_event(call, json.loads(line[6:]))
        return call

    def wait_until_ready(self, process: subprocess.Popen[bytes]) -> bool:
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            try:
                self.post("/tokenize", content="")
                return True
            except ConnectionError:
                time.sleep(0.1)
        return False

    def warm(self, slots: int) -> None:
        """Slots share nothing, so each gets a copy of one that has read the system prompt."""
        self.call(self._task.warm_up_row, max_tokens=1, id_slot=0)
        self.post("/slots/0?action=save", filename="warm")
        for slot in range(1, slots):
            self.post(f"/slots/{slot}?action=restore", filename="warm")


def note_event(call: Call, event: Any) -> None:
    if "error" in event:
        raise RuntimeError(f"llama-server: {event['error']}")
    if piece := "".join(choice["delta"].get("content") or "" for choice in event["choices"]):
        call.arrivals.append(time.perf_counter())
        call.text += piece
    if timings := event.get("timings"):
        call.cached_tokens = timings["cache_n"]
        call.prompt_tokens = timings["cache_n"] + timings["prompt_n"]
        call.output_tokens = timings["predicted_n"]


@contextmanager
def running(server: Server, setup: Setup, context: int, *options: str) -> Iterator[Server]:
    command = command_for("llama-server", setup, context)
    command += ["--host", "127.0.0.1", "--port", str(server.port), "--offline", *options]
    # No row comes twice, so saving finished slots to its prompt cache would only cost it time.
    command += ["--cache-ram", "0"]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, env=environment(setup.isa), stdout=log, stderr=log) as child,
    ):
        try:
            if not server.wait_until_ready(child):
                log.seek(0)
                sys.exit(f"error: llama-server did not start:\n{log.read()[-2000:]!r}")
            yield server
        finally:
            child.kill()


@contextmanager
def warm_server(setup: Setup, task: Task, slots: int, clients: int) -> Iterator[Server]:
    options = ["--parallel", str(slots), "--threads-http", str(clients + 4), "--slot-save-path"]
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Server(task), setup, slots * SLOT_CONTEXT, *options, folder) as server,
    ):
        server.warm(slots)
        yield server


def answer_rows(setup: Setup, task: Task, slots: int, rows: int) -> list[Call]:
    """A client that keeps every slot busy until the rows run out."""
    with ThreadPoolExecutor(slots) as pool, warm_server(setup, task, slots, slots) as server:
        return list(pool.map(server.call, task.first(rows)))


def table(setup: Setup, task: Task, slots: int, rows: int) -> Figures:
    return {**total_throughput(answer_rows(setup, task, slots, rows)), "slots": slots}


def load(setup: Setup, task: Task, slots: int, clients: int, rows: int) -> Figures:
    shares = [task.first(rows)[i::clients] for i in range(clients)]
    with ThreadPoolExecutor(clients) as pool, warm_server(setup, task, slots, clients) as server:
        connections = list(pool.map(lambda share: [server.call(row) for row in share], shares))
    return {**load_figures(connections), "slots": slots}


def best_slots(setup: Setup, task: Task, machine: str) -> int:
    """Tries more and more slots, one row in each, until it gets slower.  The cache remembers."""
    memory = Path(os.environ["INFER_CACHE"]) / "peer" / "slots.json"
    known: dict[str, int] = json.loads(memory.read_text()) if memory.exists() else {}
    key = f"{machine}, {setup.file.name}, {setup.isa}, {setup.threads} threads, {task.name}"
    if key not in known:
        best = 0.0
        for slots in SLOT_COUNTS:
            speed = table(setup, task, slots, max(slots, LEAST_PROBE_ROWS))["output_tokens_per_s"]
            print(
                f"llama-server, {task.name}, {slots} slots: {speed:.1f} tokens/s", file=sys.stderr
            )
            if speed < best:
                break
            best, known[key] = speed, slots
        memory.write_text(json.dumps(known, indent=1))
    return known[key]
