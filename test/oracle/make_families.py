"""Writes test/fixtures/families.json: what transformers computes for each model of families.py."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from families import CASES, Case, Specimen

VOCABULARY = 259
TOKENS = 150
EVERY = 10  # one position in this many is kept,
OUTPUTS = 8  # and this many of its outputs
LAYER = re.compile(r"\.(\d+)\.")


def token(position: int) -> int:
    return (position * position * 31 + position * 7 + 5) % VOCABULARY


def entry(case: Case, scratch: Path) -> dict[str, Any]:
    specimen = Specimen(case, VOCABULARY, scratch)
    ntokens = case.context_length or TOKENS
    outputs = specimen.outputs([token(position) for position in range(ntokens)])
    layers = {match[1] for tensor in specimen.tensors if (match := LAYER.search(tensor.name))}
    return {
        "files": {name: json.dumps(content) for name, content in specimen.files.items()},
        "layers": len(layers),
        # A "#" stands for each layer's number.
        "tensors": {
            LAYER.sub(".#.", tensor.name): [tensor.step, tensor.offset, *tensor.shape]
            for tensor in specimen.tensors
        },
        "pooling": case.pooling,
        "context_length": case.context_length,
        "tokens": ntokens,
        "outputs": [round(x, 4) for x in outputs[::EVERY, -OUTPUTS:].flatten().tolist()],
    }


def main() -> None:
    lines = []
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            lines.append(
                f'"{name}":' + json.dumps(entry(case, Path(scratch)), separators=(",", ":"))
            )
    Path("test/fixtures/families.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
