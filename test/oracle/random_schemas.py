"""Small random schemas over few names and values, so that their keywords often collide."""

import random
from collections.abc import Callable
from typing import Any

from schema_validator import judged_case

NAMES = ["a", "b", "ab", "c"]
STRINGS = [*NAMES, "", "abc", "bb", "é", "\n", '"', "2024-02-29"]
NUMBERS = [-3, -1, 0, 1, 2, 3, 6, 10, 0.5, 1.5, -0.25]
PATTERNS = ["^a", "b$", "^[ab]$", "^(ab)*$", "^.{2}$", "[^a]", "^$", r"^\w{1,2}$", r"\s|é"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object", "object"]


def random_value(rng: random.Random, depth: int = 2) -> Any:
    kind = rng.randrange(6 if depth > 0 else 3)
    if kind < 3:
        choices: list[list[Any]] = [[None, True, False], NUMBERS, STRINGS]
        return rng.choice(choices[kind])
    if kind == 3:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {name: random_value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(4))}


def random_schema(rng: random.Random, depth: int = 3, inside: bool = False) -> Any:
    """One that is inside describes a part of the value, and so may refer to the root."""

    def same() -> Any:
        return random_schema(rng, depth - 1, inside)

    def part() -> Any:
        return random_schema(rng, depth - 1, True)

    def names() -> list[str]:
        return rng.sample(NAMES, rng.randint(1, 2))

    def several(make: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: [make() for _ in range(rng.randint(1, 3))]

    counts = [end + of for end in ("min", "max") for of in ("Length", "Items", "Properties")]
    bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
    simple: dict[str, Callable[[], Any]] = {
        **dict.fromkeys([*counts, "minContains", "maxContains"], lambda: rng.randrange(4)),
        **dict.fromkeys(bounds, lambda: rng.choice(NUMBERS)),
        "const": lambda: random_value(rng),
        "enum": several(lambda: random_value(rng, 1)),
        "multipleOf": lambda: rng.choice([2, 3, 0.5, 0.75]),
        "pattern": lambda: rng.choice(PATTERNS),
        "format": lambda: rng.choice(["date", "email", "hostname"]),
        "required": names,
        "uniqueItems": lambda: True,
        "dependentRequired": lambda: {rng.choice(NAMES): names()},
    }
    parts = ["items", "contains", "additionalProperties", "propertyNames"]
    nested: dict[str, Callable[[], Any]] = {
        **dict.fromkeys(["allOf", "anyOf", "oneOf"], several(same)),
        **dict.fromkeys(["not", "if", "then", "else"], same),
        **dict.fromkeys([*parts, "unevaluatedItems", "unevaluatedProperties"], part),
        "prefixItems": several(part),
        "properties": lambda: {name: part() for name in names()},
        "patternProperties": lambda: {rng.choice(PATTERNS): part()},
        "dependentSchemas": lambda: {rng.choice(NAMES): same()},
    }
    if rng.random() < 0.1:
        return rng.choice([True, False, {"$ref": "#"} if inside else {}])
    schema = {"type": rng.choice(TYPES)} if rng.random() < 0.5 else {}
    for table, most in (simple, 3), (nested, max(depth, 0)):
        schema |= {key: table[key]() for key in rng.sample(sorted(table), rng.randint(0, most))}
    return schema


def random_case(seed: int, instances: int) -> dict[str, Any]:
    rng = random.Random(seed)
    schema = random_schema(rng)
    return judged_case(f"seed {seed}", schema, [random_value(rng) for _ in range(instances)])
