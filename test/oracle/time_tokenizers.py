"""Time each kind of tokenizer, by the processor time of its thread, and print a table.

A first pass over the articles meets every word afresh; a second finds those that are one token.
"""

import csv
import os
import statistics
from pathlib import Path

import data
from compare_tokenizer import our_ids
from reference_tokenizers import vocabulary_file

ROUNDS = 5
REPEATED = "aA7= \n\u0301é中😀"


def articles_speed(model: Path, texts: list[str]) -> tuple[float, float]:
    """Return the median megabytes a second of the first pass, and of the second."""
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    rounds = [our_ids(model, texts * 2, "--time") for _ in range(ROUNDS)]
    first = statistics.median(sum(seconds[: len(texts)]) for seconds in rounds)
    second = statistics.median(sum(seconds[len(texts) :]) for seconds in rounds)
    return megabytes / first, megabytes / second


def main() -> None:
    """Print a row for each vocabulary."""
    with data.data_file("articles.csv").open(newline="", encoding="utf-8") as file:
        texts = [row["body"] for row in csv.DictReader(file)]
    models = [Path(os.environ["INFER_TEST_MODELS"], "135m-q8_0.gguf")]
    models += map(vocabulary_file, ("llama-bpe", "qwen2", "llama-spm", "gemma-4", "bert-bge"))
    models.append(Path("test/fixtures/tokenizers/tekken"))
    print("| Vocabulary | First pass, MB/s | Second pass | Slowest million repeats, s |")
    for model in models:
        first, second = articles_speed(model, texts)
        seconds = our_ids(model, [character * 10**6 for character in REPEATED], "--time")
        slowest, character = max(zip(seconds, REPEATED, strict=True))
        print(f"| {model.stem} | {first:.1f} | {second:.1f} | {slowest:.2f} ({character!a}) |")


if __name__ == "__main__":
    main()
