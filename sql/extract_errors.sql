-- What is wrong with a call is an error before the model runs, whatever on_error says.
\pset format unaligned
\pset null (null)
\set SHOW_CONTEXT never
BEGIN;
\set ON_ERROR_ROLLBACK on
SELECT coalesce(sum(steps), 0) AS steps FROM infer_stats \gset
CREATE TYPE person AS (name text, age int);

CREATE FUNCTION refusal(schema text, max_tokens int = NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE detail text;
BEGIN
    RETURN infer_extract('x', schema, max_tokens => max_tokens, on_error => 'null');
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(' | ', SQLSTATE, SQLERRM, nullif(detail, ''));
END $$;
\pset tuples_only on

-- Malformed JSON, and JSON that is no schema.
SELECT refusal('{"type": "string"');
SELECT refusal('');
SELECT refusal('[1]');
SELECT refusal('{"properties": {"a": {"type": "text"}}}');

-- A broken pattern, and one that no automaton can follow.
SELECT refusal('{"properties": {"code": {"pattern": "[a-"}}}');
SELECT refusal('{"properties": {"code": {"pattern": "(a+)\\1"}}}');
SELECT infer_generate('x', on_error => 'null', options => '{"regex": "(a"}');

-- Nothing fits, or nothing finite.
SELECT refusal('false');
SELECT refusal('{"type": "object", "required": ["n"],
                 "properties": {"n": {"type": "integer", "minimum": 5, "maximum": 4}}}');
SELECT refusal('{"$ref": "#"}');
SELECT refusal('{"type": "object", "required": ["next"], "properties": {"next": {"$ref": "#"}}}');
SELECT refusal('{"items": {"$ref": "#/$defs/missing"}}');
CREATE DOMAIN impossible AS int CHECK (VALUE > 5 AND VALUE < 3);
CREATE TABLE hopeless (n impossible NOT NULL);
SELECT infer_extract('x', NULL::hopeless, on_error => 'null');
SELECT infer_extract_all('x', NULL::hopeless, on_error => 'null');

-- What cannot be enforced is refused by name.
SELECT refusal('{"properties": {"tags": {"type": "array", "uniqueItems": true}}}');
SELECT refusal('{"properties": {"a": {"$ref": "other.json"}}}');

-- Schemas that would explode.
SELECT refusal('{"type": "string", "pattern": "^[ab]*a[ab]{40}$"}');
SELECT left(refusal(repeat('{"items": ', 5000) || '{}' || repeat('}', 5000)), 100);

-- Too few tokens for any answer.
SELECT refusal('{"type": "array", "minItems": 50}', max_tokens => 10);
SELECT infer_extract('x', NULL::person, max_tokens => 1, on_error => 'null', options => '{"on_length": "close"}');

-- A missing schema, wrong examples, and options that do not apply.
SELECT infer_extract('x', NULL::text);
SELECT infer_extract_all('x', NULL::text);
\set VERBOSITY terse
SELECT infer_json('x', NULL);
SELECT infer_extract('x', NULL::varchar(5));
SELECT infer_extract_all('x', NULL::jsonb);
SELECT infer_extract('x', NULL::person, on_error => 'null', examples => '{}');
SELECT infer_extract('x', NULL::person, on_error => 'null', examples => '[{"input": "y"}]');
SELECT infer_extract('x', NULL::person, on_error => 'null', examples => '[{"input": 1, "output": {}}]');
SELECT infer_extract_all('x', NULL::person, on_error => 'null', examples => '[{"input": "y", "output": {}}]');
SELECT infer_classify('x', '{a,b}', on_error => 'null', examples => '[{"input": "y", "output": "c"}]');
SELECT infer_if('x', 'y', on_error => 'null', examples => '[{"input": "y", "output": "maybe"}]');
SELECT infer_if('', 'y', on_error => 'null');
SELECT infer_extract('x', NULL::person, options => '{"verbatim": ["age"]}');
SELECT infer_extract('x', NULL::person, options => '{"verbatim": "name"}');
SELECT infer_extract('x', NULL::person, options => '{"on_length": "cut"}');
SELECT infer_extract('x', NULL::person, options => '{"regex": "a"}');
SELECT infer_extract('x', NULL::person, options => '{"stop": ["}"]}');
SELECT infer_extract('x', NULL::person, options => '{"raw": true}');
SELECT infer_generate('x', options => '{"verbatim": true}');

-- A JSON Schema must declare the names that verbatim gives, but may do so anywhere.
\set place '''{"$ref": "#/$defs/City", "$defs": {"City": {"required": ["zip"], "properties": {"city": {"type": "string"}, "enum": {"title": "Enum"}, "size": {"enum": [{"a": {"b": 1}}]}}}}}'''
SELECT infer_extract(NULL, :place, options => '{"verbatim": ["city", "zip", "enum", "b"]}');
SELECT infer_extract('x', :place, options => '{"verbatim": ["city", "City"]}');
SELECT infer_extract_all('x', :place, options => '{"verbatim": ["type"]}');
SELECT infer_json('x', :place, options => '{"verbatim": ["title"]}');
SELECT infer_json('x', '{"properties"', options => '{"verbatim": ["city"]}');

-- A NULL input runs nothing either.
SELECT infer_extract(NULL, NULL::person), infer_json(NULL, '{}'),
       (SELECT count(*) FROM infer_extract_all(NULL, NULL::person));
SELECT coalesce(sum(steps), 0) = :steps AS no_steps FROM infer_stats;
ROLLBACK;

-- A query that was parsed before its type changed must not read the new columns as the old.
CREATE TYPE changing AS (a text);
SET plan_cache_mode = force_custom_plan;
PREPARE stale(text) AS
SELECT length(a) FROM infer_extract_all($1, NULL::changing, max_tokens => 20, options => '{"on_length": "close"}');
ALTER TYPE changing ALTER ATTRIBUTE a TYPE int;
EXECUTE stale('The numbers are a=1234 and a=77.');
DROP TYPE changing;
SELECT * FROM infer_extract_all('x', NULL::record) AS t (a text, b int);
