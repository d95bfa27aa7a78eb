"""Draws the README's chart from a results file: our rate as a multiple of llama.cpp's."""

import argparse
import math
import sys
from html import escape
from pathlib import Path

import results
from results import OURS, PEER, Result, number

# The workloads that can be drawn, in order, with a title and a line of explanation.
LABELS = {
    "reply": ("Reply to messages", "one plain SELECT"),
    "extract": ("Extract six fields", "one plain SELECT"),
    "classify": ("Classify, 77 labels", "one plain SELECT"),
    "rewrite": ("Rewrite articles", "one plain SELECT"),
    "load 32": ("Serve 32 clients", "streamed replies"),
    "prefill 512": ("Read a prompt", "512 tokens"),
    "decode 32": ("Generate, 32 streams", "32 connections"),
    "decode 1": ("Generate, 1 stream", "1 connection"),
}

WIDTH = 760
MARGIN = 24
PLOT_LEFT = 200
PLOT_WIDTH = 400
PLOT_TOP = 104
ROW_HEIGHT = 52
BAR_HEIGHT = 16

STYLE = """\
text { font: 13px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 17px; font-weight: 600 }
.strong { font-weight: 600 }
.note { font-size: 12px; fill: #59636e }
.page { fill: #ffffff; stroke: #d1d9e0 }
.ours { fill: #336791 }
.peer { fill: #b7c0c9 }"""


def text(x: float, y: float, style: str, content: str) -> str:
    attribute = f' class="{style}"' if style else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{attribute}>{content}</text>'


def bar(x: float, y: float, width: float, height: float, style: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{height}" rx="2" class="{style}"/>'


def heading(result: Result) -> list[str]:
    size, _, quantization = result.file.upper().partition("-")
    isa = "AVX-512" if "AVX512" in result.peer_features else "AVX2"
    setup = f"SmolLM2-{size} {quantization}, {result.threads} threads of {result.machine}, {isa}"
    return [
        text(MARGIN, 36, "title", "Throughput on the same model file and cores"),
        text(MARGIN, 56, "note", escape(setup) + ". Longer is faster."),
        bar(PLOT_LEFT, 74, 12, 12, "ours"),
        text(PLOT_LEFT + 18, 85, "", "infer, through SQL"),
        bar(PLOT_LEFT + 160, 74, 12, 12, "peer"),
        text(PLOT_LEFT + 178, 85, "", PEER),
    ]


def row(result: Result, top: int, peer_width: float) -> list[str]:
    title, explanation = LABELS[result.workload]
    our_width = peer_width * result.ratio(PEER)
    ratio = f'<tspan class="strong">{result.ratio(PEER):.1f}×</tspan>'
    our_rate = f'<tspan dx="8">{number(result.median(OURS))} {result.unit}</tspan>'
    below = top + BAR_HEIGHT + 2
    return [
        text(MARGIN, top + 13, "strong", title),
        text(MARGIN, below + 12, "note", explanation),
        bar(PLOT_LEFT, top, our_width, BAR_HEIGHT, "ours"),
        text(PLOT_LEFT + our_width + 8, top + 13, "", ratio + our_rate),
        bar(PLOT_LEFT, below, peer_width, BAR_HEIGHT, "peer"),
        text(PLOT_LEFT + peer_width + 8, below + 12, "note", number(result.median(PEER))),
    ]


def draw(chosen: list[Result]) -> str:
    height = PLOT_TOP + ROW_HEIGHT * len(chosen) + 6
    peer_width = math.floor(PLOT_WIDTH / max(1, *(result.ratio(PEER) for result in chosen)))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}"'
        f' width="{WIDTH}" height="{height}" role="img">',
        f"<title>The throughput of {OURS} and {PEER}</title>",
        f"<style>\n{STYLE}\n</style>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6" class="page"/>',
        *heading(chosen[0]),
    ]
    for i, result in enumerate(chosen):
        parts += ["", *row(result, PLOT_TOP + i * ROW_HEIGHT, peer_width)]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--file", default="360m-q8_0")
    parser.add_argument("--isa", default="native")
    parser.add_argument("--output", type=Path, default=Path("docs/chart.svg"))
    arguments = parser.parse_args()

    compared = {
        result.workload: result
        for result in results.read(arguments.results)
        if (result.file, result.isa) == (arguments.file, arguments.isa)
        and {OURS, PEER} <= result.runs.keys()
    }
    chosen = [compared[workload] for workload in LABELS if workload in compared]
    if not chosen:
        sys.exit(f"error: nothing was measured on both sides for {arguments.file}, {arguments.isa}")
    arguments.output.write_text(draw(chosen), encoding="utf-8")


if __name__ == "__main__":
    main()
