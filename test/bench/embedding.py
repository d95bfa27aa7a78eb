"""Embedding a table: short messages, and long paragraphs."""

import time

import data
import ours
import peer
from cluster import Cluster
from results import Figures
from workloads import Setup, Task

CONTEXT = 512
PEER_SLOT_COUNTS = (4, 32)


def tasks() -> list[Task]:
    return [
        Task(f"embed {name}", "", data.bodies(f"{name}.csv"), 0, ignore_eos=False)
        for name in ("messages", "articles")
    ]


def run_ours(cluster: Cluster, task: Task) -> Figures:
    """The vectors go to the client as text, as the peer's do."""
    _, figures = ours.timed_query(cluster, "infer_embed(body)::text", {}, task.rows[:-1])
    return {"rate": figures["rate"]}


def peer_rate(setup: Setup, task: Task, slots: int) -> float:
    """One request holds the whole table, so the server can fill its batches as it likes."""
    options = ["--embeddings", "--parallel", str(slots), "--ubatch-size", str(CONTEXT)]
    with peer.running(peer.Server(task), setup, slots * CONTEXT, *options) as server:
        server.post("/v1/embeddings", input=task.warm_up_row)
        start = time.perf_counter()
        server.post("/v1/embeddings", input=task.rows[:-1])
        return (len(task.rows) - 1) / (time.perf_counter() - start)


def run_peer(setup: Setup, task: Task) -> Figures:
    rate, slots = max((peer_rate(setup, task, slots), slots) for slots in PEER_SLOT_COUNTS)
    return {"rate": rate, "slots": slots}
