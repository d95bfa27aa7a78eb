"""The workloads whose answers can be right or wrong, graded by the public tables' own labels.

They run on the first rows of each table.  Examples come from its last rows.
"""

import json
import re
import statistics
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import data
import ours
import peer
from cluster import Cluster
from results import Figures
from workloads import Setup, Task, total_throughput

Row = dict[str, str]

EXAMPLES = 8
MAX_TOKENS = 160
CONDITION = "The venue is by the river"
KINDS = ["pub", "restaurant", "coffee shop"]
AREAS = ["riverside", "city centre"]
VENUE_TYPE = """
    DROP TYPE IF EXISTS venue, venue_kind, venue_area;
    CREATE TYPE venue_kind AS ENUM ('pub', 'restaurant', 'coffee shop');
    CREATE TYPE venue_area AS ENUM ('riverside', 'city centre');
    CREATE TYPE venue AS (name text, kind venue_kind, food text, area venue_area,
                          family_friendly boolean, near text)"""
VENUE_FIELDS = {
    "name": {"type": ["string", "null"]},
    "kind": {"enum": [*KINDS, None]},
    "food": {"type": ["string", "null"]},
    "area": {"enum": [*AREAS, None]},
    "family_friendly": {"type": ["boolean", "null"]},
    "near": {"type": ["string", "null"]},
}


@dataclass(frozen=True)
class Exam:
    name: str
    rows: list[Row]
    expression: str  # over a column "body"
    arguments: dict[str, object]
    grade: Callable[[Any, Row], Figures]  # figures for one answer, which are averaged
    peer_task: Task | None = None


def grades(exam: Exam, answers: list[Any]) -> Figures:
    each = [exam.grade(answer, row) for answer, row in zip(answers, exam.rows, strict=False)]
    return {name: 100 * statistics.fmean(one[name] for one in each) for name in each[0]}


def run_ours(cluster: Cluster, exam: Exam, rows: int) -> Figures:
    cluster.connection.execute(VENUE_TYPE)
    bodies = [row["body"] for row in exam.rows[:rows]]
    answers, figures = ours.timed_query(cluster, exam.expression, exam.arguments, bodies)
    return figures | grades(exam, answers)


def run_peer(setup: Setup, exam: Exam, task: Task, slots: int, rows: int) -> Figures:
    calls = peer.answer_rows(setup, task, slots, rows)
    return {**total_throughput(calls), **grades(exam, [c.text for c in calls]), "slots": slots}


def classify() -> Exam:
    rows = data.table("messages.csv")
    labels = sorted({row["intent"] for row in rows})
    task = Task(
        "classify",
        "Classify the text. The labels are:\n" + "\n".join(labels),
        [row["body"] for row in rows],
        MAX_TOKENS,
        ignore_eos=False,
        peer_options={"grammar": "root ::= " + " | ".join(map(json.dumps, labels))},
    )
    return Exam(
        "classify",
        rows,
        "infer_classify(body, %(labels)s::text[])",
        {"labels": labels},
        lambda answer, row: {"percent_right": answer == row["intent"]},
        task,
    )


def nearest() -> list[Exam]:
    """For an embedding model: every row from the labels alone, and half taught by the other."""
    exam = classify()
    half = len(exam.rows) // 2
    examples = [{"input": row["body"], "output": row["intent"]} for row in exam.rows[half:]]
    expression = """
        infer_classify(body, %(labels)s::text[], model => 'model',
                       examples => %(examples)s::jsonb)"""
    cases = [
        ("nearest", exam.rows, None),
        ("nearest, taught", exam.rows[:half], json.dumps(examples)),
    ]
    return [
        Exam(name, rows, expression, exam.arguments | {"examples": given}, exam.grade)
        for name, rows, given in cases
    ]


def comparable(value: object) -> str:
    """Case, a leading "the" and a trailing "food" or "cuisine" do not count."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return re.sub(r"^the | (food|cuisine)$", "", str(value or "").strip().lower())


def grade_venue(answer: str | None, row: Row) -> Figures:
    """An answer that failed or was cut short has no field right."""
    right = 0
    with suppress(TypeError, KeyError, ValueError):
        venue = json.loads(answer or "")
        right = sum(comparable(venue[name]) == comparable(row[name]) for name in VENUE_FIELDS)
    return {"percent_right": right / len(VENUE_FIELDS)}


def extraction(name: str, rows: list[Row], task: Task | None, **arguments: str | None) -> Exam:
    expression = f"""
        to_json(infer_extract(body, NULL::venue, max_tokens => {MAX_TOKENS}, on_error => 'null',
                              examples => %(examples)s::jsonb,
                              options => %(options)s::jsonb))::text"""
    return Exam(name, rows, expression, dict(arguments), grade_venue, task)


def extract() -> Exam:
    rows = data.table("venues.csv")
    schema = {
        "type": "object",
        "properties": VENUE_FIELDS,
        "required": list(VENUE_FIELDS),
        "additionalProperties": False,
    }
    task = Task(
        "extract",
        "Extract the facts that the text states as JSON.",
        [row["body"] for row in rows],
        MAX_TOKENS,
        ignore_eos=False,
        peer_options={"json_schema": schema},
    )
    return extraction("extract", rows, task, examples=None, options=None)


def example(row: Row) -> dict[str, object]:
    output: dict[str, object] = {name: row[name] or None for name in VENUE_FIELDS}
    output["family_friendly"] = {"yes": True, "no": False}.get(row["family_friendly"])
    return {"input": row["body"], "output": output}


def extract_with_examples() -> Exam:
    rows = data.table("venues.csv")
    examples = json.dumps([example(row) for row in rows[-EXAMPLES:]])
    return extraction(
        "taught", rows[:-EXAMPLES], None, examples=examples, options='{"verbatim": true}'
    )


def condition() -> Exam:
    """Rows for which it holds and rows for which it does not take turns."""
    venues = data.table("venues.csv")
    by_area = [[row for row in venues if row["area"] == area] for area in AREAS]
    return Exam(
        "condition",
        list(chain.from_iterable(zip(*by_area, strict=False))),
        "infer_if(%(condition)s, body)",
        {"condition": CONDITION},
        lambda answer, row: {
            "percent_right": answer == (row["area"] == "riverside"),
            "percent_true": answer,
        },
    )
