"""The results file, and the table of its medians."""

import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

# The figures of one run.  "rate" is the one that the sides are compared by.
Figures = dict[str, float]

OURS = "infer"
PEER = "llama.cpp"
ENGINE = "infer-engine"
NO_JOB = "no-job"
NO_SPECULATION = "no-speculation"


@dataclass
class Result:
    workload: str
    unit: str
    file: str
    isa: str
    threads: int
    machine: str
    peer_features: str
    date: str
    runs: dict[str, list[Figures]]  # for each side, one for each round

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.file, self.isa, self.workload, self.threads

    def median(self, side: str, figure: str = "rate") -> float:
        return statistics.median(run[figure] for run in self.runs[side])

    def ratio(self, side: str) -> float:
        return self.median(OURS) / self.median(side)


def read(path: Path) -> list[Result]:
    return [Result(**fields) for fields in json.loads(path.read_text())]


def save(path: Path, result: Result) -> None:
    """Replaces an earlier result of the same measurement, so that a file can be filled in parts."""
    results = {old.key: old for old in read(path)} if path.exists() else {}
    results[result.key] = result
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([asdict(each) for each in results.values()], indent=1) + "\n")


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(rows: list[list[str]]) -> None:
    """In Markdown, with the first row as its header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def print_ratios(results: list[Result]) -> None:
    rows = [["file", "ISA", "workload", "unit", OURS, "other", "its rate", "ratio"]]
    for result in results:
        for side in result.runs:
            if side != OURS and OURS in result.runs:
                rates = [number(result.median(OURS)), side, number(result.median(side))]
                where = [result.file, result.isa, result.workload, result.unit]
                rows.append([*where, *rates, f"{result.ratio(side):.2f}x"])
    if len(rows) > 1:
        print_table(rows)


def print_details(results: list[Result]) -> None:
    """A table for each set of figures that the runs have."""
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for result in results:
        for side, runs in result.runs.items():
            figures = tuple(name for name in runs[0] if name != "slots")
            label = f"{side}, {runs[0]['slots']} slots" if "slots" in runs[0] else side
            values = [number(result.median(side, name)) for name in figures]
            row = [result.file, result.isa, result.workload, label, *values]
            tables.setdefault(figures, []).append(row)
    for figures, rows in tables.items():
        print_table([["file", "ISA", "workload", "side", *figures], *rows])
