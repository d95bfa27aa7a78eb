"""Write src/text/bert_*.inc: what Hugging Face's BERT normalizer does with each character."""

from tokenizers import normalizers, pre_tokenizers

from make_character_classes import write_table

DROPPED, SPACE, PUNCTUATION, IDEOGRAPH, ACCENT, DECOMPOSES = (1 << bit for bit in range(6))
CODE_POINTS = [c for c in range(0x110000) if not 0xD800 <= c <= 0xDFFF]
CLEAN = normalizers.BertNormalizer(strip_accents=False, lowercase=False)
STRIP = normalizers.BertNormalizer(False, False, strip_accents=True, lowercase=False)
LOWER = normalizers.Lowercase()
NFD = normalizers.NFD()
SPLIT = pre_tokenizers.BertPreTokenizer()


def flags_of(character: str) -> int:
    """Return the flags of bert_character.h."""
    cleaned = CLEAN.normalize_str(character)
    if cleaned in ("", " "):
        return SPACE if cleaned else DROPPED
    flags = IDEOGRAPH if len(cleaned) == 3 else 0
    if len(SPLIT.pre_tokenize_str(f"a{character}a")) == 3:
        flags |= PUNCTUATION
    if NFD.normalize_str(character) != character:
        return flags | DECOMPOSES
    return flags if STRIP.normalize_str(character) else flags | ACCENT


def flag_runs() -> list[str]:
    """Return the first code point of each run of equal flags, followed by those flags."""
    runs = []
    previous = None
    for code in CODE_POINTS:
        flags = flags_of(chr(code))
        if flags != previous:
            runs.append(f"0x{code:06X}{flags:02X},")
        previous = flags
    return runs


def case_runs() -> list[str]:
    """Return runs of capitals, adjacent or alternating, that lie equally far from lower case."""
    runs: list[list[int]] = []
    for code in CODE_POINTS:
        shift = ord(LOWER.normalize_str(chr(code))[0]) - code
        if shift == 0:
            continue
        first, last, stride, last_shift = runs[-1] if runs else (0, 0, 1, 0)
        if shift == last_shift and code - last in ((1, 2) if first == last else (stride,)):
            runs[-1] = [first, code, code - last, shift]
        else:
            runs.append([code, code, 1, shift])
    return [f"{{0x{a:05X}, 0x{b:05X}, {stride}, {shift}}}," for a, b, stride, shift in runs]


if __name__ == "__main__":
    write_table("bert_flags.inc", __file__, flag_runs(), 8)
    write_table("bert_capitals.inc", __file__, case_runs(), 3)
