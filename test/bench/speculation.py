"""The same query with speculation off and on, each time on an engine that has learned nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import ours
import typed
import workloads
from cluster import Cluster, one_row
from results import Figures

TASKS = ["rewrite", "reply", "extract"]


def counters(cluster: Cluster) -> tuple[int, ...]:
    query = "SELECT steps, draft_tokens, accepted_tokens FROM infer_stats WHERE model = 'model'"
    return one_row(cluster.connection, query)


def query_of(cluster: Cluster, task: str, rows: int) -> tuple[str, dict[str, object], list[str]]:
    if task == "extract":
        exam = typed.extract()
        cluster.connection.execute(typed.VENUE_TYPE)
        return exam.expression, exam.arguments, [row["body"] for row in exam.rows[:rows]]
    generation = workloads.rewrite() if task == "rewrite" else workloads.reply()
    return *ours.generation(generation), generation.first(rows)


@dataclass
class Comparison:
    cluster: Cluster
    task: str
    rows: int
    in_flight: int
    answers: list[object] = field(default_factory=list)

    def run(self, speculation: str) -> Figures:
        settings = [
            f"SET infer.speculation = {speculation}",
            f"SET infer.max_in_flight = {self.in_flight}",
        ]
        before = counters(self.cluster)
        query = query_of(self.cluster, self.task, self.rows)
        answers, figures = ours.timed_query(self.cluster, *query, *settings)
        used = (now - then for now, then in zip(counters(self.cluster), before, strict=True))
        if self.answers and answers != self.answers:
            raise SystemExit(f"error: the answers of {self.task} changed between runs")
        self.answers = answers
        return figures | dict(zip(("steps", "draft_tokens", "accepted_tokens"), used, strict=True))


@contextmanager
def draft_model(cluster: Cluster, file: Path) -> Iterator[None]:
    cluster.add_model("draft", file)
    cluster.connection.execute("""SELECT infer_alter_model('model', '{"draft_model": "draft"}')""")
    yield
    cluster.connection.execute("SELECT infer_drop_model('draft')")
