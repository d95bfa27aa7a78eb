"""How near the engine's phases come to what the machine can read and multiply."""

import json

import ours
from results import Figures
from workloads import Setup

LONG_CONTEXTS = (4096, 8000)
# The options that keep all but one of infer-engine bench's tests short.
BRIEF = {"--prefill": 1, "--context": 16, "--concurrency": 1, "--steps": 16}
TESTS = {
    "prefill": ("prefill", {"--prefill": 512, "--steps": 1}),
    "decode 1": ("decode_one", {}),
    "decode 32": ("decode_batch", {"--concurrency": 32, "--steps": 8}),
}
LONG_TESTS = {f"decode 1 at {n}": ("decode_one", {"--context": n}) for n in LONG_CONTEXTS}


def measure(setup: Setup, test: str, options: dict[str, int]) -> Figures:
    words = [str(word) for option in (BRIEF | options).items() for word in option]
    lines = [json.loads(line) for line in ours.engine_bench(setup, *words)]
    phases = next(line for line in lines if line.get("test") == test)
    times = {f"time_{name}": cost["time"] for name, cost in phases.items() if type(cost) is dict}
    del times["time_whole"]
    return {
        "rate": lines[-1][test],
        "gigabytes_a_second": phases["gigabytes_a_second"],
        "gigaproducts_a_second": phases["gigaproducts_a_second"],
        "weights_of_bandwidth": phases["whole"]["bandwidth"],
        "products_of_int8": phases["products"].get("int8", 0),
        "attention_of_bandwidth": phases["attention"]["bandwidth"],
        **times,
    }
