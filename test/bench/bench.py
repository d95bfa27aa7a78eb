"""Times infer, through SQL, against llama.cpp on the same file and threads.

The sides take turns, and the figures are medians over the rounds.
"""

import argparse
import datetime
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import ceilings
import contention
import embedding
import jobs
import ours
import peer
import resources
import results
import speculation
import typed
import workloads
from cluster import Cluster
from results import ENGINE, NO_JOB, NO_SPECULATION, OURS, PEER, Figures, Result
from workloads import Setup, Task

WORKLOADS = ["prefill", "decode", "reply", "rewrite", "load", "footprint", "scan"]
WORKLOADS += ["classify", "extract", "taught", "condition", "jobs"]
WORKLOADS += ["contention", "speculation", "draft", "ceilings", "long"]
EMBEDDING_WORKLOADS = ["embed", "nearest"]
WORKLOADS += EMBEDDING_WORKLOADS
SIDES = [PEER, OURS, ENGINE, NO_JOB, NO_SPECULATION]
LEAST_LOAD_ROWS = 4

Sides = dict[str, Callable[[], Figures]]


@dataclass
class Measurement:
    name: str
    unit: str
    sides: Sides


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench.sh",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    one = partial(parser.add_argument, type=int, metavar="N")
    many = partial(parser.add_argument, nargs="+")
    counts = partial(many, type=int, metavar="N")

    many("--workloads", choices=WORKLOADS, default=WORKLOADS, help="what to measure")
    many("--files", default=["q8_0", "q4_0"], help="types of 360M, 1.7b-q8_0, or GGUF files")
    many("--embedding-files", default=["minilm-f16", "minilm-q8_0"], help="for embed and nearest")
    many("--isa", choices=["native", "avx2"], default=["native"], help="for both sides")
    many("--sides", choices=SIDES, default=SIDES, help=f"{ENGINE} runs reply, ceilings and long")
    one("--threads", default=len(os.sched_getaffinity(0)), help="for both sides")
    one("--rounds", default=3, help="runs of each side")
    one("--slots", help="llama-server's, instead of probing for its best")
    counts("--jobs", default=[1, 32], help="decode: streams at once")
    one("--decode-tokens", default=64, help="decode: tokens of each stream")
    one("--reply-rows", default=256, help="reply: our rows")
    one("--peer-reply-rows", default=64, help="reply: the peer's; best a multiple of its slots")
    one("--rewrite-rows", default=32, help="rewrite: rows, which differ, so for both sides")
    one("--typed-rows", default=320, help="classify, extract, taught and condition: our rows")
    one("--peer-typed-rows", default=32, help="classify and extract: the peer's")
    counts("--connections", default=[1, 8, 32, 128], help="load: connections")
    one("--calls", default=2, help=f"load: calls of each, for {LEAST_LOAD_ROWS} or more in all")
    many("--tasks", choices=speculation.TASKS, default=speculation.TASKS, help="speculation: on")
    counts("--in-flight", default=[1, 8, 32], help="speculation: rows at once")
    one("--speculation-rows", default=4, help="speculation and draft: rows, if fewer are in flight")
    parser.add_argument("--draft-file", default="135m-q8_0", help="draft: the draft model")
    counts("--scan-rows", default=[10_000, 100_000], help="scan: sizes of the table")
    counts("--pgbench-clients", default=[1, 4], help="contention: clients")
    one("--pgbench-seconds", default=3, help="contention: of each side alone, and of both")
    parser.add_argument(
        "--output", type=Path, default=Path("build/bench.json"), help="results are merged into it"
    )
    return parser.parse_args()


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def model_file(name: str) -> Path:
    if name.endswith(".gguf"):
        return Path(name)
    return Path(os.environ["INFER_BENCH_MODELS"]) / f"{'' if '-' in name else '360m-'}{name}.gguf"


@dataclass
class Bench:
    """The measurements of one file, instruction set and thread count."""

    arguments: argparse.Namespace
    cluster: Cluster
    setup: Setup

    def slots(self, task: Task) -> int:
        return self.arguments.slots or peer.best_slots(self.setup, task, machine())

    def prefill(self) -> Iterator[Measurement]:
        sides: Sides = {
            PEER: lambda: peer.prefill(self.setup),
            OURS: lambda: ours.prefill(self.cluster),
        }
        yield Measurement(f"prefill {workloads.PREFILL_TOKENS}", "tokens/s", sides)

    def decode(self) -> Iterator[Measurement]:
        for streams in self.arguments.jobs:
            sides: Sides = {
                PEER: partial(peer.decode, self.setup, streams, self.arguments.decode_tokens),
                OURS: partial(ours.decode, self.cluster, streams, self.arguments.decode_tokens),
            }
            yield Measurement(f"decode {streams}", "tokens/s", sides)

    def phases(self, tests: dict[str, tuple[str, dict[str, int]]]) -> Iterator[Measurement]:
        for name, test in tests.items():
            run = partial(ceilings.measure, self.setup, *test)
            yield Measurement(f"phases of {name}", "tokens/s", {ENGINE: run})

    def ceilings(self) -> Iterator[Measurement]:
        return self.phases(ceilings.TESTS)

    def long(self) -> Iterator[Measurement]:
        return self.phases(ceilings.LONG_TESTS)

    def table(self, task: Task, rows: int, peer_rows: int) -> Measurement:
        sides: Sides = {
            PEER: lambda: peer.table(self.setup, task, self.slots(task), peer_rows),
            OURS: lambda: ours.select(self.cluster, task, rows),
        }
        return Measurement(task.name, "rows/s", sides)

    def reply(self) -> Iterator[Measurement]:
        task, rows = workloads.reply(), self.arguments.reply_rows
        measurement = self.table(task, rows, self.arguments.peer_reply_rows)
        measurement.sides[ENGINE] = lambda: ours.engine_alone(self.cluster, self.setup, task, rows)
        yield measurement

    def rewrite(self) -> Iterator[Measurement]:
        rows = self.arguments.rewrite_rows
        yield self.table(workloads.rewrite(), rows, rows)

    def graded(self, exam: typed.Exam) -> Measurement:
        sides: Sides = {}
        if (task := exam.peer_task) is not None:
            rows = self.arguments.peer_typed_rows
            sides[PEER] = lambda: typed.run_peer(self.setup, exam, task, self.slots(task), rows)
        sides[OURS] = partial(typed.run_ours, self.cluster, exam, self.arguments.typed_rows)
        return Measurement(exam.name, "rows/s", sides)

    def classify(self) -> Iterator[Measurement]:
        yield self.graded(typed.classify())

    def extract(self) -> Iterator[Measurement]:
        yield self.graded(typed.extract())

    def taught(self) -> Iterator[Measurement]:
        yield self.graded(typed.extract_with_examples())

    def condition(self) -> Iterator[Measurement]:
        yield self.graded(typed.condition())

    def embed(self) -> Iterator[Measurement]:
        for task in embedding.tasks():
            sides: Sides = {
                PEER: partial(embedding.run_peer, self.setup, task),
                OURS: partial(embedding.run_ours, self.cluster, task),
            }
            yield Measurement(task.name, "rows/s", sides)

    def nearest(self) -> Iterator[Measurement]:
        for exam in typed.nearest():
            run = partial(typed.run_ours, self.cluster, exam, len(exam.rows))
            yield Measurement(exam.name, "rows/s", {OURS: run})

    def load_from(self, task: Task, clients: int) -> Measurement:
        rows = max(clients * self.arguments.calls, LEAST_LOAD_ROWS)
        sides: Sides = {
            PEER: lambda: peer.load(self.setup, task, self.slots(task), clients, rows),
            OURS: lambda: ours.load(self.cluster, task, clients, rows),
        }
        return Measurement(f"load {clients}", "rows/s", sides)

    def load(self) -> Iterator[Measurement]:
        for clients in self.arguments.connections:
            yield self.load_from(workloads.reply(), clients)

    def footprint(self) -> Iterator[Measurement]:
        run = partial(resources.footprint, self.cluster, workloads.reply())
        yield Measurement("footprint", "rows/s", {OURS: run})

    def scan(self) -> Iterator[Measurement]:
        for rows in self.arguments.scan_rows:
            run = partial(resources.scan, self.cluster, rows)
            yield Measurement(f"scan {rows}", "rows/s", {OURS: run})

    def jobs(self) -> Iterator[Measurement]:
        cluster = self.cluster
        timed, insert = partial(jobs.timed, cluster), partial(jobs.insert, cluster)
        sides: Sides = {NO_JOB: partial(timed, jobs.select), OURS: partial(timed, jobs.fill)}
        yield Measurement("job", "rows/s", sides)
        yield Measurement("job start", "rows/s", {OURS: partial(jobs.start_up, cluster)})
        for mode in ("manual", "continuous"):
            sides = {NO_JOB: partial(insert, None), OURS: partial(insert, mode)}
            yield Measurement(f"insert, {mode} job", "commits/s", sides)
        yield Measurement("backfill", "rows/s", {OURS: partial(jobs.backfill, cluster)})

    def contention(self) -> Iterator[Measurement]:
        counts, seconds = self.arguments.pgbench_clients, self.arguments.pgbench_seconds
        with contention.tables(self.cluster, scale=max(counts)):
            for script, clients, load in product(contention.SCRIPTS, counts, contention.LOADS):
                run = partial(contention.measure, self.cluster, script, clients, load, seconds)
                yield Measurement(f"{script} {clients}, {load}", "transactions/s", {OURS: run})

    def off_and_on(self, name: str, task: str, in_flight: int) -> Measurement:
        rows = max(self.arguments.speculation_rows, in_flight)
        run = speculation.Comparison(self.cluster, task, rows, in_flight).run
        sides: Sides = {NO_SPECULATION: partial(run, "off"), OURS: partial(run, "on")}
        return Measurement(f"{name}, {task} {in_flight}", "rows/s", sides)

    def speculation(self) -> Iterator[Measurement]:
        for task in self.arguments.tasks:
            for in_flight in self.arguments.in_flight:
                yield self.off_and_on("speculation", task, in_flight)

    def draft(self) -> Iterator[Measurement]:
        with speculation.draft_model(self.cluster, model_file(self.arguments.draft_file)):
            yield self.off_and_on("draft", "reply", 1)

    def measure(self, measurement: Measurement) -> Iterator[Result]:
        """Yields nothing if none of its sides was asked for."""
        runs: dict[str, list[Figures]] = {
            side: [] for side in measurement.sides if side in self.arguments.sides
        }
        if not runs:
            return
        file, isa = self.setup.file.stem, self.setup.isa
        features = peer.system_info(isa)
        for _ in range(self.arguments.rounds):
            for side in runs:
                figures = measurement.sides[side]()
                runs[side].append({name: round(value, 4) for name, value in figures.items()})
                rate = f"{results.number(figures['rate'])} {measurement.unit}"
                print(f"{file}, {isa}, {measurement.name}, {side}: {rate}", file=sys.stderr)
        yield Result(
            workload=measurement.name,
            unit=measurement.unit,
            file=file,
            isa=isa,
            threads=self.setup.threads,
            machine=machine(),
            peer_features=features,
            date=datetime.date.today().isoformat(),
            runs=runs,
        )

    def run(self, chosen: list[str]) -> Iterator[Result]:
        self.cluster.use_model(self.setup.file)
        for workload in chosen:
            for measurement in getattr(self, workload)():
                yield from self.measure(measurement)


def run_all(arguments: argparse.Namespace, isa: str) -> Iterator[Result]:
    settings = [f"infer.threads={arguments.threads}", "client_min_messages=error"]
    settings += [f"max_connections={max(arguments.connections + arguments.jobs) + 50}"]
    if isa != "native":
        settings.append(f"infer.max_isa={isa}")

    with Cluster("bench", *settings) as cluster:

        def run(file: Path, chosen: list[str]) -> Iterator[Result]:
            return Bench(arguments, cluster, Setup(file, isa, arguments.threads)).run(chosen)

        embedded = [w for w in arguments.workloads if w in EMBEDDING_WORKLOADS]
        generated = [w for w in arguments.workloads if w not in [*embedded, "scan"]]
        for name in arguments.files if generated else []:
            yield from run(model_file(name), generated)
        for name in arguments.embedding_files if embedded else []:
            yield from run(model_file(name), embedded)
        if "scan" in arguments.workloads:
            with tempfile.TemporaryDirectory() as folder:
                yield from run(resources.make_tiny_model(Path(folder)), ["scan"])


def main() -> None:
    arguments = parse_arguments()
    measured = []
    try:
        for isa in arguments.isa:
            for result in run_all(arguments, isa):
                results.save(arguments.output, result)
                measured.append(result)
    finally:
        results.print_details(measured)
        results.print_ratios(measured)
    print(f"\n{arguments.threads} threads of {machine()}; every run is in {arguments.output}")


if __name__ == "__main__":
    main()
