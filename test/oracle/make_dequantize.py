"""Writes test/fixtures/dequantize.json: random blocks of each type, and gguf's floats for them."""

import json
from pathlib import Path

import gguf
import numpy

FIXTURE = Path("test/fixtures/dequantize.json")
QUANTIZED = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0"]
QUANTIZED += ["Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS"]
BLOCKS = {"F16": 32, "BF16": 32} | dict.fromkeys(QUANTIZED, 2)


def describe(name: str, blocks: int) -> dict[str, object]:
    kind = gguf.GGMLQuantizationType[name]
    random = numpy.random.default_rng(1)
    while True:
        stored = random.integers(256, size=blocks * gguf.GGML_QUANT_SIZES[kind][1], dtype="uint8")
        with numpy.errstate(invalid="ignore"):
            floats = gguf.dequantize(stored, kind)
        if numpy.isfinite(floats).all():
            return {"type": int(kind), "stored": stored.tolist(), "floats": floats.tolist()}


def main() -> None:
    lines = [json.dumps(describe(name, blocks)) for name, blocks in BLOCKS.items()]
    FIXTURE.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
