"""What the server holds while it is idle, to be compared before and after."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from server import Server
from session import Session

KB = 1024
PATIENCE_SECONDS = 30
# A channel is smaller than this, and PostgreSQL's own segments that come and go are larger.
CHANNEL_BYTES = 128 * KB
# Up to three more lanes than at the start, each with a tokenizer and its caches.
ENGINE_SLACK_KB = 32 * KB
TOUCH_BOTH = "SELECT infer_count_tokens('a', 'small'), infer_count_tokens('a', 'embedder')"


@dataclass
class Gauge:
    value: int
    slack: int = 0  # for what an allocator keeps, or a buffer that is touched only at need


def settle(condition: Callable[[], bool]) -> None:
    deadline = time.time() + PATIENCE_SECONDS
    while not condition() and time.time() < deadline:
        time.sleep(0.1)


def private_kb(process: psutil.Process) -> int:
    memory = process.memory_info()
    return (memory.rss - memory.shared) // KB


def engine_memory(server: Server) -> dict[int, int]:
    """Private kB by PID.  It asks the server nothing, so it cannot hang."""
    memory = {}
    for process in server.postmaster.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.name() == "infer-engine":
                memory[process.pid] = private_kb(process)
    return memory


def descriptors(pid: int) -> int:
    """Leaves out the files of tables and the WAL, which a server process keeps open as it likes."""
    count = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            count += "data" not in link.readlink().parts
    return count


def channels(process: psutil.Process) -> int:
    maps = process.memory_maps(grouped=True)
    return sum("/PostgreSQL." in map.path and map.size < CHANNEL_BYTES for map in maps)


def read_background(server: Server) -> dict[str, Gauge]:
    gauges = {}
    for name in "worker", "job launcher":
        process = server.process(server.admin, f"infer {name}")
        assert process is not None
        gauges[f"{name}: private kB"] = Gauge(private_kb(process), 1024)
        gauges[f"{name}: descriptors"] = Gauge(descriptors(process.pid))
        gauges[f"{name}: channels"] = Gauge(channels(process))
    return gauges


def read_engines(server: Server) -> dict[str, Gauge]:
    gauges = {}
    query = """SELECT name, engine_pid, kv_pages_active + kv_pages_cached, kv_bytes
               FROM infer_models JOIN infer_stats ON model = name
               WHERE name IN ('small', 'embedder') ORDER BY name"""
    settle(lambda: not any(pages or held for _, _, pages, held in server.admin.run(query)))
    for name, pid, pages, held in server.admin.run(query):
        gauges[f"{name}: KV pages"] = Gauge(pages)
        gauges[f"{name}: KV kB"] = Gauge(held // KB)
        gauges[f"{name}: private kB"] = Gauge(private_kb(psutil.Process(pid)), ENGINE_SLACK_KB)
        gauges[f"{name}: descriptors"] = Gauge(descriptors(pid))
    return gauges


def read_backends(lasting: list[Session]) -> dict[str, Gauge]:
    query = """SELECT sum(used_bytes)::int FROM pg_backend_memory_contexts
               WHERE name ~ '^infer' OR name = 'TopMemoryContext'"""
    return {
        "backends: most kB in use": Gauge(max(s.value(query) for s in lasting) // KB, 128),
        "backends: descriptors": Gauge(sum(descriptors(s.pid) for s in lasting)),
        "backends: children": Gauge(sum(len(psutil.Process(s.pid).children()) for s in lasting)),
    }


def leave_two_engines(server: Server) -> None:
    def touch_both() -> bool:
        server.admin.run(TOUCH_BOTH)
        return len(server.engines(server.admin)) == 2

    server.change_setting(server.admin, "infer.idle_unload", "2s")
    settle(touch_both)
    server.change_setting(server.admin, "infer.idle_unload", "15min")


def read_gauges(
    server: Server, sessions: list[Session], lasting: list[Session]
) -> dict[str, Gauge]:
    admin = server.admin
    # Each is connected again if need be, and then has a channel.
    for session in sessions:
        session.attempt("wake", lambda session: None)
        session.run(TOUCH_BOTH)
    leave_two_engines(server)
    settle(lambda: server.process(admin, "infer job runner") is None)
    return {
        "requests in flight": Gauge(admin.value("SELECT count(*) FROM infer_activity")),
        **read_engines(server),
        **read_background(server),
        **read_backends(lasting),
    }
