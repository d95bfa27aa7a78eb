"""The texts that the oracles and the benchmarks run on."""

import csv
import json
import os
import sys
from pathlib import Path


def data_file(name: str) -> Path:
    """A file of the public data, which is not part of the project."""
    path = Path(os.environ["DATA_DIR"]) / name
    if not path.exists():
        sys.exit(f'error: "{path}" is missing; docs/development.md says what DATA_DIR must hold')
    return path


def table(name: str) -> list[dict[str, str]]:
    with data_file(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def bodies(name: str) -> list[str]:
    return [row["body"] for row in table(name)]


def long_text() -> str:
    """Over 4,000 tokens of our own, for what needs no particular data."""
    fixture = json.loads(Path("test/fixtures/logprobs.json").read_text(encoding="utf-8"))
    return next(str(case["text"]) for case in fixture["cases"] if case["name"] == "long")
