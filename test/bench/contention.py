"""pgbench and generation on the same cores: how much of its own speed each of them keeps."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event

from psycopg.errors import QueryCanceled

import ours
import pgbench
from cluster import Cluster, one_row
from results import Figures

SCRIPTS = {"read-write": "tpcb-like", "select-only": "select-only"}

# Sampled text gives speculation little to find, so that one stretch of it costs what another does.
SAMPLED = """max_tokens => 96, temperature => 1, seed => 1,
             options => '{"raw": true, "ignore_eos": true}'"""
LOADS = {
    "stream": f"SELECT piece FROM infer_stream('Once', {SAMPLED})",
    "batch": f"SELECT infer_generate(n::text, {SAMPLED}) FROM generate_series(1, 32) AS n",
}


@contextmanager
def tables(cluster: Cluster, scale: int) -> Iterator[None]:
    pgbench.run(cluster.connection, "--initialize", "--quiet", f"--scale={scale}")
    cluster.connection.execute("CHECKPOINT")
    yield
    pgbench.run(cluster.connection, "--initialize", "--init-steps=d")


@contextmanager
def generating(cluster: Cluster, query: str) -> Iterator[None]:
    """Runs the query again and again."""
    stop = Event()
    with ours.connect(cluster, 1) as (connection,), ThreadPoolExecutor() as pool:

        def repeat() -> None:
            with suppress(QueryCanceled):
                while not stop.is_set():
                    connection.execute(query)

        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
            while not running.done():
                connection.cancel()
                wait([running], timeout=0.1)
            running.result()


def after_next_step(cluster: Cluster) -> tuple[float, int]:
    """The time and the tokens run so far.  A batch's step is too long to be cut anywhere."""
    query = "SELECT steps, prompt_tokens - cached_tokens + output_tokens FROM infer_stats"
    before, _ = one_row(cluster.connection, query)
    deadline = time.monotonic() + 60
    while (now := one_row(cluster.connection, query))[0] == before:
        if time.monotonic() > deadline:
            raise SystemExit("error: the engine has stopped generating")
        time.sleep(0.003)
    return time.perf_counter(), now[1]


def tokens_per_second(cluster: Cluster, meanwhile: Callable[[], None]) -> float:
    start, before = after_next_step(cluster)
    meanwhile()
    end, after = after_next_step(cluster)
    return (after - before) / (end - start)


def start_pgbench(cluster: Cluster, script: str, clients: int, seconds: int) -> pgbench.Run:
    jobs = min(clients, len(os.sched_getaffinity(0)))
    options = [f"--builtin={SCRIPTS[script]}", f"--client={clients}", f"--jobs={jobs}"]
    return pgbench.Run(cluster.connection, seconds, *options)


def measure(cluster: Cluster, script: str, clients: int, load: str, seconds: int) -> Figures:
    """pgbench alone, then generation alone, then both."""
    ours.restart_engine(cluster)
    tps_alone = start_pgbench(cluster, script, clients, seconds).tps()
    with generating(cluster, LOADS[load]):
        tokens_alone = tokens_per_second(cluster, partial(time.sleep, seconds))
        run = start_pgbench(cluster, script, clients, seconds)
        # The last step must end while pgbench is still running, or it would flatter us.
        tokens = tokens_per_second(cluster, partial(time.sleep, 0.7 * seconds))
        tps = run.tps()
    return {
        "rate": tps,
        "rate_alone": tps_alone,
        "pgbench_kept": tps / tps_alone,
        "tokens_per_s": tokens,
        "tokens_per_s_alone": tokens_alone,
        "generation_kept": tokens / tokens_alone,
    }
