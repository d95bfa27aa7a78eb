"""Writes test/fixtures/sampling.json: logits, options, and the odds that transformers gives."""

import json
from pathlib import Path

import torch
from transformers.generation import logits_process as processors

FIXTURE = Path("test/fixtures/sampling.json")
VOCABULARY = 70
CASES: list[dict[str, float]] = [
    {"temperature": 1},
    {"temperature": 0.3},
    {"temperature": 4},
    {"temperature": 1.5, "top_k": 5},
    {"temperature": 4, "top_k": 60},
    {"temperature": 4, "top_k": 1000},
    {"temperature": 1, "top_p": 0.8},
    {"temperature": 3, "top_p": 0.97},
    {"temperature": 2, "top_p": 0},
    {"temperature": 2, "min_p": 0.2},
    {"temperature": 2, "top_k": 20, "top_p": 0.7},
    {"temperature": 2, "top_k": 30, "top_p": 0.95, "min_p": 0.15, "repeat_penalty": 1.7},
]


def probabilities(logits: torch.Tensor, seen: torch.Tensor, case: dict[str, float]) -> list[float]:
    chain = [
        processors.RepetitionPenaltyLogitsProcessor(float(case.get("repeat_penalty", 1))),
        processors.TemperatureLogitsWarper(float(case["temperature"])),
        processors.TopKLogitsWarper(int(case.get("top_k", VOCABULARY))),
        processors.TopPLogitsWarper(case.get("top_p", 1)),
        processors.MinPLogitsWarper(case.get("min_p", 0)),
    ]
    for processor in chain:
        logits = processor(seen, logits)
    return [float(f"{p:.5g}") for p in logits.softmax(-1)[0].tolist()]


def main() -> None:
    torch.manual_seed(1)
    logits = (torch.randn(1, VOCABULARY) * 3).round(decimals=3)
    seen = logits.argsort(descending=True)[:, [0, 2, 40, 60]]
    cases = [case | {"probabilities": probabilities(logits, seen, case)} for case in CASES]
    rounded = [round(logit, 3) for logit in logits[0].tolist()]
    FIXTURE.write_text(
        f'{{"logits": {json.dumps(rounded)},\n"seen": {json.dumps(seen[0].tolist())},\n"cases": [\n'
        + ",\n".join(map(json.dumps, cases))
        + "\n]}\n"
    )


if __name__ == "__main__":
    main()
