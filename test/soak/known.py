"""The calls of the model, and their answers from a quiet server that takes one row at a time."""

from session import Row, Session

TEXTS = [
    "Ann is 31 and wants a refund.",
    "My parcel is late.",
    "Bo, 7, forgot his password.",
    "The café charged me twice.",
    "Thanks, all is well!",
    "Count: 1, 2, 3, 1, 2, 3, 1, 2,",
    "Where is the nearest shop?",
    "Eve (45) and Max (50) moved.",
    "東京 is far away.",
    "Please close my account.",
    "The app crashes at login.",
    "Do you ship to Peru?",
]

LABELS = "ARRAY['billing', 'delivery', 'login']"
MESSAGES = "jsonb_build_array(jsonb_build_object('role', 'user', 'content', body))"
SHORT = """max_tokens => 12, options => '{"on_length": "close"}'"""
FLAG = """'{"type": "object", "required": ["ok"], "properties": {"ok": {"type": "boolean"}}}'"""
STREAM = "infer_stream(body, max_tokens => 6)"
ITEMS = """infer_extract_all(body, '{"type": "integer"}', """ + SHORT + ")"

# Each is an expression of a row of "texts".  Those that name no model take infer.model.
CALLS = {
    "generate": "infer_generate(body, max_tokens => 4)",
    "sample": "infer_generate(body, max_tokens => 4, temperature => 0.9, seed => id)",
    "raw": """infer_generate(body, max_tokens => 8, options => '{"raw": true}')""",
    "regex": """infer_generate(body, options => '{"regex": "[a-z]{3}[0-9]"}')""",
    "chat": f"infer_chat({MESSAGES}, system_prompt => 'Be brief.', max_tokens => 3)",
    "complete": """(SELECT (text, finish_reason, prompt_tokens, output_tokens)
                    FROM infer_complete(body, max_tokens => 3))""",
    "stream": f"(SELECT string_agg(piece, '') FROM {STREAM})",
    "json": f"infer_json(body, {FLAG}, {SHORT})",
    "extract": f"infer_extract(body, NULL::person, {SHORT})",
    "items": f"(SELECT string_agg(item::text, '') FROM {ITEMS} AS item)",
    "classify": f"infer_classify(body, {LABELS})",
    "scores": f"ARRAY(SELECT s FROM infer_scores(body, {LABELS}) AS s)",
    "if": "infer_if('It is a complaint', body)",
    "probability": "infer_probability('It is a complaint', body)",
    "aggregate": """(SELECT infer_agg(part, 'Sum up.', '{"max_tokens": 3}' ORDER BY n)
                     FROM unnest(ARRAY[body, 'Soon.']) WITH ORDINALITY AS parts (part, n))""",
    "logprobs": "ARRAY(SELECT logprob FROM infer_logprobs(body))",
    "tokenize": "infer_tokenize(body)",
    "round trip": "md5(infer_detokenize(infer_tokenize(repeat(body, 1000))))",
    "count": "infer_count_tokens(body)",
    "render": f"infer_render({MESSAGES})",
    "too long": "infer_generate(repeat(body, 2000), on_error => 'null')",
    "schema": "infer_schema(NULL::person)",
    "embed": "infer_embed(body)",
    "nearest": f"infer_classify(body, {LABELS}, model => 'embedder')",
}
# Their functions give rows before the job has ended.
STREAMING = {"stream", "items"}
SPARE = "infer_embed(body, 'spare')"


def ask(session: Session, expression: str, ids: list[int]) -> list[Row]:
    query = f"SELECT id, ({expression})::text FROM texts WHERE id = ANY(%s) ORDER BY id"
    return session.run(query, ids)


class Known:
    def __init__(self, session: Session, count: int) -> None:
        """The model "spare" must have its F16 file."""
        self.ids = list(range(count))
        session.run("CREATE TYPE person AS (age smallint)")
        session.run("CREATE TABLE texts (id int PRIMARY KEY, body text)")
        for row in enumerate(TEXTS[:count]):
            session.run("INSERT INTO texts VALUES (%s, %s)", *row)
        session.run("SET infer.speculation = off")
        self.answers: dict[str, list[str | None]] = {
            name: [ask(session, expression, [id])[0][1] for id in self.ids]
            for name, expression in (CALLS | {"embed f16": SPARE}).items()
        }
        session.run("RESET ALL")

    def rows(self, name: str, ids: list[int]) -> list[Row]:
        return [(id, self.answers[name][id]) for id in ids]
