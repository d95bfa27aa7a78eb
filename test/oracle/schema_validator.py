"""Python's jsonschema, made strict: exact numbers, formats, ECMA patterns and no repeated keys."""

import functools
import json
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import jsonschema
import referencing
import regex
from jsonschema import _keywords, _legacy_keywords, _utils

CLASSES = {
    "d": "0-9",
    "w": "0-9A-Za-z_",
    "s": r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
}
OUTSIDE_BRACKETS = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    "[^]": r"(?s:.)",
    "[]": "(?!)",
    "{": r"\{",
}
ESCAPE = r"\\[pPu]\{\w+\}|\\ud[89ab]..\\ud[c-f]..|\\u....|\\x..|\\c[a-z]|\\."
PIECES = regex.compile(rf"(?si){ESCAPE}|\[\^?(?:\\.|[^\]\\])*\]|\{{\d+,?\d*\}}|.")
BRACKET_PIECES = regex.compile(rf"(?si){ESCAPE}|.")


def translate_escape(piece: str) -> str:
    """One escape of ECMA-262, for the regex module's version 1 syntax."""
    letter = piece[1]
    if letter.lower() in CLASSES:
        return f"[{'^' if letter.isupper() else ''}{CLASSES[letter.lower()]}]"
    if letter == "c" and len(piece) == 3:
        return f"\\x{ord(piece[2]) % 32:02x}"
    if letter == "u":
        braced = piece[2] == "{"
        code = int(piece[3:-1], 16) if braced else ord(json.loads(f'"{piece}"'))
        return f"\\U{code:08x}"
    return piece.replace("{digit}", "{Nd}")


def translate_bracket(piece: str) -> str:
    """Version 1 nests sets, which an escape needs, and so gives "[", "&" and "--" meanings."""
    opening = "[^" if piece.startswith("[^") else "["
    members = BRACKET_PIECES.findall(piece[len(opening) : -1])
    text = opening
    while members:
        count = 3 if len(members) >= 3 and members[1] == "-" else 1
        ends = [translate_escape(m) if len(m) > 1 else regex.escape(m) for m in members[:count:2]]
        text += (r"\-" if any(end[0] == "[" for end in ends) else "-").join(ends)
        del members[:count]
    return text + "]"


@functools.cache
def ecma_pattern(pattern: str) -> Any:
    def translate(piece: str) -> str:
        if piece in OUTSIDE_BRACKETS:
            return OUTSIDE_BRACKETS[piece]
        if piece[0] == "[":
            return translate_bracket(piece)
        return translate_escape(piece) if piece[0] == "\\" else piece

    return regex.compile("".join(map(translate, PIECES.findall(pattern))), regex.V1)


for module in _keywords, _legacy_keywords, _utils:
    module.re = SimpleNamespace(search=lambda pattern, text: ecma_pattern(pattern).search(text))


def multiple_of(validator: Any, divisor: Any, instance: Any, _: Any) -> Iterator[Exception]:
    """Decimal's own remainder fails past its precision."""
    if validator.is_type(instance, "number") and Fraction(instance) % Fraction(divisor) != 0:
        yield jsonschema.ValidationError(f"{instance} is not a multiple of {divisor}")


def items(validator: Any, value: Any, instance: Any, schema: Any) -> Any:
    draft = jsonschema.Draft7Validator if isinstance(value, list) else LATEST
    return draft.VALIDATORS["items"](validator, value, instance, schema)


def bound(name: str) -> Any:
    """Both draft 4's flag and the later number."""
    flag = "exclusive" + name.capitalize()

    def inclusive(validator: Any, value: Any, instance: Any, schema: Any) -> Any:
        keyword = flag if schema.get(flag) is True else name
        return LATEST.VALIDATORS[keyword](validator, value, instance, schema)

    def exclusive(validator: Any, value: Any, instance: Any, schema: Any) -> Any:
        if not isinstance(value, bool):
            yield from LATEST.VALIDATORS[flag](validator, value, instance, schema)

    return {name: inclusive, flag: exclusive}


def is_integer(_: Any, instance: Any) -> bool:
    return type(instance) in (int, Decimal) and Fraction(instance).denominator == 1


LATEST = jsonschema.Draft202012Validator
DRAFTS = [jsonschema.Draft4Validator, jsonschema.Draft6Validator, jsonschema.Draft7Validator]
# For a schema that names no draft, and may be written in any.
UNDECLARED = jsonschema.validators.extend(
    LATEST,
    {
        "items": items,
        "additionalItems": jsonschema.Draft7Validator.VALIDATORS["additionalItems"],
        "dependencies": jsonschema.Draft7Validator.VALIDATORS["dependencies"],
        **bound("minimum"),
        **bound("maximum"),
    },
)
# A reference to a root that names its draft goes back to that draft's own class.
for each in *DRAFTS, jsonschema.Draft201909Validator, LATEST, UNDECLARED:
    each.VALIDATORS["multipleOf"] = multiple_of


def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)


def read_exactly(text: str) -> Any:
    return json.loads(text, parse_float=Decimal, object_pairs_hook=no_repeats)


def validator_of(schema: Any) -> Any:
    """It fetches nothing: its registry is empty."""
    draft = jsonschema.validators.validator_for(schema, default=UNDECLARED)
    if draft is not jsonschema.Draft4Validator:
        checker = draft.TYPE_CHECKER.redefine("integer", is_integer)
        draft = jsonschema.validators.extend(draft, type_checker=checker)
    return draft(schema, format_checker=LATEST.FORMAT_CHECKER, registry=referencing.Registry())


def complaint(validator: Any, text: str) -> str | None:
    try:
        error = next(validator.iter_errors(read_exactly(text)), None)
    except ValueError as unreadable:
        return str(unreadable)
    return None if error is None else f"{error.json_path}: {error.message[:200]}"


def judged_case(name: str, schema: Any, instances: list[Any]) -> dict[str, Any]:
    """A line for infer-engine schemas, with jsonschema's verdicts."""
    validator = validator_of(read_exactly(json.dumps(schema)))
    tests = [
        {"valid": complaint(validator, json.dumps(instance)) is None, "data": instance}
        for instance in instances
    ]
    return {"name": name, "schema": schema, "tests": tests}
