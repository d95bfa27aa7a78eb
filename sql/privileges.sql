\pset format unaligned
\pset null (null)
SET client_min_messages = error;
SET infer.max_tokens = 1;
CREATE ROLE regress_user;
CREATE ROLE regress_team;
CREATE ROLE regress_manager;
CREATE ROLE regress_monitor IN ROLE pg_read_all_stats;
SELECT current_setting('infer.model_directory') || '/135m-q4_0.gguf' AS path \gset

-- Anyone may call a model, and nobody else may manage one.
SET ROLE regress_user;
SELECT infer_generate('Hi') IS NOT NULL AS answered;
SELECT infer_json('Hi', '{"const": true}', max_tokens => 5), infer_classify('Hi', '{only}'),
       infer_agg('Hi'::text) IS NOT NULL AS answered;
SELECT name FROM infer_models;
SELECT infer_add_model('m', '135m-q4_0.gguf');
SELECT infer_alter_model('small', '{}');
SELECT infer_set_default_model('small');
SELECT infer_drop_model('small');
SELECT infer_load_model('small');
SELECT infer_unload_model('small');
SELECT infer_fetch_model('small');
SELECT source FROM infer_model_catalog;
\set VERBOSITY sqlstate
SHOW infer.model_directory;
SET infer.max_calls_per_statement = 0;
SET infer.max_pending_requests = 1000000;
\set VERBOSITY default
RESET ROLE;

-- Only the functions that manage models are closed to the public.
SELECT string_agg(proname, ' ' ORDER BY proname) AS closed
FROM pg_proc WHERE proname LIKE 'infer%' AND NOT has_function_privilege('regress_user', oid, 'EXECUTE');

-- EXECUTE is all that a manager needs, but for absolute paths.
GRANT EXECUTE ON FUNCTION infer_add_model, infer_fetch_model, infer_drop_model TO regress_manager;
SELECT infer_add_model('by_path', :'path');
SET ROLE regress_manager;
SELECT infer_add_model('private', '135m-q8_0.gguf', options => '{"allowed_role": "regress_team"}');
SELECT infer_add_model('m', :'path');
SELECT infer_add_model('m', '../data/postgresql.conf');
SELECT infer_fetch_model('by_path');
RESET ROLE;
GRANT pg_read_server_files TO regress_manager;
SET ROLE regress_manager;
SELECT infer_fetch_model('by_path'), infer_drop_model('by_path');

-- allowed_role covers every function, and outlasts a replacement.
SELECT infer_add_model('private', '135m-q8_0.gguf', replace => true);
SET ROLE regress_user;
SELECT infer_generate('Hi', 'private', on_error => 'null');
SELECT infer_count_tokens('Hi', 'private');
\set VERBOSITY terse
SELECT infer_chat('[]', 'private');
SELECT infer_complete('Hi', 'private');
SELECT infer_stream('Hi', 'private');
SELECT infer_submit('Hi', 'private');
SELECT infer_embed('Hi', 'private');
SELECT infer_logprobs('Hi', 'private');
SELECT infer_render('[]', 'private');
SELECT infer_tokenize('Hi', 'private');
SELECT infer_detokenize('{1}', 'private');
SELECT infer_json('Hi', '{}', model => 'private');
SELECT infer_extract('Hi', NULL::int, model => 'private');
SELECT infer_extract_all('Hi', NULL::int, model => 'private');
SELECT infer_classify('Hi', '{a,b}', model => 'private');
SELECT infer_scores('Hi', '{a,b}', model => 'private');
SELECT infer_if('It greets', 'Hi', model => 'private');
SELECT infer_probability('It greets', 'Hi', model => 'private');
SELECT infer_agg('Hi', NULL, '{"model": "private", "on_error": "null"}');
SELECT infer_agg_answer('Hi', '{"model": "private"}');
\set VERBOSITY default
RESET ROLE;
GRANT regress_team TO regress_user;
SET ROLE regress_user;
SELECT infer_count_tokens('Hi', 'private');

-- Once the role is gone, only superusers are left.
RESET ROLE;
DROP ROLE regress_team;
SELECT infer_count_tokens('Hi', 'private');
SET ROLE regress_user;
SELECT infer_count_tokens('Hi', 'private');

-- One role's prompts give another no cache hit.
SELECT cached_tokens FROM infer_complete('a secret of some length', options => '{"raw": true}');
SELECT cached_tokens > 0 AS hit FROM infer_complete('a secret of some length', options => '{"raw": true}');
SET ROLE regress_manager;
SELECT cached_tokens FROM infer_complete('a secret of some length', options => '{"raw": true}');

-- Nor does it see the other's requests.
SET ROLE regress_user;
BEGIN;
DECLARE endless CURSOR FOR
    SELECT n FROM infer_stream('Count.', max_tokens => 8000, options => '{"ignore_eos": true}');
FETCH endless;
SELECT usename FROM infer_activity;
SET ROLE regress_manager;
SELECT usename FROM infer_activity;
SELECT count(*) FROM infer_activity_rows();
SET ROLE regress_monitor;
SELECT usename FROM infer_activity;
RESET ROLE;
SELECT usename FROM infer_activity;
COMMIT;

SELECT infer_drop_model('private');
DROP OWNED BY regress_manager;
DROP ROLE regress_user, regress_manager, regress_monitor;
