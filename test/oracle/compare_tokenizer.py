"""Compare `infer-engine tokenize` with tokenizers, with SentencePiece and with llama.cpp's ids.

For SmolLM2 the oracle is the folder's tokenizer.json, which is what the model was trained with.  In
transformers 5, AutoTokenizer rebuilds it as GPT-2's and loses its digit pass.

Arguments, if any, are the names of the models to compare.
"""

import csv
import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import data
from reference_tokenizers import references

# What a character's class decides: whether it joins a letter, a digit, a symbol or a space.
CONTEXTS = ["{0}'s a{0}b", "  {0}1{0}  {0}", "!{0}.\n\n{0}'{0}"]
FRAGMENTS = [*" \t\r\n'sStTaZ019.!<|>\x04\xa0\u3000\u0301é²Ⅷ中😀ſ", "'ll", "<|im_end|>", "the"]
FRAGMENTS += [*"/É\u2581İ", "<s>", "[SEP]", "##"]
CHARACTERS_PER_TEXT = 64
SEPARATOR = "\n__ggml_vocab_test__\n"
UNSUPPORTED = {f"ggml-vocab-{name}" for name in ("deepseek-coder", "deepseek-llm", "falcon")}


def our_ids(model: Path, texts: list[str], *options: str) -> list[Any]:
    """Tokenize the texts with infer-engine."""
    lines = "".join(json.dumps(text, ensure_ascii=False) + "\n" for text in texts)
    done = subprocess.run(
        [os.environ["INFER_ENGINE"], "tokenize", model, *options],
        input=lines.encode(),
        capture_output=True,
        check=False,
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr.decode().splitlines()[0])
    return [json.loads(line) for line in done.stdout.splitlines()]


def report(name: str, texts: list[str], ours: list[list[int]], theirs: list[list[int]]) -> bool:
    """Print how many texts agree, and the first few that do not."""
    wrong = [text for text, a, b in zip(texts, ours, theirs, strict=True) if a != b]
    print(f"{name}: {len(texts) - len(wrong)} of {len(texts)} equal", flush=True)
    for text in wrong[:5]:
        print(f"  differs: {text[:200]!a}")
    return bool(texts) and not wrong


def random_texts(count: int) -> list[str]:
    """The same jumbles of awkward fragments each time."""
    rng = random.Random(1)
    return ["".join(rng.choices(FRAGMENTS, k=rng.randrange(40))) for _ in range(count)]


def corpora(contexts: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield named lists of texts."""
    for table in sorted(data.data_file("articles.csv").parent.glob("*.csv")):
        with table.open(newline="", encoding="utf-8") as file:
            yield table.name, [cell for row in csv.reader(file) for cell in row]
    yield "random", random_texts(20000)
    rng = random.Random(1)
    yield "long words", ["".join(rng.choices(few, k=20000)) for few in ("ab", "=-", " \n", "eht")]
    characters = [chr(c) for c in range(0x110000) if not 0xD800 <= c <= 0xDFFF]
    for context in contexts:
        cases = [context.format(character) for character in characters]
        starts = range(0, len(cases), CHARACTERS_PER_TEXT)
        texts = ["".join(cases[at : at + CHARACTERS_PER_TEXT]) for at in starts]
        yield f"every code point in {context!r}", texts


def compare_vocabulary(inputs: Path) -> bool:
    """Check one of llama.cpp's ggml-vocab-*.gguf files against the ids stored beside it."""
    model = inputs.with_suffix("")
    texts = inputs.read_bytes().decode().removesuffix(SEPARATOR).split(SEPARATOR)
    lines = inputs.with_suffix(".out").read_text().splitlines()
    try:
        ours = our_ids(model, texts)
    except RuntimeError as error:
        print(f"{model.name}: {error}")
        return "is not supported" in str(error) and model.stem in UNSUPPORTED
    return report(model.name, texts, ours, [[int(n) for n in line.split()] for line in lines])


def main() -> None:
    """Run the comparisons, and fail if any text differs."""
    results = []
    for model, oracle in references(sys.argv[1:]):
        for name, texts in corpora(CONTEXTS if "135m" in model.name else CONTEXTS[:1]):
            theirs = [oracle(text) for text in texts]
            results.append(report(f"{model.name}, {name}", texts, our_ids(model, texts), theirs))
    inputs = sorted((Path(os.environ["LLAMA_CPP_SOURCE"]) / "models").glob("*.gguf.inp"))
    results += [bool(inputs), *map(compare_vocabulary, inputs)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
