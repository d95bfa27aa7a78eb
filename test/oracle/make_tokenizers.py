"""Write test/fixtures/tokenizers: small tokenizers trained on our docs, and their makers' ids.

Each folder has a tokenizer's files, and in ids.json what it makes of the texts in texts.json.
"""

import json
from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from make_tokens import TEXTS as AWKWARD_TEXTS

FIXTURES = Path("test/fixtures/tokenizers")
TEXTS = [
    *AWKWARD_TEXTS[:23],
    "The model's TOKENS are Tokenized; prompts don't fail.",
    "Été İstanbul ΟΔΟΣ Ǆ ẞ ≠ 한 豈 e\u0301 ṩ",
    "t" * 100 + " " + "t" * 101,
    "the\u2581model \u2581 ##s a##s",
    "[CLS] the [SEP][MASK]model [UNK] [cls]",
]
CORPUS = [*Path("docs/development.md").read_text().splitlines(), *TEXTS[-5:-2], "中文 one two"]


def write_json(path: Path, value: object) -> None:
    """Write one line of JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n")


def save(name: str, tokenizer: Tokenizer) -> None:
    """Write a tokenizer.json, with its ids for untrusted and for trusted text."""
    ids = {}
    for key in ("untrusted", "trusted"):
        tokenizer.encode_special_tokens = key == "untrusted"
        ids[key] = [tokenizer.encode(text, add_special_tokens=False).ids for text in TEXTS]
    write_json(FIXTURES / name / "ids.json", ids | {"empty": tokenizer.encode("").ids})
    write_json(FIXTURES / name / "tokenizer.json", json.loads(tokenizer.to_str()))
    write_json(FIXTURES / name / "config.json", {"vocab_size": tokenizer.get_vocab_size()})


def wordpiece(lowercase: bool, strip_accents: bool | None) -> Tokenizer:
    """Train a tokenizer like BERT's."""
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(True, True, strip_accents, lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trainer = trainers.WordPieceTrainer(vocab_size=350, special_tokens=special, show_progress=False)
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    return tokenizer


def main() -> None:
    """Write every folder."""
    write_json(FIXTURES / "texts.json", TEXTS)
    save("bert-uncased", wordpiece(lowercase=True, strip_accents=None))
    save("bert-cased", wordpiece(lowercase=False, strip_accents=None))
    save("bert-accents", wordpiece(lowercase=True, strip_accents=False))


if __name__ == "__main__":
    main()
