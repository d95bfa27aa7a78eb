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
COMMENT ON INDEX infer_job_queue_due IS 'each job''s entries, in the order to serve them';
COMMENT ON INDEX infer_job_queue_key IS 'finds the entries of one row';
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

-- The views pick the role's jobs behind an OFFSET. A barrier alone lets a comparison through to the
-- tables, where EXPLAIN ANALYZE would count the hidden rows that pass it.
CREATE VIEW infer_jobs WITH (security_barrier) AS
SELECT j.name, j.table_oid::regclass AS relation,
       ARRAY(SELECT a.attname::text
             FROM pg_catalog.pg_trigger AS t,
                  pg_catalog.generate_series(j.key_count, pg_catalog.cardinality(t.tgattr) - 1) AS n,
                  pg_catalog.pg_attribute AS a
             WHERE t.tgrelid = j.table_oid
               AND t.tgfoid = '@extschema@.infer_job_trigger()'::regprocedure::oid
               AND t.tgargs = j.id::text::bytea || pg_catalog.decode('00', 'hex')
               AND a.attrelid = j.table_oid AND a.attnum = t.tgattr[n]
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
FROM (SELECT j.*, c.oid AS table_oid, r.oid AS owner_oid
      FROM infer_job_catalog AS j
      LEFT JOIN pg_catalog.pg_class AS c ON c.oid = j.relation::oid
      LEFT JOIN pg_catalog.pg_roles AS r ON r.oid = j.owner::oid
      WHERE (c.oid IS NOT NULL OR j.relation::oid = 0::oid)  -- 0: the table was not restored
        AND pg_catalog.pg_has_role(coalesce(r.oid, c.relowner, j.owner::oid), 'USAGE')
      OFFSET 0) AS j
CROSS JOIN LATERAL (
    SELECT CASE WHEN j.owner_oid IS NULL THEN 'its owner was dropped'
                ELSE coalesce(@extschema@.infer_job_fault(j.relation::oid, j.id), j.error)
           END AS error
    OFFSET 0) AS e
CROSS JOIN LATERAL (
    SELECT j.backfill_left + (SELECT pg_catalog.count(DISTINCT key_hash) FROM infer_job_queue
                              WHERE job = j.id AND lane < 2) AS pending,  -- all but LANE_FAILED
           (SELECT pg_catalog.count(*) FROM infer_job_queue
            WHERE job = j.id AND lane = 2) AS failed  -- LANE_FAILED
    OFFSET 0) AS q;
COMMENT ON VIEW infer_jobs IS 'the jobs that the current role may see, and their progress';

CREATE VIEW infer_job_errors WITH (security_barrier) AS
SELECT j.name AS job, q.key, q.attempts, q.sqlstate, q.message, q.detail, q.due AS failed_at
FROM (SELECT j.id, j.name
      FROM infer_job_catalog AS j
      JOIN pg_catalog.pg_class AS c ON c.oid = j.relation::oid
      WHERE pg_catalog.pg_has_role(j.owner::oid, 'USAGE')
      OFFSET 0) AS j
CROSS JOIN LATERAL (
    SELECT * FROM infer_job_queue WHERE job = j.id AND lane = 2  -- LANE_FAILED
    OFFSET 0) AS q;
COMMENT ON VIEW infer_job_errors IS 'the rows that jobs have given up on';
