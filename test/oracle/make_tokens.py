"""Write test/fixtures/tokens.json: awkward texts, with Hugging Face's ids and words for them."""

import json
import os
from pathlib import Path

from tokenizers import Regex, Tokenizer, pre_tokenizers

from compare_tokenizer import random_texts

TEXTS = [
    "",
    " ",
    "Hello, world!",
    "  two leading, two trailing  ",
    "It's, IT'S, they'LL, we've, 'twas, o'clock, 'ſo, it’s",
    "a  1 and\t\t2, 1234567 or 3.14e-10",
    "½ ² Ⅷ ٣٤٥٦ ７８ ৪ 〇 𝟘𝟙",
    "one\r\ntwo\r\n\r\n  three\n\n\n\tfour \n \n",
    "end.\n\nnext!\r\n",
    "a\x0bb\x0cc\x1cd\x1fe\x85f\xa0g\u1680h\u180ei\u2003\u2003j\u200bk\u2028l\u202fm\u3000n\ufeff",
    "nul\x00bell\x07esc\x1b[0m\x7f",
    "th\x04e !\x04! \x04 \x06\x13\x14\x16\x1d",
    "e\u0301te\u0301 été Z\u0351\u036ba\u0317lgo \u0301alone",
    "हिन्दी ภาษาไทย עִבְרִית العَرَبِيَّة",
    "日本語のテキスト、한국어 中文。",
    "👩\u200d👩\u200d👧 👍🏽 🇫🇷 1\ufe0f\u20e3 ❤\ufe0f",
    "𐐷𝒜 \U00040000 \U000e0041 \U000f0000 \U0010ffff \ufffd\uffff",
    "Unicode 15: \U00011f04's \U0001e4f1  \U0001d2c3",
    "Unicode 16: \u1c89's \U00010d4a's  \U00010d41",
    "Unicode 17: \U00011db0's  \U00011de1  \U00016ff4",
    "<|im_start|>user\nHi<|im_end|>\n<|endoftext|>",
    "<|im_start <|im_end|<|im_end|>> <repo_name><reponame>  <|IM_END|>",
    "if (x[i] != 0) {\n\t\treturn -1; // ==========\n}",
    "a" * 67 + " " * 35 + "=" * 300 + "ab" * 140,
    "camelCase HTTPServer ÉtéÉTÉ ǅa aǅ 中A中a Aʰb x\u0301Y DON'T don'T a/b.//\n/c 12345",
    *random_texts(40),
]


def split_by(pattern: str) -> pre_tokenizers.PreTokenizer:
    """Split by a pattern, and then spell each word's bytes."""
    bytes_only = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(pattern), "isolated"), bytes_only])


def gpt4_rule(digits: str, letters: str = r"\p{L}") -> pre_tokenizers.PreTokenizer:
    """The pattern in the tokenizer.json of Llama 3 and of Qwen."""
    letter = letters if letters == r"\p{L}" else f"[{letters}]"
    pattern = (
        rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?{letter}+|{digits}"
        rf"| ?[^\s{letters}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    return split_by(pattern)


def cased_rule(digits: str, ending: str = "") -> pre_tokenizers.PreTokenizer:
    """The pattern in the tokenizer.json of Mistral Nemo and of Phi-4-mini."""
    upper = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
    lower = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
    return split_by(
        rf"{upper}*{lower}+{ending}|{upper}+{lower}*{ending}|{digits}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


RULES = {
    "gpt-2": pre_tokenizers.ByteLevel(add_prefix_space=False),
    "llama-bpe": gpt4_rule(r"\p{N}{1,3}"),
    "qwen2": gpt4_rule(r"\p{N}"),
    "qwen35": gpt4_rule(r"\p{N}", r"\p{L}\p{M}"),
    "tekken": cased_rule(r"\p{N}"),
    "gpt-4o": cased_rule(r"\p{N}{1,3}", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"),
}


def main() -> None:
    folder = Path(os.environ["INFER_TEST_MODELS"]) / "SmolLM2-135M-Instruct"
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    rules = RULES | {"smollm": tokenizer.pre_tokenizer}
    lines = []
    for text in TEXTS:
        case: dict[str, object] = {"text": text}
        for key in ("untrusted", "trusted"):
            tokenizer.encode_special_tokens = key == "untrusted"
            case[key] = tokenizer.encode(text, add_special_tokens=False).ids
        case["word_bytes"] = {
            name: [len(word) for word, _ in rule.pre_tokenize_str(text)]
            for name, rule in rules.items()
        }
        lines.append(json.dumps(case, separators=(",", ":")))
    Path("test/fixtures/tokens.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
