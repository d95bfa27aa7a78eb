"""Writes test/fixtures/embeddings.json: texts, and all-MiniLM-L6-v2's vectors in transformers."""

import json
from pathlib import Path

import data
import reference_model

FIXTURE = Path("test/fixtures/embeddings.json")
TEXTS = [
    "",
    "My card was charged twice for one order.",
    "Café Zoë, 東京: naïve [CLS-like] marks & UPPER case!",
    data.long_text()[:4000],  # past the context
]


def main() -> None:
    vectors = reference_model.embeddings(TEXTS).tolist()
    cases = [
        json.dumps({"text": text, "vector": [round(value, 4) for value in vector]})
        for text, vector in zip(TEXTS, vectors, strict=True)
    ]
    FIXTURE.write_text("[\n" + ",\n".join(cases) + "\n]\n")


if __name__ == "__main__":
    main()
