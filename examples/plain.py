"""Calls a model from psycopg 3: one answer, a batch of labels, and JSON.

usage: python3 plain.py CONNINFO MESSAGE...
"""

import json
import sys

import psycopg
from psycopg.types.json import Json, Jsonb

LABELS = ["billing", "delivery", "login"]
SCHEMA = {
    "type": "object",
    "properties": {"urgent": {"type": "boolean"}},
    "required": ["urgent"],
}

conninfo, *messages = sys.argv[1:]

# Without prepared statements, this works through any pooler.
with psycopg.connect(conninfo, autocommit=True, prepare_threshold=None) as connection:
    for (reply,) in connection.execute(
        "SELECT infer_generate(%s, max_tokens => %s)", [messages[0], 12]
    ):
        print(reply)

    # One statement is one batch. A statement for each message would run them one at a time.
    for message, label in connection.execute(
        "SELECT m, infer_classify(m, %s) FROM unnest(%s::text[]) AS m", [LABELS, messages]
    ):
        print(f"{label}: {message}")

    # Json keeps the order of a schema's keys, and Jsonb does not. The answer arrives as a dict.
    for (facts,) in connection.execute(
        "SELECT infer_extract(%s, %s, options => %s)",
        [messages[0], Json(SCHEMA), Jsonb({"on_overflow": "truncate"})],
    ):
        print(json.dumps(facts))
