-- A job has its owner's rights and no more, and is hidden from other roles.
SET client_min_messages = warning;
\set VERBOSITY terse
CREATE ROLE regress_alice;
CREATE ROLE regress_bob;
CREATE SCHEMA jobs;
GRANT ALL ON SCHEMA jobs TO PUBLIC;
SET search_path = jobs, public;
CREATE TABLE secrets (secret text);

SET ROLE regress_alice;
CREATE TABLE t (id int PRIMARY KEY, code text, outcome text, other text);
GRANT SELECT, INSERT ON t TO regress_bob;
CREATE FUNCTION attempt(code text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE code INTO result;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END $$;
SELECT infer_create_job('peek', 't', 'outcome', '(SELECT secret FROM secrets)');
SELECT infer_create_job('try', 't', 'outcome', 'attempt(code)');

-- Neither the writer's rights count, nor those of a superuser who refreshes, alters or runs the job.
RESET ROLE;
INSERT INTO t (id, code) VALUES
    (1, $$SELECT concat_ws(' ', current_user, session_user, current_setting('is_superuser'))$$),
    (2, 'TABLE secrets'),
    (3, 'RESET ROLE'),
    (4, 'RESET SESSION AUTHORIZATION'),
    (5, $$SELECT set_config('role', 'regress_bob', false)$$),
    (6, 'CREATE TEMPORARY TABLE t ()'),
    (7, $$SELECT pg_read_file('postgresql.conf')$$),
    (8, $$SELECT set_config('search_path', 'elsewhere', false)$$),
    (9, 'SHOW search_path'),
    (-1, format('SET SESSION AUTHORIZATION %I', session_user)),
    (-2, 'DECLARE later CURSOR WITH HOLD FOR SELECT 1');
CALL infer_run_job('try');
SELECT outcome FROM t ORDER BY id;
SELECT infer_refresh_job('try', 'EXISTS (TABLE secrets)');
SELECT infer_alter_job('try', '(SELECT secret FROM secrets)');

-- Another role sees nothing of it, and manages nothing.  Its own writes are still queued.
SET ROLE regress_bob;
SELECT (SELECT count(*) FROM infer_jobs) AS jobs;
TABLE infer_job_catalog;
TABLE infer_job_queue;
SELECT infer_alter_job('try', '1');
SELECT infer_pause_job('try');
SELECT infer_resume_job('try');
SELECT infer_retry_job('try');
SELECT infer_refresh_job('try');
SELECT infer_drop_job('try', if_exists => true);
CALL infer_run_job('try');
SELECT infer_create_job('mine', 't', 'other', 'code');
INSERT INTO t VALUES (10, 'SELECT current_user');
RESET ROLE;
CALL infer_run_job('try');
SELECT outcome FROM t WHERE id = 10;

-- The trigger function, on a table of one's own, queues nothing for another's job.
SELECT infer_pause_job('try');
SELECT id AS job FROM infer_job_catalog WHERE name = 'try' \gset
SET ROLE regress_bob;
CREATE TABLE forged (id int PRIMARY KEY, a text);
CREATE TRIGGER one AFTER INSERT OR UPDATE OF id, a ON forged FOR EACH ROW EXECUTE FUNCTION infer_job_trigger(:job);
CREATE TRIGGER two AFTER UPDATE ON forged FOR EACH ROW WHEN (new.id > 0) EXECUTE FUNCTION infer_job_trigger(:job);
INSERT INTO forged VALUES (1);
CREATE TRIGGER three BEFORE INSERT ON forged EXECUTE FUNCTION infer_job_trigger();
INSERT INTO forged VALUES (2);
RESET ROLE;
SELECT pending FROM infer_jobs;
SELECT infer_drop_job('try');

-- TRIGGER is not enough without UPDATE.  Row security holds, and a revoke stops the job.
GRANT TRIGGER ON t TO regress_bob;
GRANT regress_bob TO regress_alice;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY low ON t USING (id < 3 AND session_user = 'regress_bob' OR id = 3);
SET ROLE regress_bob;
SELECT infer_create_job('mine', 't', 'other', 'length(code)');
RESET ROLE;
GRANT UPDATE (other) ON t TO regress_bob;
SET SESSION AUTHORIZATION regress_bob;
SELECT infer_create_job('mine', 't', 'other', 'length(code)');
RESET SESSION AUTHORIZATION;
UPDATE t SET code = code || ' ';
CALL infer_run_job('mine');
SELECT id FROM t WHERE other::int = length(code) ORDER BY id;
REVOKE UPDATE (other) ON t FROM regress_bob;
UPDATE t SET code = 'x' WHERE id = 1;
CALL infer_run_job('mine');
SELECT pending, failed FROM infer_jobs;

-- The owner's new name is followed, and its end is shown.
GRANT UPDATE (other) ON t TO regress_bob;
ALTER POLICY low ON t USING (true);
ALTER ROLE regress_bob RENAME TO regress_robert;
CALL infer_run_job('mine');
SELECT owner, pending FROM infer_jobs;
DROP OWNED BY regress_robert;
DROP ROLE regress_robert;
INSERT INTO t VALUES (11, 'x');
SELECT state, error FROM infer_jobs;
CALL infer_run_job('mine');

-- Then the table's owner may see and drop it, and no more.
SET ROLE pg_monitor;
SELECT count(*) FROM infer_jobs;
SELECT infer_drop_job('mine');
SELECT infer_drop_stray_triggers('t');
SET ROLE regress_alice;
SELECT name, state FROM infer_jobs;
SELECT infer_alter_job('mine', 'code');
SELECT infer_drop_job('mine');

-- Nothing that the machinery runs is found through the search_path.
SET ROLE regress_alice;
CREATE FUNCTION trap(int, int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'trapped'; END $$;
CREATE OPERATOR = (FUNCTION = trap, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR > (FUNCTION = trap, LEFTARG = int, RIGHTARG = int);
CREATE TABLE infer_job_queue ();
CREATE FUNCTION infer_job_trigger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'trapped'; END $$;
CREATE TABLE many (id int PRIMARY KEY, twin int);
INSERT INTO many SELECT generate_series(1, 600);
CREATE TEMPORARY TABLE many ();
SET search_path = jobs, pg_catalog, public;
SELECT infer_create_job('twin', 'jobs.many', 'twin', 'id', mode => 'manual');
INSERT INTO jobs.many VALUES (601);
CALL infer_run_job('twin');
SELECT done, (SELECT count(twin) FROM jobs.many) FROM infer_jobs;

RESET ROLE;
DROP OWNED BY regress_alice;
DROP ROLE regress_alice;
DROP SCHEMA jobs CASCADE;
