"""Write test/fixtures/schemas.json: schemas, and instances that jsonschema has sorted.

The masks must get every "exact" instance right, so their keys are in the schema's order.  Of the
"random" cases, only the invalid instances are kept: the masks may leave a valid one out.
"""

import json
from pathlib import Path
from typing import Any

from random_schemas import random_case
from schema_validator import judged_case

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
KINDS: list[Any] = [None, True, 1, 1.5, "a", [], {}]
ARRAYS = [[], [1], ["a"], [1, "a"], ["a", 1], [1, 2], [1, "a", "b"], [1, 2, 3], [1, "a", 2, 3]]
OBJECTS = [{}, {"a": 1}, {"a": "x"}, {"b": 1}, {"b": "x"}, {"c": 1}, {"a": 1, "b": "x"}]
OBJECTS += [{"a": 1, "b": 2}, {"a": 1, "c": 2}, {"a": 1, "b": "x", "c": 3}]
NUMBERS = [-10, -3, -2.5, -1, 0, 0.07, 0.075, 0.1, 1, 2, 2.5, 3, 6, 9, 10, 12, 99, 100, 101]
TEXTS = ["", "a", "ab", "abc", "abcd", "ba", "é", "éé😀", '"\\', "a\n", "\x01", "12", "a1"]
AB = {"properties": {"a": INTEGER, "b": STRING}}
TREE = {"type": "object", "properties": {"a": {"$ref": "#"}}, "additionalProperties": False}
NESTED = [{}, {"a": {}}, {"a": {"a": {}}}, {"a": {"a": 1}}, {"a": {"b": {}}}]

CASES: list[tuple[Any, list[Any]]] = [
    ({"type": ["null", "integer"]}, KINDS),
    ({"type": ["boolean", "number", "array"]}, KINDS),
    ({"not": {"type": ["string", "integer"]}}, KINDS),
    ({"enum": [None, 1.5, "a", []]}, KINDS),
    ({"enum": ["a", "abc", '"\\', "éé😀"]}, TEXTS),
    ({"not": {"enum": ["", "a", "ab"]}}, TEXTS),
    ({"const": {"a": 1, "b": "x"}}, OBJECTS),
    ({"not": {"const": [1, "a"]}}, ARRAYS),
    ({"minimum": -2.5, "exclusiveMaximum": 10}, NUMBERS),
    ({"type": "integer", "exclusiveMinimum": -3, "maximum": 100}, NUMBERS),
    ({**DRAFT_4, "minimum": 1, "exclusiveMinimum": True}, NUMBERS),
    ({"multipleOf": 0.01}, NUMBERS),
    ({"allOf": [{"multipleOf": 2}, {"multipleOf": 1.5}]}, NUMBERS),
    ({"oneOf": [{"multipleOf": 2}, {"multipleOf": 3}]}, NUMBERS),
    ({"oneOf": [INTEGER, {"minimum": 2}]}, NUMBERS),
    ({"type": "integer", "maximum": 2**63 - 1}, [2**63 - 1, 2**63]),
    ({"minLength": 2, "maxLength": 3}, TEXTS),
    ({"pattern": "b", "maxLength": 3}, TEXTS),
    ({"pattern": "^(ab?)+$", "minLength": 2}, TEXTS),
    ({"pattern": r"^\p{L}+$"}, TEXTS),
    ({"pattern": r"^(?=.*\d)(?!1)"}, TEXTS),
    ({"oneOf": [{"pattern": "a"}, {"maxLength": 2}]}, TEXTS),
    ({"format": "date"}, ["2024-02-29", "2023-02-29", "1900-02-29", "2000-02-29", "2024-04-31"]),
    ({"format": "time"}, ["23:59:59Z", "24:00:00Z", "08:30:06.25+05:30", "08:30:06"]),
    ({"format": "date-time"}, ["2024-12-31T23:59:59-08:00", "2024-13-01T00:00:00Z"]),
    ({"format": "duration"}, ["P1Y2M3DT4H", "P2W", "P", "1D"]),
    ({"format": "uuid"}, ["123e4567-e89b-12d3-a456-426614174000", "123e4567"]),
    ({"format": "ipv4"}, ["192.0.2.1", "192.0.2.256", "192.0.2", "192.0.2.01"]),
    ({"format": "ipv6"}, ["::", "2001:db8::1", "::ffff:192.0.2.1", "1::2::3", "12345::"]),
    ({"format": "hostname"}, ["example.org", "-a.org", "a" * 63, "a" * 64, "a..b"]),
    ({"format": "email"}, ["first.last@example.org", "example.org"]),
    ({"format": "uri"}, ["https://example.org/a?b=%20#c", "urn:a:b", "/a", "https://a b"]),
    ({"format": "json-pointer"}, ["", "/a~1b/0", "a", "/~2"]),
    ({"items": INTEGER, "minItems": 1, "maxItems": 2}, ARRAYS),
    ({"prefixItems": [INTEGER, STRING], "items": False}, ARRAYS),
    ({**DRAFT_4, "items": [INTEGER], "additionalItems": STRING}, ARRAYS),
    ({"contains": INTEGER, "minContains": 2, "maxContains": 2}, ARRAYS),
    ({"not": {"items": INTEGER}}, ARRAYS),
    ({"prefixItems": [INTEGER], "unevaluatedItems": STRING}, ARRAYS),
    ({"items": STRING, "uniqueItems": True}, [["a", "ab"], ["a", "b", "a"], ["", ""]]),
    ({"items": {"enum": ["a", "b"]}, "uniqueItems": True}, [["b", "a"], ["b", "b"]]),
    ({**AB, "required": ["b"]}, OBJECTS),
    ({**AB, "additionalProperties": False}, OBJECTS),
    ({**AB, "minProperties": 2, "maxProperties": 2}, OBJECTS),
    ({"patternProperties": {"[ab]": INTEGER, "[bc]": {"minimum": 2}}}, OBJECTS),
    ({"propertyNames": {"pattern": "^[ac]$"}}, OBJECTS),
    ({**AB, "dependentRequired": {"a": ["b"]}}, OBJECTS),
    ({**AB, **DRAFT_4, "dependencies": {"a": {"required": ["c"]}}}, OBJECTS),
    ({**AB, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, OBJECTS),
    ({**AB, "if": {"required": ["a"]}, "then": {"required": ["b"]}, "else": False}, OBJECTS),
    ({"properties": {"a": {}, "b": {}}, "not": AB}, OBJECTS),
    ({"allOf": [AB], "unevaluatedProperties": False}, OBJECTS),
    ({"anyOf": [{"additionalProperties": INTEGER}, {"additionalProperties": STRING}]}, OBJECTS),
    (
        {
            **DRAFT_4,
            **AB,
            "required": ["a"],
            "not": {"properties": {"a": {"$ref": "#/definitions/large", **STRING}}},
            "definitions": {"large": {"minimum": 2}},
        },
        [{"a": 1}, {"a": 2}],
    ),
    (TREE, NESTED),
    ({"items": {"$ref": "#/$defs/a~1b"}, "$defs": {"a/b": INTEGER}}, ARRAYS),
    ({"items": {"$ref": "#n"}, "$defs": {"x": {"$anchor": "n", **INTEGER}}}, ARRAYS),
    (
        {"$id": "urn:a", "items": {"$ref": "urn:b"}, "$defs": {"x": {"$id": "urn:b", **STRING}}},
        ARRAYS,
    ),
]
# Texts that repeat a key.
REPEATS = [
    '{"properties": {"a": {}, "b": {}}, "not": {"const": {"a": 2, "b": "x", "a": 1}}}',
    '{"not": {"properties": {"a": {"type": "string"}, "a": {"type": "integer"}}}}',
    '{"patternProperties": {"a": {"type": "string"}, "a": {"type": "integer"}}}',
    '{"properties": {"a": {}, "b": {}}, "dependentRequired": {"a": ["d"], "a": ["b"]}}',
    '{"properties": {"a": {}, "b": {}}, "required": ["c"], "required": ["a"]}',
]


def spell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def sort_instances(case: dict[str, Any], *verdicts: bool) -> dict[str, Any]:
    sorted_case: dict[str, Any] = {"schema": spell(case["schema"])}
    for verdict in verdicts:
        texts = {spell(test["data"]) for test in case["tests"] if test["valid"] == verdict}
        sorted_case["valid" if verdict else "invalid"] = sorted(texts)
    return sorted_case


def main() -> None:
    exact = [sort_instances(judged_case("", *case), True, False) for case in CASES]
    for text in REPEATS:
        case = judged_case("", json.loads(text), OBJECTS)
        exact.append(sort_instances(case, True, False) | {"schema": text})
    assert all(case["valid"] and case["invalid"] for case in exact)
    randoms = [sort_instances(random_case(seed, 20), False) for seed in range(120)]
    parts = [
        f'"{name}": [\n' + ",\n".join(spell(case) for case in cases if case["invalid"]) + "\n]"
        for name, cases in (("exact", exact), ("random", randoms))
    ]
    Path("test/fixtures/schemas.json").write_text("{" + ",\n".join(parts) + "}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
