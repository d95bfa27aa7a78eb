-- What is refused when a job is defined, what fails a row, and what stops a job.
SET client_min_messages = warning;
CREATE SCHEMA jobs;
SET search_path = jobs, public;

CREATE TABLE t (id int PRIMARY KEY, body text, a text, b text, c text, n int,
                twice text GENERATED ALWAYS AS (a || a) STORED);
CREATE TABLE keyless (id int UNIQUE, body text, a text);
CREATE TEMPORARY TABLE fleeting (id int PRIMARY KEY, a text);
CREATE VIEW v AS TABLE t;

SELECT infer_create_job('j', 'keyless', 'a', 'body');
SELECT infer_create_job('j', 'fleeting', 'a', 'id');
SELECT infer_create_job('j', 'v', 'a', 'body');
SELECT infer_create_job('j', 't', 'missing', 'body');
SELECT infer_create_job('j', 't', 'a', 'missing');
SELECT infer_create_job('j', 't', 'a', 'body ||');
DROP VIEW v;
\set VERBOSITY terse
SELECT infer_create_job('j', 'pg_class', 'relname', 'oid');
SELECT infer_create_job('', 't', 'a', 'body');
SELECT infer_create_job('j', NULL, 'a', 'body');
SELECT infer_create_job('j', 't', 'a', NULL);
SELECT infer_create_job('j', 't', 'a', 'body', mode => 'nightly');
SELECT infer_create_job('j', 't', 'id', 'n');
SELECT infer_create_job('j', 't', 'twice', 'body');
SELECT infer_create_job('j', 't', '{}', 'body');
SELECT infer_create_job('j', 't', ARRAY['a', NULL], 'ROW(1, 2)');
SELECT infer_create_job('j', 't', ARRAY['a', 'a'], 'ROW(1, 2)');
SELECT infer_create_job('j', 't', 'a', $$infer_generate(body, 'no such model')$$);

-- Each of these shows only its SQLSTATE and message.
CREATE FUNCTION refusal(target text, expression text, condition text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM infer_create_job('j', 't', target, expression, condition);
    RAISE 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
\pset tuples_only
\pset format unaligned
-- The wrong type or shape.
SELECT refusal(target, expression, condition) FROM (VALUES
    ('n', 'body', NULL), ('a', 'body', 'n'), ('a', 'max(body)', NULL), ('a', 'generate_series(1, n)', NULL),
    ('{a,b}', 'body', NULL), ('{a,b}', 'ROW(body)', NULL), ('{a,b}', 'body, body', NULL), ('a', '', NULL),
    ('a', '$1', NULL), ('{a}', '(ROW()).*', NULL)) AS cases (target, expression, condition);
-- Reading its own target.
SELECT refusal('a', expression)
FROM unnest(ARRAY['a || body', 'to_json(t)', 'twice', '(SELECT k.body FROM keyless AS k WHERE k.a = t.a)'])
    AS expression;
-- Text that tries to be more than an expression.
SELECT left(refusal('a', text), 5), left(refusal('a', 'body', text), 5) FROM unnest(ARRAY[
    'true), b = (body', 'true) OR (true', 'true; DROP TABLE t', 'true) WHERE true; DROP TABLE t; --',
    'true /*', $$'true$$, 'true FROM keyless', 'true AS x', 'true LIMIT 1', 'DISTINCT true']) AS text;
SELECT refusal('a = 1, b', 'body');
-- An open comment or quote is not closed by the other argument.
SELECT refusal('a', 'body /*', '*/ true');

-- Cycles, and two jobs on one column.
SELECT infer_create_job('a', 't', 'a', 'b');
SELECT infer_create_job('b', 't', 'b', 'body', 'c IS NULL');
SELECT refusal('c', 'a'), refusal('c', 'twice'), refusal('body', 'b');
SELECT refusal('a', 'body', 'n = 1'), refusal('b', 'body', 'n = 1');
\pset tuples_only
\pset format aligned
\set VERBOSITY default
SELECT infer_create_job('j', 't', 'c', 'a');
SELECT infer_alter_job('b', 'a');
SELECT infer_create_job('a', 't', 'n', '1');
SELECT infer_drop_job('a'), infer_drop_job('b');
SELECT infer_drop_job('a');
SELECT infer_drop_job('a', if_exists => true);

-- A CALL that could not commit.
SELECT infer_create_job('j', 't', 'a', 'upper(body)');
BEGIN;
CALL infer_run_job('j');
ROLLBACK;
\set VERBOSITY terse
SELECT infer_refresh_job('j') \; CALL infer_run_job('j');
CREATE PROCEDURE with_setting() SET work_mem = '1MB' LANGUAGE plpgsql
AS $$ BEGIN CALL infer_run_job('j'); END $$;
CALL with_setting();
SELECT infer_refresh_job('j', 'true) UNION (SELECT 1');

-- The names of the table, its key and its target are followed.  A watched column cannot be dropped.
ALTER TABLE t DROP twice;
ALTER TABLE t RENAME id TO key;
ALTER TABLE t RENAME a TO loud;
ALTER TABLE t RENAME TO u;
INSERT INTO u VALUES (1, 'one');
CALL infer_run_job('j');
SELECT relation, target_columns, (SELECT loud FROM u) FROM infer_jobs;
ALTER TABLE u DROP key;
ALTER TABLE u DROP body;
ALTER TABLE u DROP loud;
ALTER TABLE u ALTER body TYPE varchar;

-- An input's new name stops the job, which goes on queueing and uses up no tries.
ALTER TABLE u RENAME body TO words;
INSERT INTO u VALUES (2, 'two');
CALL infer_run_job('j');
SELECT state, pending, failed, error FROM infer_jobs;
ALTER TABLE u ADD body text;
CALL infer_run_job('j');
SELECT infer_alter_job('j', 'upper(words)');
CALL infer_run_job('j');
SELECT state, error, (SELECT loud FROM u WHERE key = 2) FROM infer_jobs;

-- So does the loss of its key or of its model.
ALTER TABLE u DROP CONSTRAINT t_pkey;
SELECT infer_alter_job('j');
ALTER TABLE u ADD PRIMARY KEY (key);
SELECT infer_add_model('other', '135m-q8_0.gguf');
SET infer.model = 'other';
SELECT infer_alter_job('j', 'infer_count_tokens(words)');
RESET infer.model;
SELECT infer_drop_model('other');
UPDATE u SET words = 'one two three';
CALL infer_run_job('j');
SELECT infer_alter_job('j');
CALL infer_run_job('j');
SELECT model, pending, failed, ARRAY(SELECT loud FROM u) FROM infer_jobs;

-- Without one of its triggers it is stopped for good, and writes go on.
ALTER TABLE u DROP loud CASCADE;
INSERT INTO u VALUES (3, 'three');
UPDATE u SET words = 'four';
BEGIN;
SELECT infer_refresh_job('j');
ROLLBACK;
SELECT infer_drop_job('j');
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'u'::regclass;

-- The loss of an input, or triggers that do not always fire, show at once, though nothing is queued.
CREATE TABLE p (id int PRIMARY KEY, body text, loud text) PARTITION BY LIST (id);
CREATE TABLE p_all PARTITION OF p DEFAULT;
SELECT infer_create_job('j', 'p', 'loud', 'upper(body)');
ALTER TABLE p DISABLE TRIGGER ALL;
INSERT INTO p VALUES (1, 'missed');
SELECT state, error FROM infer_jobs;
CALL infer_run_job('j');
ALTER TABLE p ENABLE TRIGGER ALL;
SELECT state, error FROM infer_jobs;
SELECT infer_resume_job('j');
CALL infer_run_job('j');
SET session_replication_role = replica;
INSERT INTO p VALUES (2, 'replicated');
RESET session_replication_role;
CALL infer_run_job('j');
SELECT state, error, ARRAY(SELECT loud FROM p ORDER BY id) FROM infer_jobs;
ALTER TABLE p_all DISABLE TRIGGER ALL;
SELECT state, error FROM infer_jobs;
SELECT infer_resume_job('j');
CALL infer_run_job('j');
ALTER TABLE p DROP body CASCADE;
SELECT state, error FROM infer_jobs;
CALL infer_run_job('j');
SELECT infer_resume_job('j');
DROP TABLE p;

-- A failing row gets three tries, and holds up no other.  These jobs wait out their tries together.
CREATE TABLE f (id int PRIMARY KEY, n int, ratio int CHECK (ratio < 50), tenth int, answer text, lucky text);
INSERT INTO f VALUES (1, 0), (2, 1), (3, 5);
CREATE TABLE ratios (ratio int PRIMARY KEY);
INSERT INTO ratios VALUES (20), (10);
ALTER TABLE f ADD FOREIGN KEY (ratio) REFERENCES ratios DEFERRABLE INITIALLY DEFERRED;
INSERT INTO f VALUES (4, 4);
SELECT infer_create_job('ratio', 'f', 'ratio', '100 / n');
SELECT infer_create_job('tenth', 'f', 'tenth', 'n', '10 / n > 0');
SELECT infer_create_job('answer', 'f', 'answer', $$infer_generate(repeat('x ', 9000), max_tokens => 1)$$, 'id = 1');
SELECT infer_create_job('lucky', 'f', 'lucky', 'infer_count_tokens(random()::text)', 'id = 1');
CREATE TABLE gone (id int PRIMARY KEY, n int);
INSERT INTO gone SELECT generate_series(1, 4);
SELECT infer_create_job('gone', 'gone', 'n', 'CASE WHEN id < 10 THEN 1 / (id - id) END');
CALL infer_run_job('gone');

-- Failed rows leave the list when they are deleted, get another key, or are truncated.
DELETE FROM gone WHERE id = 1;
UPDATE gone SET id = 20 WHERE id = 2;
CALL infer_run_job('gone');
SELECT key FROM infer_job_errors WHERE job = 'gone' ORDER BY key;
TRUNCATE gone;
CALL infer_run_job('gone');
SELECT failed FROM infer_jobs WHERE name = 'gone';
DROP TABLE gone;

CALL infer_run_job('ratio');
CALL infer_run_job('tenth');
CALL infer_run_job('answer');
CALL infer_run_job('lucky');
SELECT job, key, attempts, sqlstate, message FROM infer_job_errors ORDER BY job, key;
SELECT name, state, pending, done, failed FROM infer_jobs ORDER BY name;

-- A change to the row clears its error, and so does a retry, even of a row that is gone.
UPDATE f SET n = 10 WHERE id = 2;
CALL infer_run_job('ratio');
SELECT key FROM infer_job_errors WHERE job = 'ratio' ORDER BY key;
DELETE FROM f WHERE id = 1;
INSERT INTO ratios VALUES (25);
SELECT infer_retry_job('ratio');
CALL infer_run_job('ratio');
SELECT failed, ARRAY(SELECT ratio FROM f ORDER BY id) FROM infer_jobs WHERE name = 'ratio';

DROP SCHEMA jobs CASCADE;
