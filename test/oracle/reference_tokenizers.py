"""Tokenizers that we can load, each beside an independent one with the same vocabulary."""

import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import sentencepiece
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

Oracle = Callable[[str], list[int]]

SPACE_SIGN = "\u2581"


def vocabulary_file(name: str) -> Path:
    """One of the real vocabularies that come with llama.cpp."""
    return Path(os.environ["LLAMA_CPP_SOURCE"], "models", f"ggml-vocab-{name}.gguf")


def read_arrays(path: Path, *names: str) -> list[Any]:
    """Read some tokenizer.ggml keys."""
    fields = gguf.GGUFReader(path).fields
    return [fields[f"tokenizer.ggml.{name}"].contents() for name in names]


def plain_text_oracle(tokenizer: Tokenizer) -> Oracle:
    """Add no special tokens, and recognize none."""
    tokenizer.encode_special_tokens = True  # what split_special_tokens=True sets
    return lambda text: tokenizer.encode(text, add_special_tokens=False).ids


def from_folder(folder: Path) -> Oracle:
    """Hugging Face's tokenizer of a folder."""
    return plain_text_oracle(Tokenizer.from_file(str(folder / "tokenizer.json")))


def as_wordpiece(path: Path) -> Oracle:
    """Hugging Face's uncased BERT tokenizer, with the vocabulary of a GGUF file."""
    (tokens,) = read_arrays(path, "tokens")
    vocabulary = {
        token[1:] if token[:1] == SPACE_SIGN and token != SPACE_SIGN else "##" + token: number
        for number, token in enumerate(tokens)
    }
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="##[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return plain_text_oracle(tokenizer)


def as_gemma(path: Path) -> Oracle:
    """Hugging Face's Gemma tokenizer, with the vocabulary of a GGUF file."""
    tokens, types, merges = read_arrays(path, "tokens", "token_type", "merges")
    vocabulary = {token: number for number, token in enumerate(tokens)}
    pairs = [tuple(merge.split(" ")) for merge in merges]
    tokenizer = Tokenizer(models.BPE(vocabulary, pairs, byte_fallback=True))
    tokenizer.normalizer = normalizers.Replace(" ", SPACE_SIGN)
    added = [token for token, kind in zip(tokens, types, strict=True) if kind == 4]
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in added])
    return plain_text_oracle(tokenizer)


def counted_field(number: int, payload: bytes) -> bytes:
    """A field of a protocol buffer, of fewer than 128 bytes."""
    return bytes([number << 3 | 2, len(payload)]) + payload


def as_sentencepiece(path: Path) -> Oracle:
    """SentencePiece itself, with Llama's settings and the vocabulary of a GGUF file."""
    pieces = [
        counted_field(
            1, counted_field(1, token.encode()) + struct.pack("<BfBB", 21, score, 24, kind)
        )
        for token, score, kind in zip(
            *read_arrays(path, "tokens", "scores", "token_type"), strict=True
        )
    ]
    bpe_with_byte_fallback = counted_field(2, b"\x18\x02\x98\x02\x01")
    keep_extra_spaces = counted_field(3, b"\x20\x00")
    model = b"".join([*pieces, bpe_with_byte_fallback, keep_extra_spaces])
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    return lambda text: processor.encode(text)


def references(names: list[str]) -> Iterator[tuple[Path, Oracle]]:
    """Yield each model and its oracle, or those whose name holds one of the names."""
    test_models = Path(os.environ["INFER_TEST_MODELS"])
    makers: dict[Path, Callable[[Path], Oracle]] = {
        test_models / "135m-q8_0.gguf": lambda _: from_folder(
            test_models / "SmolLM2-135M-Instruct"
        ),
        vocabulary_file("llama-spm"): as_sentencepiece,
        vocabulary_file("gemma-4"): as_gemma,
        vocabulary_file("bert-bge"): as_wordpiece,
    }
    for name in ("bert-cased", "bert-accents", "tekken", "gpt-4o"):
        makers[Path("test/fixtures/tokenizers", name)] = from_folder
    for model, make in makers.items():
        if not names or any(name in model.name for name in names):
            yield model, make(model)
