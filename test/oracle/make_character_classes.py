"""Write src/text/character_class.inc: how Hugging Face's tokenizers class each character."""

from pathlib import Path

import tokenizers
from tokenizers import Regex, pre_tokenizers

OTHER, LETTER, LONG_S, MARK, NUMBER, NEW_DIGIT, SPACE, UPPER, LOWER = range(0x80, 0x89)
CHARACTERS = "".join(chr(c) for c in range(0x80, 0x110000) if not 0xD800 <= c <= 0xDFFF)


def matching(pattern: str) -> set[str]:
    """Return the characters that a one-character pattern matches."""
    split = pre_tokenizers.Split(Regex(pattern), "removed", invert=True)
    return {piece for piece, _ in split.pre_tokenize_str(CHARACTERS)}


def digits() -> set[str]:
    """Return the characters that the Digits pre-tokenizer isolates."""
    split = pre_tokenizers.Digits(individual_digits=True)
    padded = "xx".join(CHARACTERS)
    return {piece for piece, _ in split.pre_tokenize_str(padded) if len(piece) == 1}


def write_table(name: str, script: str, entries: list[str], per_line: int) -> None:
    """Write the initializer of an array, for a file in src/text to include."""
    source = f"tokenizers {tokenizers.__version__}"
    lines = [f"/* Made by test/oracle/{Path(script).name} from {source}. */"]
    lines += [" ".join(entries[at : at + per_line]) for at in range(0, len(entries), per_line)]
    Path("src/text", name).write_text("\n".join(lines) + "\n")


def main() -> None:
    """Write each run of characters of one class."""
    members = [
        (NEW_DIGIT, digits()),
        (NUMBER, matching(r"\p{N}")),
        (LETTER, matching(r"\p{L}")),
        (UPPER, matching(r"[\p{Lu}\p{Lt}]")),
        (LOWER, matching(r"\p{Ll}")),
        (LONG_S, matching("(?i:s)")),
        (MARK, matching(r"\p{M}")),
        (SPACE, matching(r"\s")),
    ]
    classes = {character: kind for kind, characters in members for character in characters}
    runs = []
    previous = None
    for character in CHARACTERS:
        kind = classes.get(character, OTHER)
        if kind != previous:
            runs.append(f"0x{ord(character):06X}{kind:02X},")
        previous = kind
    write_table("character_class.inc", __file__, runs, 8)


if __name__ == "__main__":
    main()
