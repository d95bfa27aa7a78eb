"""Background jobs: their speed beside a plain query, and what they cost a table's other users."""

import re
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from psycopg import sql

import ours
import pgbench
import workloads
from cluster import Cluster, Connection, one_row
from results import Figures

ROWS = 160
ANSWER_TOKENS = 8
STARTS = 3
INSERT_SECONDS = 2
BACKFILL_ROWS = 1_000_000
DEAD_ROWS = 1000
PATIENCE_SECONDS = 120

RUNNERS = "pg_stat_activity WHERE backend_type = 'infer job runner'"


def expression() -> str:
    """The reply workload with short answers, in which a job's own work counts for more."""
    call = """infer_generate(body, system_prompt => {}, max_tokens => {},
                             options => '{{"ignore_eos": true}}')"""
    return sql.SQL(call).format(workloads.reply().system_prompt, ANSWER_TOKENS).as_string()


@contextmanager
def table(cluster: Cluster, bodies: list[str]) -> Iterator[Connection]:
    """The table "tickets", beside an engine that has nothing cached."""
    ours.restart_engine(cluster)
    with ours.connect(cluster, 1) as (connection,):
        connection.execute(
            "CREATE TABLE tickets (id serial PRIMARY KEY, body text, seen boolean, reply text)"
        )
        connection.execute("INSERT INTO tickets (body) SELECT unnest(%s::text[])", (bodies,))
        yield connection
        connection.execute("SELECT infer_drop_job('replies', if_exists => true)")
        connection.execute("DROP TABLE tickets")
        connection.execute("VACUUM infer_job_queue")


def create_job(connection: Connection, mode: str = "continuous") -> None:
    query = "SELECT infer_create_job('replies', 'tickets', 'reply', %s, mode => %s)"
    connection.execute(query, (expression(), mode))


def wait_until(connection: Connection, condition: str, poll_seconds: float = 0.02) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not one_row(connection, f"SELECT {condition}")[0]:
        if time.monotonic() > deadline:
            raise SystemExit(f"error: gave up waiting until {condition}")
        time.sleep(poll_seconds)


def timed(cluster: Cluster, work: Callable[[Connection], int]) -> Figures:
    """The work returns its rows.  The engine's counts show waste that a noisy clock would hide."""
    counts = "SELECT steps, prompt_tokens - cached_tokens + output_tokens FROM infer_stats"
    with table(cluster, workloads.reply().first(ROWS)) as connection:
        before = one_row(connection, counts)
        start = time.perf_counter()
        rate = work(connection) / (time.perf_counter() - start)
        after = one_row(connection, counts)
    return {"rate": rate, "steps": after[0] - before[0], "tokens_run": after[1] - before[1]}


def select(connection: Connection) -> int:
    return len(connection.execute(f"SELECT {expression()} FROM tickets").fetchall())


def fill(connection: Connection) -> int:
    create_job(connection)
    connection.execute("CALL infer_run_job('replies')")
    return int(one_row(connection, "SELECT count(reply) FROM tickets")[0])


def start_up(cluster: Cluster) -> Figures:
    """One row at a time, each of which has to start a runner.  "start" ends in the engine."""
    starts, ends = [], []
    with table(cluster, []) as connection:
        create_job(connection)
        for body in workloads.reply().first(STARTS):
            wait_until(connection, f"NOT EXISTS (SELECT FROM {RUNNERS})")
            sent = time.perf_counter()
            connection.execute("INSERT INTO tickets (body) VALUES (%s)", (body,))
            wait_until(connection, "EXISTS (TABLE infer_activity)", poll_seconds=0.002)
            starts.append(1000 * (time.perf_counter() - sent))
            wait_until(connection, "count(reply) = count(*) FROM tickets")
            ends.append(time.perf_counter() - sent)
    return {
        "rate": 1 / statistics.median(ends),
        "start_p50_ms": statistics.median(starts),
        "start_max_ms": max(starts),
    }


def insert(cluster: Cluster, mode: str | None) -> Figures:
    """One pgbench client with durable commits.  A continuous job keeps the engine busy too."""
    script = "INSERT INTO tickets (body) VALUES ('Where is my order ' || random() || '?')"
    with table(cluster, []) as connection:
        if mode is not None:
            create_job(connection, mode)
        return {"rate": pgbench.Run(connection, INSERT_SECONDS, "--file=-", script=script).tps()}


def longest_write(cluster: Cluster, stop: Event) -> float:
    longest = 0.0
    with cluster.connect() as connection:
        while not stop.wait(0.005):
            start = time.perf_counter()
            connection.execute("UPDATE tickets SET seen = true WHERE id = %s", (BACKFILL_ROWS,))
            longest = max(longest, time.perf_counter() - start)
    return longest


def rows_kept_from_vacuum(connection: Connection) -> int:
    """Of those deleted a second before, in the same database."""
    notices: list[str] = []
    connection.add_notice_handler(lambda notice: notices.append(notice.message_primary or ""))
    connection.execute(f"CREATE TABLE litter AS SELECT generate_series(1, {DEAD_ROWS})")
    connection.execute("DELETE FROM litter")
    time.sleep(1)
    connection.execute("VACUUM VERBOSE litter")
    connection.execute("DROP TABLE litter")
    return int(re.findall(r"(\d+) are dead but not yet removable", "\n".join(notices))[0])


def backfill(cluster: Cluster) -> Figures:
    """Rows queued a second, while one client writes and another vacuums."""
    stop = Event()
    with table(cluster, []) as connection, ThreadPoolExecutor() as pool:
        connection.execute(
            "INSERT INTO tickets (body) SELECT 'Where is my order ' || n || '?'"
            f" FROM generate_series(1, {BACKFILL_ROWS}) AS n"
        )
        # Or the writer's commits would queue behind this load on its way to the disk.
        connection.execute("CHECKPOINT")
        writer = pool.submit(longest_write, cluster, stop)
        try:
            start = time.perf_counter()
            create_job(connection)
            created = time.perf_counter() - start
            kept = rows_kept_from_vacuum(connection)
            wait_until(connection, "backfill_left = 0 FROM infer_job_catalog")
            seconds = time.perf_counter() - start
        finally:
            stop.set()
        return {
            "rate": BACKFILL_ROWS / seconds,
            "create_ms": 1000 * created,
            "longest_write_ms": 1000 * writer.result(),
            "rows_kept_from_vacuum": kept,
        }
