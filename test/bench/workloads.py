"""What both sides are asked to do, and the figures that come from watching them do it."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import data
from results import Figures

REWRITE_PROMPT = "Repeat the text with its spacing and punctuation corrected. Change nothing else."
PREFILL_TOKENS = 512
DECODE_PROMPT_TOKENS = 16


@dataclass(frozen=True)
class Setup:
    """What must be equal on both sides."""

    file: Path
    isa: str
    threads: int


@dataclass(frozen=True)
class Task:
    """One instruction over the rows of a table."""

    name: str
    system_prompt: str
    rows: list[str]
    max_tokens: int
    ignore_eos: bool
    peer_options: dict[str, object] = field(default_factory=dict)

    def first(self, count: int) -> list[str]:
        """The last row is kept back for warming up, so no cache has seen a timed one."""
        if count >= len(self.rows):
            raise SystemExit(f"error: {self.name} has only {len(self.rows) - 1} rows")
        return self.rows[:count]

    @property
    def warm_up_row(self) -> str:
        return self.rows[-1]


def reply() -> Task:
    system_prompt = data.data_file("reply-system-prompt.txt").read_text(encoding="utf-8").strip()
    return Task("reply", system_prompt, data.bodies("messages.csv"), 64, ignore_eos=True)


def rewrite() -> Task:
    return Task("rewrite", REWRITE_PROMPT, data.bodies("articles.csv"), 256, ignore_eos=False)


@dataclass
class Call:
    """A streamed answer, as its client saw it."""

    sent: float
    arrivals: list[float] = field(default_factory=list)
    text: str = ""
    prompt_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0


def throughput(rows: int, seconds: float, prompt: int, cached: int, output: int) -> Figures:
    return {
        "rate": rows / seconds,
        "rows": rows,
        "output_tokens_per_s": output / seconds,
        "cached_share": cached / prompt,
    }


def percentiles(name: str, seconds: list[float]) -> Figures:
    ordered = sorted(seconds)
    return {f"{name}_p{p}_ms": 1000 * ordered[len(ordered) * p // 100] for p in (50, 99)}


def total_throughput(calls: list[Call]) -> Figures:
    return throughput(
        len(calls),
        max(call.arrivals[-1] for call in calls) - min(call.sent for call in calls),
        sum(call.prompt_tokens for call in calls),
        sum(call.cached_tokens for call in calls),
        sum(call.output_tokens for call in calls),
    )


def load_figures(connections: list[list[Call]]) -> Figures:
    """Each connection made its calls one at a time."""
    calls = [call for connection in connections for call in connection]
    rates = [total_throughput(connection)["output_tokens_per_s"] for connection in connections]
    gaps = [later - earlier for call in calls for earlier, later in pairwise(call.arrivals)]
    return {
        **total_throughput(calls),
        **percentiles("first_token", [call.arrivals[0] - call.sent for call in calls]),
        **percentiles("between_tokens", gaps),
        "slowest_over_fastest": min(rates) / max(rates),
    }


def decode_rate(calls: list[Call]) -> float:
    """Tokens a second from when the last call began to answer until the first one ended.

    No prompt is being read in that time, and every call is decoding.  Its ends fall among the
    pieces of a step, so each call is timed between pieces of its own.
    """
    start = max(call.arrivals[0] for call in calls)
    end = min(call.arrivals[-1] for call in calls)
    rate = 0.0
    for call in calls:
        inside = [arrival for arrival in call.arrivals if start <= arrival <= end]
        if len(inside) < 2:
            raise SystemExit("error: the jobs never all decoded at once; raise --decode-tokens")
        # A piece may hold more than one token.
        tokens_per_piece = call.output_tokens / len(call.arrivals)
        rate += (len(inside) - 1) * tokens_per_piece / (inside[-1] - inside[0])
    return rate
