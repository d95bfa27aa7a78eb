"""Check the token masks against jsonschema and PostgreSQL, and time them beside llguidance's.

usage: compare_schemas.py [speed] [walks] [random]    by default, all three
"""

import ctypes
import gzip
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import llguidance

import data
from cluster import Cluster, one_row
from random_schemas import random_case
from schema_validator import complaint, read_exactly, validator_of

MODELS = Path(os.environ["INFER_TEST_MODELS"])
WALKS = 5
RANDOM_SCHEMAS = 5000
TIMES = ["mask_us_mean", "mask_us_p99", "compile_ms_mean", "compile_ms_p50", "compile_ms_p99"]
COUNTS = ["schemas", "passed", "refused", "valid_refused", "invalid_accepted"]


def read_cases(name: str) -> list[str]:
    with gzip.open(data.data_file(name), "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file]


def our_command(*options: str) -> list[str]:
    return [os.environ["INFER_ENGINE"], "schemas", str(MODELS / "135m-q8_0.gguf"), "-", *options]


def run_ours(cases: list[str], *options: str) -> list[dict[str, Any]]:
    output = subprocess.check_output(our_command(*options), input="\n".join(cases).encode())
    return [json.loads(line) for line in output.splitlines()]


class Ours:
    """infer-engine schemas, given a case at a time."""

    def __init__(self) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(our_command(), stdin=pipe, stdout=pipe, encoding="utf-8")

    def run(self, line: str) -> None:
        print(line, file=self.process.stdin, flush=True)

    def summary(self) -> Any:
        return json.loads(self.process.communicate()[0])


class Peer:
    """llguidance, measured as MaskBench measures it."""

    def __init__(self) -> None:
        text = (MODELS / "SmolLM2-135M-Instruct" / "tokenizer.json").read_text(encoding="utf-8")
        ender = json.loads(text)["model"]["vocab"]["<|im_end|>"]
        self.tokenizer = llguidance.LLTokenizer(text, eos_token=ender)
        self.mask = (ctypes.c_uint32 * ((self.tokenizer.vocab_size + 31) // 32))()
        self.mask_us: list[float] = []
        self.compile_ms: list[float] = []
        self.counts = dict.fromkeys(COUNTS, 0)

    def fill_mask(self, matcher: Any) -> None:
        matcher.unsafe_compute_mask_ptr(ctypes.addressof(self.mask), ctypes.sizeof(self.mask))

    def compile(self, schema: Any) -> Any:
        grammar = json.dumps({"grammars": [{"json_schema": schema}]})
        start = time.thread_time()
        matcher = llguidance.LLMatcher(self.tokenizer, grammar, log_level=0)
        self.fill_mask(matcher)
        if matcher.is_error():
            return None
        self.compile_ms.append(1e3 * (time.thread_time() - start))
        return matcher

    def accepts(self, matcher: Any, instance: Any) -> bool:
        for token in self.tokenizer.tokenize_str(json.dumps(instance, ensure_ascii=False)):
            start = time.thread_time()
            self.fill_mask(matcher)
            allowed = self.mask[token // 32] >> token % 32 & 1 and matcher.consume_token(token)
            self.mask_us.append(1e6 * (time.thread_time() - start))
            if not allowed:
                return False
        return bool(matcher.is_accepting())

    def run(self, line: str) -> bool:
        """Whether the schema compiles."""
        case = json.loads(line)
        self.counts["schemas"] += 1
        if (matcher := self.compile(case["schema"])) is None:
            self.counts["refused"] += 1
            return False
        wrong = {
            test["valid"]
            for test in case["tests"]
            if self.accepts(matcher.deep_copy(), test["data"]) != test["valid"]
        }
        self.counts["passed"] += not wrong
        self.counts["valid_refused"] += True in wrong
        self.counts["invalid_accepted"] += False in wrong
        return True

    def summary(self) -> dict[str, float]:
        summary: dict[str, float] = {**self.counts}
        for name, times in ("mask_us", self.mask_us), ("compile_ms", self.compile_ms):
            summary[f"{name}_mean"] = statistics.fmean(times)
            summary[f"{name}_p50"] = statistics.median(times)
            summary[f"{name}_p99"] = sorted(times)[len(times) * 99 // 100]
        return summary


def print_row(label: str, summary: dict[str, float]) -> None:
    print(f"{label:36}", *(f"{round(summary[key], 3):>{len(key)}g}" for key in COUNTS + TIMES))


def compare_speed(name: str, cases: list[str], least_passed: int) -> bool:
    """The sides go through the cases together, so that they meet the same load."""
    peer, on_all, on_shared = Peer(), Ours(), Ours()
    for line in cases:
        on_all.run(line)
        if peer.run(line):
            on_shared.run(line)
    theirs, ours, shared = peer.summary(), on_all.summary(), on_shared.summary()
    print(f"{name:36}", *COUNTS, *TIMES)
    print_row("  llguidance", theirs)
    print_row("  ours, on what llguidance compiles", shared)
    print_row("  ours", ours)
    quick = all(max(ours[key], shared[key]) <= theirs[key] for key in TIMES)
    return bool(quick and ours["passed"] >= least_passed and ours["invalid_accepted"] == 0)


def check_walks(name: str, cases: list[str], cluster: Cluster) -> bool:
    """Also shows each invalid instance that was accepted."""
    schemas = {case["name"]: case["schema"] for case in map(read_exactly, cases)}
    *notes, summary = run_ours(cases, "--verbose", "--walks", str(WALKS))
    walks = [note for note in notes if "walk" in note]
    wrong = [f"{note}" for note in notes if "invalid_accepted" in note]
    validators = {key: validator_of(schemas[key]) for key in {walk["name"] for walk in walks}}
    for walk in walks:
        if problem := complaint(validators[walk["name"]], walk["walk"]):
            wrong.append(f"{walk['name']}: {problem!r} in {walk['walk'][:200]}")
    texts = [walk["walk"] for walk in walks]
    query = "SELECT count(text::jsonb) FROM unnest(%s::text[]) AS text"
    (cast,) = one_row(cluster.connection, query, texts)
    print(f"{name}: {len(walks)} walks through {len(validators)} of {summary['schemas']} schemas,")
    print(f"  {len(wrong)} wrong, {cast} cast to jsonb", *wrong[:40], sep="\n  ")
    return not wrong and cast == len(walks) > 0


def main() -> int:
    parts = sys.argv[1:] or ["speed", "walks", "random"]
    files = {"maskbench.jsonl.gz": 2550, "json-schema-suite.jsonl.gz": 250}
    results = []
    if "speed" in parts:
        results += [compare_speed(name, read_cases(name), least) for name, least in files.items()]
    if parts != ["speed"]:
        with Cluster("schemas") as cluster:
            if "walks" in parts:
                results += [check_walks(name, read_cases(name), cluster) for name in files]
            if "random" in parts:
                cases = [json.dumps(random_case(seed, 20)) for seed in range(RANDOM_SCHEMAS)]
                results.append(check_walks("random schemas", cases, cluster))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
