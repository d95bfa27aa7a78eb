-- Extraction on a real model. Only the plainest facts are expected of it: the rest is forced.
\pset format unaligned
\pset null (null)
BEGIN;
\set ON_ERROR_ROLLBACK on
SET LOCAL infer.max_tokens = 40;
\set text '''Anna is 34 years old.'''
CREATE TYPE person AS (name text, age int);

SELECT *, pg_typeof(p) FROM infer_extract(:text, NULL::person) AS p;
SELECT infer_schema(NULL::person) AS schema \gset
SELECT infer_extract(:text, :'schema') AS text, infer_extract(:text, :'schema'::json) AS json;
SELECT infer_extract(:text, jsonb '{"properties": {"age": {"type": "integer"}}, "type": "object",
                                    "required": ["age"], "additionalProperties": false}') AS jsonb;
SELECT infer_extract(:text, NULL::smallint, 'Give the age.') AS scalar;
SELECT infer_extract('The constant is 6.02e23', NULL::float8) AS large,
       infer_extract('The constant is 1.5e-9', NULL::real) AS small;

-- An object that is open only by default keeps to its keys, and the optional ones are written.
SELECT infer_extract('Bob is 41 and lives in Oslo.', '{"type": "object", "required": ["name", "age"],
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"},
                   "city": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": null}}}');

-- A table's row leaves its identity and generated columns NULL.
CREATE TABLE people (id int GENERATED ALWAYS AS IDENTITY, gone date, name text NOT NULL,
                     shout text GENERATED ALWAYS AS (upper(name)) STORED, age int NOT NULL);
ALTER TABLE people DROP COLUMN gone;
SELECT * FROM infer_extract(:text, NULL::people);

-- Items come in FROM and in the select list alike, and a NULL input has none.
\set examples '''[{"input": "Tom is 8. Sue is 61.", "output": [{"age": 8, "name": "Tom"}, {"age": 61, "name": "Sue"}]}]'''
\set two '''Anna is 34. Bob is 50.'''
SELECT * FROM infer_extract_all('Ann is 30, Bob is 41 and Cy is 7.', NULL::person, max_tokens => 60);
SELECT * FROM infer_extract_all(:two, NULL::people, examples => :examples);
SELECT infer_extract_all(:two, NULL::people, examples => :examples);
CREATE DOMAIN named AS people CHECK ((VALUE).name <> '');
SELECT to_jsonb(whole) FROM infer_extract_all(:two, NULL::named, examples => :examples) AS whole;
DROP DOMAIN named;
SELECT * FROM infer_extract_all(:two, infer_schema(NULL::people), examples => :examples) WITH ORDINALITY;
SELECT id, name FROM (VALUES (1, NULL), (2, :two)) AS v (id, body)
LEFT JOIN LATERAL (SELECT name FROM infer_extract_all(body, NULL::people, examples => :examples)) AS p ON true;

-- Every function that takes a schema obeys it, whatever the prompt asks.
\set forced '''{"const": {"é": [1.50, null, "a\\"b"]}}'''
SELECT infer_json('Say no.', :forced) AS json,
       infer_chat('[{"role": "user", "content": "Say no."}]', schema => :forced)::jsonb AS chat,
       (SELECT text::jsonb FROM infer_complete('Say no.', schema => :forced)) AS complete,
       (SELECT string_agg(piece, '')::jsonb FROM infer_stream('Say no.', schema => :forced)) AS stream;
SELECT infer_generate('Say no.', options => '{"regex": "[0-9]{3}-é"}') ~ '^[0-9]{3}-é$' AS regex;

-- verbatim ignores case, and a named field covers all that is inside it.
\set nested '''{"const": {"a": "ANNA", "b": "Zed", "c": {"d": ["years", "Zed", 7]}, "e": "Zed"}}'''
SELECT verbatim, infer_json(:text, :nested, max_tokens => 99, options => jsonb_build_object('verbatim', verbatim))
FROM unnest('{false, true, "[\"c\"]", "[\"a\", \"b\"]"}'::jsonb[]) AS verbatim;
SELECT * FROM infer_extract(:text, NULL::person, options => '{"verbatim": true}');
SELECT infer_json(:text, '{"const": [""]}', options => '{"verbatim": true}') AS empty;
CREATE DOMAIN long_name AS varchar(4) CHECK (length(VALUE) = 4);
CREATE TABLE named (name long_name NOT NULL);
SELECT infer_extract('Al', NULL::named, options => '{"verbatim": ["name"]}');

-- An answer that is not whole fails its row, unless it is closed in time.
\set story '''Tell a long story.'', ''{"type": "array", "items": {"type": "string"}, "minItems": 2}'', max_tokens => 5'
SELECT infer_json(:story);
\echo :LAST_ERROR_SQLSTATE
SELECT infer_json(:story, on_error => 'null');
SELECT jsonb_array_length(infer_json(:story, options => '{"on_length": "close"}'));

-- Closing makes up no value that can be null, and no item.
CREATE TYPE sale AS (buyer text, age int, price numeric(5, 2), note text);
SELECT s.* FROM generate_series(21, 23) AS n,
     infer_extract('Anna Maria Smith, 34, paid 7.50.', NULL::sale, max_tokens => n,
                   options => '{"on_length": "close"}') AS s;
SELECT DISTINCT p.* FROM generate_series(20, 28, 2) AS n,
     infer_extract_all(:two, NULL::people, examples => :examples, max_tokens => n,
                       options => '{"on_length": "close"}') AS p ORDER BY name;

-- A CHECK that is no grammar fails only its row, be it false or an error.
CREATE DOMAIN not_34 AS int CHECK (VALUE % 34 <> 0);
CREATE DOMAIN divides AS int CHECK (100 / (VALUE - 34) < 1000);
CREATE TABLE picky (age not_34 NOT NULL);
CREATE TABLE touchy (age divides NOT NULL);
CREATE TABLE bios AS VALUES (:text), ('Bob is 50 years old.');
SELECT infer_extract(column1, NULL::picky) FROM bios;
\echo :LAST_ERROR_SQLSTATE
SELECT infer_extract(column1, NULL::picky, on_error => 'null') AS is_false,
       infer_extract(column1, NULL::touchy, on_error => 'null') AS raises
FROM bios;
-- Calls that share a job count once, whichever of them fails.
CREATE TABLE easy (age int NOT NULL);
SELECT infer_extract(:text, NULL::easy, on_error => 'null') AS first,
       infer_extract(:text, NULL::picky, on_error => 'null') AS second;
SELECT * FROM infer_extract_all(:two, NULL::picky, on_error => 'null',
    examples => '[{"input": "Tom is 8. Sue is 61.", "output": [{"age": 8}, {"age": 61}]}]');
ROLLBACK;
