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
    options jsonb DEFAULT NULL,
    examples jsonb DEFAULT NULL)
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
    options jsonb DEFAULT NULL,
    examples jsonb DEFAULT NULL,
    schema text DEFAULT NULL)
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
    messages jsonb DEFAULT NULL,
    examples jsonb DEFAULT NULL,
    schema text DEFAULT NULL)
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
    seed bigint, on_error text, options jsonb, messages jsonb, examples jsonb, schema text)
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
    messages jsonb DEFAULT NULL,
    examples jsonb DEFAULT NULL,
    schema text DEFAULT NULL)
RETURNS SETOF infer_piece LANGUAGE sql STABLE PARALLEL RESTRICTED COST 10000 ROWS 100
BEGIN ATOMIC
    SELECT (r).*
    FROM (SELECT @extschema@.infer_stream_rows(prompt, model, system_prompt, max_tokens,
              temperature, seed, on_error, options, messages, examples, schema) AS r) AS pieces;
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

CREATE FUNCTION infer_embed(
    input text,
    model text DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL)
RETURNS real[] LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_embed IS 'the embedding of a text, of unit length';

-- Typed answers
--
-- A function has an overload for each form of its second argument. The one for text takes untyped
-- literals and parameters, which would be ambiguous without it. json and jsonb need their own, or
-- they would pass for a type to extract.

DO $do$
DECLARE
    f record;
    form text;
BEGIN
    FOR f IN SELECT * FROM (VALUES
        ('infer_json', 'prompt text, schema %s', '{text, json, jsonb}'::text[], 'jsonb',
         'a model''s answer to a prompt, as JSON that fits a schema'),
        ('infer_extract', 'input text, schema %s, instruction text DEFAULT NULL',
         '{text, json, jsonb}', 'jsonb',
         'what a text states, as JSON that fits a schema'),
        ('infer_extract', 'input text, schema %s, instruction text DEFAULT NULL',
         '{anyelement}', 'anyelement',
         'what a text states, as a value of the type of NULL::some_type'),
        ('infer_extract_all', 'input text, schema %s, instruction text DEFAULT NULL',
         '{text, json, jsonb}', 'SETOF jsonb ROWS 5',
         'each item that a text states, as JSON that fits a schema'),
        ('infer_extract_all', 'input text, schema %s, instruction text DEFAULT NULL',
         '{anyelement}', 'SETOF anyelement ROWS 5',
         'each item that a text states, as a value of the type of NULL::some_type'),
        ('infer_classify', 'input text, labels %s, instruction text DEFAULT NULL',
         '{text[], text, json, jsonb}', 'text',
         'the label that fits a text best'),
        ('infer_classify', 'input text, labels %s, instruction text DEFAULT NULL',
         '{anyenum}', 'anyenum',
         'the value of NULL::some_enum that fits a text best'),
        ('infer_scores', 'input text, labels %s, instruction text DEFAULT NULL',
         '{text[], text, json, jsonb}', 'TABLE (label text, probability float8) ROWS 10',
         'how well each label fits a text, the best first'),
        ('infer_scores', 'input text, labels %s, instruction text DEFAULT NULL',
         '{anyenum}', 'TABLE (label anyenum, probability float8) ROWS 10',
         'how well each value of NULL::some_enum fits a text, the best first'),
        ('infer_if', 'condition text, input %s', '{text}', 'boolean',
         'whether a condition, in plain words, holds for a text'),
        ('infer_probability', 'condition text, input %s', '{text}', 'float8',
         'the probability that a condition, in plain words, holds for a text')
    ) AS functions (name, arguments, forms, result, comment)
    LOOP
        FOREACH form IN ARRAY f.forms LOOP
            EXECUTE format(
                $$CREATE FUNCTION %1$I(%2$s,
                    model text DEFAULT NULL,
                    system_prompt text DEFAULT NULL,
                    max_tokens bigint DEFAULT NULL,
                    temperature float8 DEFAULT NULL,
                    seed bigint DEFAULT NULL,
                    on_error text DEFAULT NULL,
                    options jsonb DEFAULT NULL,
                    examples jsonb DEFAULT NULL)
                RETURNS %3$s LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
                COMMENT ON FUNCTION %1$I(%4$s, text, text, bigint, float8, bigint, text, jsonb, jsonb)
                IS %5$L$$,
                f.name, format(f.arguments, form), f.result,
                replace(format(f.arguments, form), ' DEFAULT NULL', ''), f.comment);
        END LOOP;
    END LOOP;
END $do$;

CREATE FUNCTION infer_schema(type anyelement)
RETURNS json LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_schema IS 'the JSON Schema of NULL::some_type';

-- The planner turns infer_agg into infer_agg_answer(infer_agg_prompt(...)), so that the last calls
-- of many groups make one batch: see src/pg/typed/aggregate_plan.c.

CREATE FUNCTION infer_agg_answer(prompt text, aggregate_options jsonb)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_agg_answer IS 'implementation of infer_agg';

CREATE FUNCTION infer_agg_final_prompt(internal)
RETURNS text LANGUAGE c STRICT STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_agg_final_prompt IS 'implementation of infer_agg';

CREATE FUNCTION infer_agg_final(internal)
RETURNS text LANGUAGE c STRICT STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_agg_final IS 'implementation of infer_agg';

DO $do$
DECLARE
    arguments text;
BEGIN
    FOREACH arguments IN ARRAY ARRAY[
        'input text', 'input text, instruction text', 'input text, instruction text, options jsonb']
    LOOP
        EXECUTE format($$
            CREATE FUNCTION infer_agg_step(internal, %1$s)
            RETURNS internal LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
            COMMENT ON FUNCTION infer_agg_step(internal, %1$s) IS 'implementation of infer_agg';

            CREATE AGGREGATE infer_agg_prompt(%1$s) (sfunc = infer_agg_step, stype = internal,
                sspace = 32768, finalfunc = infer_agg_final_prompt, parallel = restricted);
            COMMENT ON AGGREGATE infer_agg_prompt(%1$s) IS 'implementation of infer_agg';

            CREATE AGGREGATE infer_agg(%1$s) (sfunc = infer_agg_step, stype = internal,
                sspace = 32768, finalfunc = infer_agg_final, parallel = restricted);
            COMMENT ON AGGREGATE infer_agg(%1$s) IS 'a model''s one answer for a group of texts'$$,
            arguments);
    END LOOP;
END $do$;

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
    dimensions int NOT NULL,
    is_for_embedding boolean NOT NULL,
    context_length int,
    kv_type text NOT NULL,
    kv_recent_window int NOT NULL,
    chat_template text,
    -- A name, not a regrole, so that a dump restores before or without the role.
    allowed_role text,
    draft_model text COLLATE "C",
    -- -1 for as many as fit.
    gpu_layers int NOT NULL);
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
COMMENT ON FUNCTION infer_set_default_model IS
    'choose the model, among those of its kind, for calls that name none';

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
    cached_tokens bigint, output_tokens bigint, draft_tokens bigint, accepted_tokens bigint,
    preemptions bigint, restarts bigint, kv_pages_active bigint, kv_pages_cached bigint,
    kv_bytes bigint, device text, gpu_layers int)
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
       m.kv_type, m.kv_recent_window, m.allowed_role, s.device, s.engine_pid,
       m.revision, m.sha256,
       CASE WHEN m.is_for_embedding THEN 'embedding' ELSE 'generation' END AS kind, m.dimensions,
       m.draft_model, s.gpu_layers
FROM infer_model_catalog AS m
LEFT JOIN infer_stats_rows() AS s ON s.model OPERATOR(pg_catalog.=) m.name;
COMMENT ON VIEW infer_models IS 'this database''s models; engine_pid is set while one is loaded';

CREATE VIEW infer_stats AS
SELECT model, requests, steps, prompt_tokens, cached_tokens, output_tokens, draft_tokens,
       accepted_tokens, preemptions, restarts, kv_pages_active, kv_pages_cached, kv_bytes
FROM infer_stats_rows();
COMMENT ON VIEW infer_stats IS 'each model''s work since the server started, and its KV cache now';

CREATE VIEW infer_activity AS
SELECT a.pid, d.datname, pg_catalog.pg_get_userbyid(a.usesysid) AS usename, a.model, a.state,
       a.submitted, a.prompt_tokens, a.cached_tokens, a.output_tokens
FROM infer_activity_rows() AS a
LEFT JOIN pg_catalog.pg_database AS d ON d.oid OPERATOR(pg_catalog.=) a.datid;
COMMENT ON VIEW infer_activity IS 'the requests in flight that the current role may see';

GRANT SELECT ON infer_models, infer_stats, infer_activity TO PUBLIC;

-- Jobs
--
-- src/pg/jobs lists these tables' columns too, and writes rows without running constraints.

CREATE SEQUENCE infer_job_ids AS int;
COMMENT ON SEQUENCE infer_job_ids IS 'numbers jobs';

CREATE TYPE infer_job_table;
CREATE FUNCTION infer_job_table_in(cstring) RETURNS infer_job_table
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_job_table_in IS 'reads an infer_job_table';
CREATE FUNCTION infer_job_table_out(infer_job_table) RETURNS cstring
LANGUAGE internal STABLE STRICT AS 'regclassout';
COMMENT ON FUNCTION infer_job_table_out IS 'writes an infer_job_table';
CREATE TYPE infer_job_table (INPUT = infer_job_table_in, OUTPUT = infer_job_table_out, LIKE = regclass);
COMMENT ON TYPE infer_job_table IS
    'like regclass, but a missing table is read as 0, so that a partial dump can be restored';
CREATE CAST (infer_job_table AS oid) WITHOUT FUNCTION;
COMMENT ON CAST (infer_job_table AS oid) IS 'a job''s table, or 0';

CREATE TABLE infer_job_catalog (
    id int PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    relation infer_job_table NOT NULL,
    owner regrole NOT NULL,
    key_count int NOT NULL,
    assigns_row boolean NOT NULL,
    expression text NOT NULL,
    condition text,
    manual boolean NOT NULL,
    paused boolean NOT NULL,
    search_path text NOT NULL,
    model text,
    embedding_model text,
    max_tokens int NOT NULL,
    backfill_left bigint NOT NULL,
    backfill_after text[],
    done bigint NOT NULL,
    rate float8,
    last_run timestamptz,
    error text,
    error_code text,
    error_since timestamptz,
    retry_at timestamptz);
COMMENT ON TABLE infer_job_catalog IS
    'this database''s jobs; change it with infer_create_job and the like';

-- Lane 0 holds new and changed rows, 1 those of a backfill or a refresh, and 2 those that failed.
CREATE TABLE infer_job_queue (
    job int NOT NULL,
    lane int NOT NULL,
    due timestamptz NOT NULL,
    key_hash bigint NOT NULL,
    key text[] NOT NULL,
    attempts int NOT NULL,
    hops int NOT NULL,
    echoes int NOT NULL,
    backfill boolean NOT NULL,
    sqlstate text,
    message text,
    detail text);
CREATE INDEX infer_job_queue_due ON infer_job_queue (job, lane, due);
CREATE INDEX infer_job_queue_key ON infer_job_queue (job, key_hash);
-- It has no key, and a publication FOR ALL TABLES takes it in.
ALTER TABLE infer_job_queue REPLICA IDENTITY FULL;
COMMENT ON TABLE infer_job_queue IS 'the keys of the rows that jobs have yet to fill, or failed on';

CREATE FUNCTION infer_job_trigger() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_job_trigger IS 'queues a job''s new and changed rows';

CREATE FUNCTION infer_create_job(
    name text,
    relation regclass,
    target_column text,
    expression text,
    condition text DEFAULT NULL,
    mode text DEFAULT 'continuous')
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_create_job(text, regclass, text, text, text, text) IS
    'keep a column filled from an expression, in the background';

CREATE FUNCTION infer_create_job(
    name text,
    relation regclass,
    target_column text[],
    expression text,
    condition text DEFAULT NULL,
    mode text DEFAULT 'continuous')
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_create_job(text, regclass, text[], text, text, text) IS
    'keep several columns filled from the fields of a row expression, in the background';

CREATE FUNCTION infer_alter_job(
    name text,
    expression text DEFAULT NULL,
    condition text DEFAULT NULL,
    mode text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_alter_job IS 'change what is given of a job; existing values stay';

CREATE FUNCTION infer_pause_job(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_pause_job IS 'stop filling a job''s rows, but go on queueing them';

CREATE FUNCTION infer_resume_job(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_resume_job IS 'go on with a job that is paused, or stopped by an error';

CREATE FUNCTION infer_retry_job(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_retry_job IS 'queue a job''s failed rows again';

CREATE FUNCTION infer_refresh_job(name text, condition text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_refresh_job IS 'queue all of a job''s rows, or those that match';

CREATE FUNCTION infer_drop_job(name text, if_exists boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_drop_job IS 'drop a job with its triggers and queue; its values stay';

CREATE FUNCTION infer_drop_stray_triggers(relation regclass) RETURNS int
LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_drop_stray_triggers IS
    'drop a table''s triggers whose jobs were not restored, and return how many';

CREATE FUNCTION infer_job_fault(relation oid, job int) RETURNS text
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_job_fault IS 'what keeps a job from seeing writes; use the view infer_jobs';

-- A SET clause would keep it from committing.
CREATE PROCEDURE infer_run_job(name text) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE infer_run_job IS 'run a job until its queue is empty';

-- Each operator here has the exact types of one in pg_catalog, so no other can be chosen.
CREATE VIEW infer_jobs WITH (security_barrier) AS
SELECT j.name, c.oid::regclass AS relation,
       ARRAY(SELECT a.attname::text
             FROM pg_catalog.pg_trigger AS t,
                  pg_catalog.generate_series(j.key_count, pg_catalog.cardinality(t.tgattr) - 1) AS n,
                  pg_catalog.pg_attribute AS a
             WHERE t.tgrelid = c.oid AND t.tgfoid = '@extschema@.infer_job_trigger()'::regprocedure::oid
               AND t.tgargs = j.id::text::bytea || pg_catalog.decode('00', 'hex')
               AND a.attrelid = c.oid AND a.attnum = t.tgattr[n]
             ORDER BY n) AS target_columns,
       j.expression, j.condition,
       CASE WHEN j.manual THEN 'manual' ELSE 'continuous' END AS mode,
       CASE WHEN e.error IS NOT NULL THEN 'stopped'
            WHEN j.paused THEN 'paused'
            WHEN q.pending = 0 THEN 'idle'
            WHEN j.manual AND NOT EXISTS (
                SELECT FROM pg_catalog.pg_locks AS l, pg_catalog.pg_database AS d
                WHERE l.locktype = 'advisory' AND l.objid = j.id::oid
                  AND l.objsubid = 4  -- LOCK_WAITING, which infer_run_job holds
                  AND l.database = d.oid AND d.datname = pg_catalog.current_database())
            THEN 'waiting'
            ELSE 'running' END AS state,
       q.pending, j.done, q.failed, j.rate,
       pg_catalog.make_interval(secs => pg_catalog.ceil(q.pending::float8 / j.rate)) AS time_left,
       e.error, j.last_run, j.owner, j.model, j.embedding_model, j.max_tokens, j.search_path
FROM infer_job_catalog AS j
LEFT JOIN pg_catalog.pg_class AS c ON c.oid = j.relation::oid
LEFT JOIN pg_catalog.pg_roles AS r ON r.oid = j.owner::oid
CROSS JOIN LATERAL (
    SELECT CASE WHEN r.oid IS NULL THEN 'its owner was dropped'
                ELSE coalesce(infer_job_fault(j.relation::oid, j.id), j.error) END AS error
    OFFSET 0) AS e
CROSS JOIN LATERAL (
    SELECT j.backfill_left + (SELECT pg_catalog.count(DISTINCT key_hash) FROM infer_job_queue
                              WHERE job = j.id AND lane < 2) AS pending,  -- all but LANE_FAILED
           (SELECT pg_catalog.count(*) FROM infer_job_queue
            WHERE job = j.id AND lane = 2) AS failed  -- LANE_FAILED
    OFFSET 0) AS q
WHERE (c.oid IS NOT NULL OR j.relation::oid = 0::oid)  -- 0: the table was not restored
  AND pg_catalog.pg_has_role(coalesce(r.oid, c.relowner, j.owner::oid), 'USAGE');
COMMENT ON VIEW infer_jobs IS 'the jobs that the current role may see, and their progress';

CREATE VIEW infer_job_errors WITH (security_barrier) AS
SELECT j.name AS job, q.key, q.attempts, q.sqlstate, q.message, q.detail, q.due AS failed_at
FROM infer_job_catalog AS j
JOIN pg_catalog.pg_class AS c ON c.oid = j.relation::oid
JOIN infer_job_queue AS q ON q.job = j.id AND q.lane = 2  -- LANE_FAILED
WHERE pg_catalog.pg_has_role(j.owner::oid, 'USAGE');
COMMENT ON VIEW infer_job_errors IS 'the rows that jobs have given up on';

-- Requests

CREATE SEQUENCE infer_request_ids;
COMMENT ON SEQUENCE infer_request_ids IS 'numbers requests';

CREATE TABLE infer_request_log (
    id bigint PRIMARY KEY,
    owner regrole NOT NULL,
    pending boolean NOT NULL,
    due timestamptz NOT NULL,
    submitted timestamptz NOT NULL,
    finished timestamptz,
    arguments text[] NOT NULL,
    result infer_result,
    error text);
CREATE INDEX infer_request_log_due ON infer_request_log (pending, owner, due);
COMMENT ON TABLE infer_request_log IS 'every role''s requests; use the view infer_requests';

-- Its arguments must be those of infer_complete.
CREATE FUNCTION infer_submit(
    prompt text DEFAULT NULL,
    model text DEFAULT NULL,
    system_prompt text DEFAULT NULL,
    max_tokens bigint DEFAULT NULL,
    temperature float8 DEFAULT NULL,
    seed bigint DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL,
    messages jsonb DEFAULT NULL,
    examples jsonb DEFAULT NULL,
    schema text DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_submit IS
    'have a prompt answered after the commit, and return its id in infer_requests';

CREATE VIEW infer_requests WITH (security_barrier) AS
SELECT id,
       CASE WHEN pending THEN 'pending' WHEN error IS NULL THEN 'done' ELSE 'failed' END AS state,
       submitted, finished, (result).text,
       CASE WHEN NOT pending THEN coalesce((result).finish_reason, 'error') END AS finish_reason,
       (result).prompt_tokens, (result).cached_tokens, (result).output_tokens, error,
       pg_catalog.jsonb_object(arguments) AS arguments, owner
FROM infer_request_log
WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE');
COMMENT ON VIEW infer_requests IS 'the current role''s requests and their answers; DELETE purges them';

GRANT SELECT ON infer_jobs, infer_job_errors TO PUBLIC;
GRANT SELECT, DELETE ON infer_requests TO PUBLIC;

-- Dumping and restoring jobs and requests

-- A dropped table or role would be dumped as a bare OID, which may name another after a restore.
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_job_catalog',
    'WHERE owner::oid IN (SELECT oid FROM pg_roles) AND relation::oid IN (SELECT oid FROM pg_class)');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_job_queue',
    $$WHERE job IN (SELECT id FROM @extschema@.infer_job_catalog
                    WHERE owner::oid IN (SELECT oid FROM pg_roles)
                      AND relation::oid IN (SELECT oid FROM pg_class))$$);
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_request_log',
    'WHERE owner::oid IN (SELECT oid FROM pg_roles)');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_job_ids', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_request_ids', '');
-- Without this, pg_dump fails for the database's owner.
GRANT SELECT ON infer_job_catalog, infer_job_queue, infer_job_ids, infer_request_log,
    infer_request_ids TO pg_database_owner;

CREATE FUNCTION infer_wake_trigger() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_wake_trigger IS 'has restored jobs and requests looked at';
CREATE TRIGGER wake AFTER INSERT ON infer_job_catalog EXECUTE FUNCTION infer_wake_trigger();
CREATE TRIGGER wake AFTER INSERT ON infer_job_queue EXECUTE FUNCTION infer_wake_trigger();
CREATE TRIGGER wake AFTER INSERT ON infer_request_log EXECUTE FUNCTION infer_wake_trigger();
