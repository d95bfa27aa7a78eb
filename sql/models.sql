\pset format unaligned
\pset null (null)
SET client_min_messages = warning;

SELECT name, is_default, file, architecture, quantization, context_length, kv_type, kv_recent_window,
       device, size = (pg_stat_file(current_setting('infer.model_directory') || '/' || file)).size AS sized
FROM infer_models;

SELECT infer_add_model('small', '135m-q4_0.gguf');
SELECT infer_add_model(NULL, '135m-q4_0.gguf');
SELECT infer_add_model('', '135m-q4_0.gguf');
SELECT infer_add_model(repeat('m', 64), '135m-q4_0.gguf');
SELECT infer_add_model('m', '../135m-q4_0.gguf');
SELECT infer_add_model('m', 'https://example.invalid/model.gguf');
SELECT infer_add_model('m', '135m-q4_0.gguf', quantize => 'q3');
SELECT infer_add_model('m', '135m-q4_0.gguf', options => '{"context": 1}');
SELECT infer_add_model('m', '135m-q4_0.gguf', options => '{"context_length": 8193}');
\set VERBOSITY sqlstate
SELECT infer_add_model('m', 'missing.gguf');
SELECT infer_add_model('m', current_setting('config_file'));
\set VERBOSITY default
BEGIN READ ONLY;
SELECT infer_add_model('m', '135m-q4_0.gguf');
ROLLBACK;
SELECT name FROM infer_models;

-- A name is only text.
\set odd '''Tiny "model''''; --'''
SELECT infer_add_model(:odd, '135m-q4_0.gguf');
SELECT infer_alter_model(:odd, '{"context_length": 256, "kv_type": "q8_0", "kv_recent_window": 32}');
SELECT name, quantization, context_length, kv_type, kv_recent_window FROM infer_models ORDER BY name;
SELECT infer_generate('What is the capital of France?', :odd) LIKE '%Paris%' AS knows;

SELECT infer_alter_model('nope', '{}');
SELECT infer_alter_model(:odd, NULL);
SELECT infer_alter_model(:odd, '{"context_length": 0}');
SELECT infer_alter_model(:odd, '{"context_length": 8193}');
SELECT infer_alter_model(:odd, '{"kv_type": "f32"}');
SELECT infer_alter_model(:odd, '{"kv_recent_window": 33}');
SELECT infer_alter_model(:odd, '{"kv_recent_window": 4128}');
SELECT infer_alter_model(:odd, '{"chat_template": ""}');
SELECT infer_alter_model(:odd, '{"chat_template": "{% if %}"}');
SELECT infer_add_model('broken', '135m-q8_0.gguf', options => '{"chat_template": "{% if %}"}');
SELECT infer_alter_model(:odd, jsonb_build_object('chat_template', repeat('x', 262145)));
SELECT infer_alter_model(:odd, jsonb_build_object('chat_template', repeat('x', 262144)));
SELECT infer_alter_model(:odd, '{"allowed_role": "regress_nobody"}');

-- An option that is not given stays, and null restores the default.
SELECT infer_alter_model(:odd, '{"context_length": null, "kv_recent_window": null}');
SELECT context_length, kv_type, kv_recent_window FROM infer_models WHERE name = :odd;

-- The argument beats the setting, which beats the database's default.
\set hi '''[{"role": "user", "content": "Hi"}]'''
SELECT infer_alter_model(:odd, '{"chat_template": "Q: {{ messages[0].content }} A:"}');
SELECT infer_set_default_model(:odd);
SELECT name FROM infer_models WHERE is_default;
SELECT infer_render(:hi);
SET infer.model = 'small';
SELECT left(infer_render(:hi), 12) AS by_setting, infer_render(:hi, :odd) AS by_argument;
RESET infer.model;
SELECT infer_set_default_model('nope');

-- A statement sees its own changes.
DO $$
BEGIN
    PERFORM infer_render('[{"role": "user", "content": "Hi"}]');
    PERFORM infer_alter_model(name, '{"chat_template": "changed"}') FROM infer_models WHERE is_default;
    RAISE WARNING '%', infer_render('[{"role": "user", "content": "Hi"}]');
END $$;

-- A replaced model is still the default, and starts with fresh options.
SELECT infer_add_model(:odd, '135m-f16.gguf', replace => true);
SELECT is_default, quantization, kv_type, engine_pid FROM infer_models WHERE name = :odd;
SELECT infer_load_model(:odd);
SELECT engine_pid > 0 AS loaded FROM infer_models WHERE name = :odd;
SELECT infer_unload_model(:odd), infer_unload_model(:odd);
SELECT engine_pid FROM infer_models WHERE name = :odd;

RESET client_min_messages;
SELECT infer_drop_model(:odd);
SELECT infer_drop_model(:odd);
SELECT infer_drop_model(:odd, if_exists => true);
SELECT infer_generate('Hi');
SELECT infer_set_default_model('small');

-- A dump could bring any file name, and none leads out of the model directory.
BEGIN;
UPDATE infer_model_catalog SET file = '../data/PG_VERSION';
SELECT infer_generate('Hi');
ROLLBACK;

-- Nothing is looked up through search_path.
CREATE SCHEMA regress_trap;
CREATE TABLE regress_trap.infer_model_catalog (LIKE infer_model_catalog);
CREATE FUNCTION regress_trap.sprung(text, text) RETURNS boolean LANGUAGE plpgsql
AS $$BEGIN RAISE 'trap'; END$$;
CREATE OPERATOR regress_trap.= (LEFTARG = text, RIGHTARG = text, FUNCTION = regress_trap.sprung);
CREATE FUNCTION regress_trap.infer_stream_rows(text, text, text, bigint, float8, bigint, text, jsonb, jsonb)
RETURNS SETOF infer_piece LANGUAGE plpgsql AS $$BEGIN RAISE 'trap'; END$$;
SET search_path = regress_trap, pg_catalog;
SET client_min_messages = error;
SELECT public.infer_add_model('m', '135m-q4_0.gguf'), public.infer_alter_model('m', '{}');
SELECT name FROM public.infer_models ORDER BY name;
SELECT count(*) FROM public.infer_stream('Hi', max_tokens => 1);
SELECT public.infer_drop_model('m');
RESET search_path;
DROP SCHEMA regress_trap CASCADE;
