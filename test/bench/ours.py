"""Our side of each workload.  Each run has a fresh engine, and all but one go through SQL."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import data
from cluster import Cluster, Connection, one_row
from results import Figures
from streams import stream
from workloads import (
    DECODE_PROMPT_TOKENS,
    PREFILL_TOKENS,
    Setup,
    Task,
    decode_rate,
    load_figures,
    throughput,
)

WARM_UP = """
    SELECT CASE kind WHEN 'embedding' THEN infer_embed('1 2 3')::text
           ELSE infer_generate('1 2 3', max_tokens => 4, options => '{"raw": true}') END
    FROM infer_models WHERE name = 'model'"""


def restart_engine(cluster: Cluster) -> int:
    """Leaves the weights paged in and no workload's prompt cached.  Returns the engine's pid."""
    cluster.connection.execute("SELECT infer_unload_model('model')")
    cluster.connection.execute(WARM_UP)
    query = "SELECT engine_pid FROM infer_models WHERE name = 'model'"
    return int(one_row(cluster.connection, query)[0])


@contextmanager
def connect(cluster: Cluster, count: int, *statements: str) -> Iterator[list[Connection]]:
    """Connections that have made a call already, as those of a pool have."""
    with ExitStack() as stack:
        connections = [stack.enter_context(cluster.connect()) for _ in range(count)]
        for connection in connections:
            for statement in ("SELECT infer_count_tokens('', 'model')", *statements):
                connection.execute(statement)
        yield connections


def raw_prompts(cluster: Cluster, count: int, length: int) -> list[str]:
    """Different stretches of text, each of that many tokens."""
    query = """
        SELECT infer_detokenize(tokens[first : first + %(length)s - 1])
        FROM infer_tokenize(%(text)s) AS tokens,
             generate_series(1, %(count)s::int * %(length)s, %(length)s::int) AS first"""
    arguments = {"text": data.long_text(), "count": count, "length": length}
    return [prompt for (prompt,) in cluster.connection.execute(query, arguments)]


def prefill(cluster: Cluster) -> Figures:
    query = """
        SELECT prompt_tokens - cached_tokens
        FROM infer_complete(%s::text, max_tokens => 1, options => '{"raw": true}')"""
    restart_engine(cluster)
    (prompt,) = raw_prompts(cluster, 1, PREFILL_TOKENS)
    with connect(cluster, 1, "SET infer.prefix_cache = off") as (connection,):
        start = time.perf_counter()
        (tokens,) = one_row(connection, query, prompt)
        return {"rate": tokens / (time.perf_counter() - start)}


def decode(cluster: Cluster, jobs: int, tokens: int) -> Figures:
    restart_engine(cluster)
    prompts = raw_prompts(cluster, jobs, DECODE_PROMPT_TOKENS)
    settings = ["SET infer.prefix_cache = off", "SET infer.speculation = off"]
    with connect(cluster, jobs, *settings) as connections:
        calls = stream(connections, prompts, None, tokens, raw=True, ignore_eos=True)
    return {"rate": decode_rate([call for (call,) in calls])}


def token_counts(connection: Connection) -> tuple[int, ...]:
    query = (
        "SELECT prompt_tokens, cached_tokens, output_tokens FROM infer_stats WHERE model = 'model'"
    )
    return one_row(connection, query)


def timed_query(
    cluster: Cluster,
    expression: str,
    arguments: Mapping[str, object],
    bodies: list[str],
    *settings: str,
) -> tuple[list[Any], Figures]:
    """One plain query over a table of bodies, with nothing cached when it starts."""
    restart_engine(cluster)
    with connect(cluster, 1, *settings) as (connection,):
        connection.execute("CREATE TEMPORARY TABLE input (id serial, body text)")
        connection.execute("INSERT INTO input (body) SELECT unnest(%s::text[])", (bodies,))
        before = token_counts(connection)
        start = time.perf_counter()
        rows = connection.execute(f"SELECT id, {expression} FROM input", arguments).fetchall()
        seconds = time.perf_counter() - start
        used = [now - then for now, then in zip(token_counts(connection), before, strict=True)]
    # A short row may have been stored in an earlier page.
    return [answer for _, answer in sorted(rows)], throughput(len(rows), seconds, *used)


def generation(task: Task) -> tuple[str, dict[str, object]]:
    """The task's expression, and its arguments."""
    expression = """infer_generate(body, system_prompt => %(system_prompt)s,
                                   max_tokens => %(max_tokens)s, options => %(options)s::jsonb)"""
    return expression, {
        "system_prompt": task.system_prompt,
        "max_tokens": task.max_tokens,
        "options": json.dumps({"ignore_eos": task.ignore_eos}),
    }


def select(cluster: Cluster, task: Task, rows: int) -> Figures:
    return timed_query(cluster, *generation(task), task.first(rows))[1]


def serve(cluster: Cluster, task: Task, connections: list[Connection], rows: int) -> Figures:
    """As on the peer, the system prompt has been seen once before the clock starts."""
    stream([cluster.connection], [task.warm_up_row], task.system_prompt, 1)
    prompts = task.first(rows)
    return load_figures(
        stream(
            connections, prompts, task.system_prompt, task.max_tokens, ignore_eos=task.ignore_eos
        )
    )


def load(cluster: Cluster, task: Task, clients: int, rows: int) -> Figures:
    restart_engine(cluster)
    with connect(cluster, clients) as connections:
        return serve(cluster, task, connections, rows)


def engine_bench(setup: Setup, *options: str) -> list[str]:
    command = [os.environ["INFER_ENGINE"], "bench", str(setup.file), *options]
    command += ["--threads", str(setup.threads)]
    if setup.isa != "native":
        command += ["--max-isa", setup.isa]
    return subprocess.check_output(command, text=True).splitlines()


def engine_alone(cluster: Cluster, setup: Setup, task: Task, rows: int) -> Figures:
    """The jobs of select(), as many at a time, without PostgreSQL."""
    (in_flight,) = one_row(cluster.connection, "SHOW infer.max_in_flight")
    shared = {
        "system_prompt": task.system_prompt,
        "max_tokens": task.max_tokens,
        "ignore_eos": task.ignore_eos,
    }
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as jobs:
        jobs.writelines(json.dumps({"prompt": row, **shared}) + "\n" for row in task.first(rows))
        jobs.flush()
        lines = engine_bench(setup, "--concurrency", in_flight, "--jobs", jobs.name)
    return {"rate": json.loads(lines[-1])["jobs_per_second"], "rows": rows}
