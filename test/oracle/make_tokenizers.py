"""Write test/fixtures/tokenizers: small tokenizers trained on our docs, and their makers' ids.

Each folder has a tokenizer's files, and in ids.json what it makes of the texts in texts.json.
"""

import io
import json
from pathlib import Path

import sentencepiece
from tokenizers import (
    AddedToken,
    Tokenizer,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

from make_tokens import RULES
from make_tokens import TEXTS as AWKWARD_TEXTS

FIXTURES = Path("test/fixtures/tokenizers")
TEXTS = [
    *AWKWARD_TEXTS[:23],
    "The model's TOKENS are Tokenized; prompts don't fail.",
    "Été İstanbul ΟΔΟΣ Ǆ ẞ ≠ 한 豈 e\u0301 ṩ",
    "t" * 100 + " " + "t" * 101,
    "the\u2581model \u2581 ##s a##s",
    "[CLS] the [SEP][MASK]model [UNK] [cls]",
    "<s>the model</s> the<|end|>\n\u2003the \n<mask> <|end|><s> <0x41> <b>the</b>",
    "camelCase HTTPServer DON'T don'T a/b.//\n/c 12345" + " " * 21 + "the",
]
CORPUS = [
    *Path("docs/development.md").read_text().splitlines(),
    *TEXTS[23:26],
    "中文 one two",
    "x> </x" * 99,
]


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


def byte_level(rule: str, ignore_merges: bool) -> Tokenizer:
    """Train a byte-level BPE with one of the rules for words."""
    tokenizer = Tokenizer(models.BPE(ignore_merges=ignore_merges))
    tokenizer.pre_tokenizer = RULES[rule]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=330, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(CORPUS, trainer)
    return tokenizer


def train_sentencepiece() -> bytes:
    """Train a tokenizer.model with Llama 2's settings, but for pieces that may span words."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS),
        model_writer=model,
        model_type="bpe",
        vocab_size=480,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        split_by_whitespace=False,
        minloglevel=2,
    )
    return model.getvalue()


def save_sentencepiece(name: str, model: bytes) -> None:
    """Write a tokenizer.model, with SentencePiece's own ids.  It never reads control tokens."""
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    ids = {"untrusted": processor.encode(TEXTS), "empty": processor.encode("", add_bos=True)}
    write_json(FIXTURES / name / "ids.json", ids)
    config = {"vocab_size": processor.vocab_size(), "bos_token_id": 1, "eos_token_id": 2}
    write_json(FIXTURES / name / "config.json", config)
    (FIXTURES / name / "tokenizer.model").write_bytes(model)


def with_byte_fallback(pieces: list[str], style: str) -> Tokenizer:
    """Make SentencePiece's pieces a tokenizer.json, in the style of a family."""
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    splits = [(piece[:at], piece[at:]) for piece in pieces for at in range(1, len(piece))]
    merges = [(a, b) for a, b in splits if a in vocabulary and b in vocabulary]
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True))
    replace = normalizers.Replace(" ", "\u2581")
    if style == "phi3":
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("\u2581"), replace])
    elif style == "gemma":
        tokenizer.normalizer = replace
        tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=style, split=False)
    end = AddedToken("<|end|>", rstrip=style == "phi3")
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>", end, AddedToken("<mask>", lstrip=True)])
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ("<b>", "</think>")])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 1)])
    return tokenizer


def main() -> None:
    """Write every folder."""
    write_json(FIXTURES / "texts.json", TEXTS)
    save("bert-uncased", wordpiece(lowercase=True, strip_accents=None))
    save("bert-cased", wordpiece(lowercase=False, strip_accents=None))
    save("bert-accents", wordpiece(lowercase=True, strip_accents=False))
    save("tekken", byte_level("tekken", ignore_merges=True))
    save("gpt-4o", byte_level("gpt-4o", ignore_merges=False))
    model = train_sentencepiece()
    save_sentencepiece("sentencepiece", model)
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    pieces = processor.id_to_piece(list(range(processor.vocab_size())))
    for style in ("phi3", "gemma", "first", "always"):
        save(f"sentencepiece-{style}", with_byte_fallback(pieces, style))


if __name__ == "__main__":
    main()
