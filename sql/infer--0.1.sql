\echo Use "CREATE EXTENSION infer" to load this file. \quit

-- Calling a model
--
-- The library knows these functions' arguments by name: src/pg/call/arguments.c lists them.
-- NULL means the default, so none can be STRICT. They are STABLE, because VOLATILE would stop the
-- planner from flattening views and make it run more calls, and never IMMUTABLE, because the
-- model behind a name can change. The cost puts them after every ordinary condition.

CREATE FUNCTION infer_generate(
    prompt text,
    model text DEFAULT NULL,
    system_prompt text DEFAULT NULL,
    max_tokens bigint DEFAULT NULL,
    temperature float8 DEFAULT NULL,
    seed bigint DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_generate IS 'a model''s answer to a prompt';

CREATE FUNCTION infer_chat(
    messages jsonb,
    model text DEFAULT NULL,
    system_prompt text DEFAULT NULL,
    max_tokens bigint DEFAULT NULL,
    temperature float8 DEFAULT NULL,
    seed bigint DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_chat IS 'a model''s next turn in a conversation';

CREATE TYPE infer_result AS (
    text text,
    finish_reason text,
    prompt_tokens int,
    cached_tokens int,
    output_tokens int,
    error text);
COMMENT ON TYPE infer_result IS 'an answer, why it ended, and its token counts';

CREATE FUNCTION infer_complete(
    prompt text DEFAULT NULL,
    model text DEFAULT NULL,
    system_prompt text DEFAULT NULL,
    max_tokens bigint DEFAULT NULL,
    temperature float8 DEFAULT NULL,
    seed bigint DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL,
    messages jsonb DEFAULT NULL)
RETURNS infer_result LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_complete IS
    'a model''s answer to a prompt or to messages, with why it ended and its token counts';

CREATE TYPE infer_piece AS (
    n int,
    piece text,
    finish_reason text,
    prompt_tokens int,
    cached_tokens int,
    output_tokens int);
COMMENT ON TYPE infer_piece IS 'a row of infer_stream; only the last one has the final four fields';

-- VOLATILE, so that the wrapper's subquery calls it once and not once for each column.
CREATE FUNCTION infer_stream_rows(
    prompt text, model text, system_prompt text, max_tokens bigint, temperature float8,
    seed bigint, on_error text, options jsonb, messages jsonb)
RETURNS SETOF infer_piece LANGUAGE c VOLATILE PARALLEL RESTRICTED COST 10000 ROWS 100
AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_stream_rows IS 'implementation of infer_stream';

-- A function scan collects every row before it returns the first. The planner inlines this wrapper
-- into a subquery, which does not. STRICT, VOLATILE, SECURITY DEFINER or SET would prevent that.
CREATE FUNCTION infer_stream(
    prompt text DEFAULT NULL,
    model text DEFAULT NULL,
    system_prompt text DEFAULT NULL,
    max_tokens bigint DEFAULT NULL,
    temperature float8 DEFAULT NULL,
    seed bigint DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL,
    messages jsonb DEFAULT NULL)
RETURNS SETOF infer_piece LANGUAGE sql STABLE PARALLEL RESTRICTED COST 10000 ROWS 100
BEGIN ATOMIC
    SELECT (r).*
    FROM (SELECT @extschema@.infer_stream_rows(prompt, model, system_prompt, max_tokens,
              temperature, seed, on_error, options, messages) AS r) AS pieces;
END;
COMMENT ON FUNCTION infer_stream IS 'a model''s answer, piece by piece as it is generated';

CREATE FUNCTION infer_tokenize(input text, model text DEFAULT NULL)
RETURNS int[] LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_tokenize IS 'the token ids of plain text';

CREATE FUNCTION infer_detokenize(tokens int[], model text DEFAULT NULL)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_detokenize IS 'the text of token ids';

CREATE FUNCTION infer_count_tokens(input text, model text DEFAULT NULL)
RETURNS int LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_count_tokens IS 'the number of tokens in plain text';

CREATE FUNCTION infer_render(messages jsonb, model text DEFAULT NULL, options jsonb DEFAULT NULL)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_render IS 'the prompt that a model''s chat template makes of messages';

CREATE FUNCTION infer_logprobs(input text, model text DEFAULT NULL)
RETURNS TABLE (n int, token int, piece text, logprob float8)
LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_logprobs IS
    'the log probability of each token of plain text, given those before it';

-- Models

-- src/pg/models/catalog.c lists these columns too, and writes rows without running constraints.
CREATE TABLE infer_model_catalog (
    name text COLLATE "C" PRIMARY KEY,
    is_default boolean NOT NULL,
    file text NOT NULL,
    source text NOT NULL,
    quantize text NOT NULL,
    revision text,
    sha256 text NOT NULL,
    architecture text NOT NULL,
    quantization text NOT NULL,
    size bigint NOT NULL,
    trained_context int NOT NULL,
    context_length int,
    kv_type text NOT NULL,
    kv_recent_window int NOT NULL,
    chat_template text,
    -- A name, not a regrole, so that a dump restores before or without the role.
    allowed_role text);
COMMENT ON TABLE infer_model_catalog IS
    'this database''s models; change it with infer_add_model and the like';

SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_model_catalog', '');
-- Without this, pg_dump fails for the database's owner.
GRANT SELECT ON infer_model_catalog TO pg_database_owner;

CREATE FUNCTION infer_add_model(
    name text,
    source text,
    quantize text DEFAULT 'q8_0',
    options jsonb DEFAULT NULL,
    replace boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_add_model IS
    'add a model from the model directory, an absolute path or hf://owner/repo';

CREATE FUNCTION infer_alter_model(name text, options jsonb)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_alter_model IS 'change a model''s options; null restores a default';

CREATE FUNCTION infer_set_default_model(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_set_default_model IS 'choose the model for calls that name none';

CREATE FUNCTION infer_drop_model(name text, if_exists boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_drop_model IS
    'drop a model, and its file if infer made it and no other model uses it';

CREATE FUNCTION infer_load_model(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_load_model IS 'start a model''s engine ahead of its first call';

CREATE FUNCTION infer_unload_model(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_unload_model IS 'stop a model''s engine once its calls have finished';

CREATE FUNCTION infer_fetch_model(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_fetch_model IS 'make a model''s file again from its recorded source';

REVOKE ALL ON FUNCTION
    infer_add_model, infer_alter_model, infer_set_default_model, infer_drop_model,
    infer_load_model, infer_unload_model, infer_fetch_model
FROM PUBLIC;

-- Views

CREATE FUNCTION infer_stats_rows()
RETURNS TABLE (
    model text, engine_pid int, requests bigint, steps bigint, prompt_tokens bigint,
    cached_tokens bigint, output_tokens bigint, preemptions bigint, restarts bigint,
    kv_pages_active bigint, kv_pages_cached bigint, kv_bytes bigint)
LANGUAGE c PARALLEL RESTRICTED ROWS 5 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_stats_rows IS 'implementation of infer_stats and infer_models';

CREATE FUNCTION infer_activity_rows()
RETURNS TABLE (
    pid int, datid oid, usesysid oid, model text, state text, submitted timestamptz,
    prompt_tokens int, cached_tokens int, output_tokens int)
LANGUAGE c PARALLEL RESTRICTED ROWS 30 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_activity_rows IS 'implementation of infer_activity';

CREATE VIEW infer_models AS
SELECT m.name, m.is_default, m.file, m.architecture, m.quantization, m.size,
       coalesce(m.context_length, m.trained_context) AS context_length,
       m.kv_type, m.kv_recent_window, m.allowed_role, text 'cpu' AS device, s.engine_pid,
       m.revision, m.sha256
FROM infer_model_catalog AS m
LEFT JOIN infer_stats_rows() AS s ON s.model OPERATOR(pg_catalog.=) m.name;
COMMENT ON VIEW infer_models IS 'this database''s models; engine_pid is set while one is loaded';

CREATE VIEW infer_stats AS
SELECT model, requests, steps, prompt_tokens, cached_tokens, output_tokens, preemptions, restarts,
       kv_pages_active, kv_pages_cached, kv_bytes
FROM infer_stats_rows();
COMMENT ON VIEW infer_stats IS 'each model''s work since the server started, and its KV cache now';

CREATE VIEW infer_activity AS
SELECT a.pid, d.datname, pg_catalog.pg_get_userbyid(a.usesysid) AS usename, a.model, a.state,
       a.submitted, a.prompt_tokens, a.cached_tokens, a.output_tokens
FROM infer_activity_rows() AS a
LEFT JOIN pg_catalog.pg_database AS d ON d.oid OPERATOR(pg_catalog.=) a.datid;
COMMENT ON VIEW infer_activity IS 'the requests in flight that the current role may see';

GRANT SELECT ON infer_models, infer_stats, infer_activity TO PUBLIC;
