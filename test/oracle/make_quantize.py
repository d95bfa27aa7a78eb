"""Writes test/fixtures/quantize.json: awkward blocks of weights, and the gguf package's bytes."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy

FIXTURE = Path("test/fixtures/quantize.json")
BLOCK = 32


def blocks() -> dict[str, Any]:
    random = numpy.random.default_rng(1)
    halves = (numpy.arange(BLOCK - 1) - 15.5).astype(numpy.float32)
    return {
        "zeros": numpy.zeros(BLOCK),
        "negative zeros": -numpy.zeros(BLOCK),
        "ties in q8_0": [127, *halves],
        "just short of ties": [127, *numpy.nextafter(halves, numpy.float32(0))],
        "ties in q4_0": [-8, *halves.clip(-7.5, 7.5)],
        "equal extremes, positive first": [0.1, 3, -3, *halves[2:] / 10],
        "equal extremes, negative first": [0.1, -3, 3, *halves[2:] / 10],
        "subnormal halves": random.normal(size=BLOCK) * 1e-5,
        "scales that round to zero": random.normal(size=BLOCK) * 1e-9,
        "large": random.uniform(-65000, 65000, BLOCK),
        "one outlier": [*random.normal(size=BLOCK - 1), 400],
        "typical": random.normal(size=4 * BLOCK) * 0.02,
    }


def describe(name: str, values: Any) -> dict[str, str]:
    weights = numpy.array(values, dtype=numpy.float32)
    case = {"name": name}
    for kind in ("F32", "F16", "Q8_0", "Q4_0"):
        case[kind.lower()] = gguf.quantize(weights, gguf.GGMLQuantizationType[kind]).tobytes().hex()
    return case


def main() -> None:
    cases = [describe(name, values) for name, values in blocks().items()]
    FIXTURE.write_text(json.dumps({"cases": cases}, indent=1) + "\n")


if __name__ == "__main__":
    main()
