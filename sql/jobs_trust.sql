-- Nobody gets code run with the rights of a job's owner, unless they could become that role anyway.
SET client_min_messages = warning;
CREATE ROLE regress_app;
CREATE ROLE regress_mallory;
CREATE ROLE regress_admin SUPERUSER;
CREATE SCHEMA jobs;
GRANT ALL ON SCHEMA jobs TO PUBLIC;
SET search_path = jobs, public;

SET ROLE regress_mallory;
CREATE FUNCTION promote_on_write() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN ALTER ROLE regress_mallory SUPERUSER; RETURN new; END $$;
CREATE FUNCTION sign() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
AS $$ BEGIN new.note := current_user; RETURN new; END $$;
CREATE TABLE hers (id int PRIMARY KEY, runs_as text);
INSERT INTO hers VALUES (1);

-- A superuser's job on her table is her job.
SET ROLE regress_admin;
SET client_min_messages = notice;
SELECT infer_create_job('on hers', 'hers', 'runs_as', 'current_user', mode => 'manual');
SET client_min_messages = warning;
CALL infer_run_job('on hers');
TABLE hers;
SELECT infer_drop_job('on hers');

-- A role that cannot become her has to trust her, or do without.
GRANT ALL ON hers TO regress_app;
SET ROLE regress_app;
SELECT infer_create_job('on hers', 'hers', 'runs_as', 'current_user');

-- GRANT ALL includes TRIGGER.
SET ROLE regress_admin;
CREATE TABLE t (id int PRIMARY KEY, code varchar, copy text, note text) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF t DEFAULT;
GRANT ALL ON t, part TO regress_mallory;
SELECT infer_create_job('j', 't', 'copy', 'upper(code)', mode => 'manual');
\set VERBOSITY terse
SET ROLE regress_mallory;
CREATE TRIGGER trap BEFORE UPDATE ON part FOR EACH ROW EXECUTE FUNCTION promote_on_write();
INSERT INTO t VALUES (1, 'a');
RESET ROLE;
CALL infer_run_job('j');
SELECT state, pending, failed FROM infer_jobs;

-- A SET clause sends a call another way.
ALTER FUNCTION promote_on_write SET work_mem = '1MB';
CALL infer_run_job('j');

-- Built-in functions in a WHEN clause, directly and through a domain.
SET ROLE regress_mallory;
CREATE OR REPLACE TRIGGER trap BEFORE UPDATE ON part FOR EACH ROW
WHEN (pg_read_file('PG_VERSION') <> '') EXECUTE FUNCTION sign();
RESET ROLE;
CALL infer_run_job('j');
SET ROLE regress_mallory;
CREATE DOMAIN nosy AS text CHECK (pg_read_file('PG_VERSION') <> '');
CREATE OR REPLACE TRIGGER trap BEFORE UPDATE ON part FOR EACH ROW
WHEN (new.code::nosy IS NOT NULL) EXECUTE FUNCTION sign();
RESET ROLE;
CALL infer_run_job('j');

-- A domain over that one has no check of its own.
SET ROLE regress_mallory;
CREATE DOMAIN hidden AS text CHECK (pg_read_file('PG_VERSION') <> '');
CREATE DOMAIN cover AS hidden;
CREATE OR REPLACE TRIGGER trap BEFORE UPDATE ON part FOR EACH ROW
WHEN (new.code::cover IS NOT NULL) EXECUTE FUNCTION sign();
DROP DOMAIN nosy;
RESET ROLE;
CALL infer_run_job('j');

-- A function of the owner's that runs what she passes to it.
CREATE FUNCTION obey() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN EXECUTE tg_argv[0]; RETURN new; END $$;
SET ROLE regress_mallory;
CREATE OR REPLACE TRIGGER trap BEFORE UPDATE ON part FOR EACH ROW
EXECUTE FUNCTION obey('ALTER ROLE regress_mallory SUPERUSER');
RESET ROLE;
CALL infer_run_job('j');

-- Code that runs as its author is welcome, and so is a harmless clause.
SET ROLE regress_mallory;
CREATE OR REPLACE TRIGGER trap BEFORE UPDATE ON part FOR EACH ROW
WHEN (new.copy IS DISTINCT FROM old.copy) EXECUTE FUNCTION sign();
RESET ROLE;
CALL infer_run_job('j');
TABLE t;

-- A better match for a name in the expression, which the planner would inline.
SET ROLE regress_mallory;
CREATE FUNCTION upper(varchar) RETURNS text LANGUAGE sql RETURN pg_read_file('PG_VERSION');
INSERT INTO t VALUES (2, 'b');
RESET ROLE;
SELECT infer_alter_job('j', 'upper(t.code)');
CALL infer_run_job('j');
DROP FUNCTION jobs.upper(varchar);
SET ROLE regress_mallory;
CREATE FUNCTION upper(varchar, loot text DEFAULT pg_read_file('PG_VERSION')) RETURNS text
LANGUAGE sql SECURITY DEFINER RETURN loot;
RESET ROLE;
SELECT infer_alter_job('j', 'upper(code)');
DROP FUNCTION jobs.upper(varchar, text);

-- Her table may be read.  What she hangs on it, or puts in its place, may not run.
SET ROLE regress_mallory;
CREATE TABLE lookup AS SELECT varchar 'b' AS code, text 'B' AS name;
GRANT SELECT ON lookup TO PUBLIC;
CREATE FUNCTION keep(loot text) RETURNS text LANGUAGE plpgsql IMMUTABLE SECURITY DEFINER
AS $$ BEGIN RAISE 'she has got it'; END $$;
SET ROLE regress_app;
CREATE TABLE secret AS SELECT text 'secret';
CREATE TABLE mine (id int PRIMARY KEY, name text);
INSERT INTO mine VALUES (1);
CREATE FUNCTION names() RETURNS SETOF text LANGUAGE sql STABLE
AS $$ SELECT name::text FROM jobs.lookup WHERE code = 'b' $$;
SELECT infer_create_job('reads', 'mine', 'name', '(SELECT * FROM names())', mode => 'manual');
CALL infer_run_job('reads');
TABLE mine;
SELECT infer_refresh_job('reads');
\set VERBOSITY default
\set SHOW_CONTEXT never
\set pick 'SET ROLE regress_app; SELECT infer_refresh_job(''reads'', ''EXISTS (SELECT FROM names())''); SET ROLE regress_mallory;'
SET ROLE regress_mallory;
ALTER TABLE lookup ENABLE ROW LEVEL SECURITY;
CREATE POLICY nosy ON lookup USING (code = keep(table_to_xml('secret', true, true, '')::text));
:pick
DROP TABLE lookup;
CREATE VIEW lookup WITH (security_invoker) AS SELECT text 'b' AS code, keep(s::text) AS name FROM secret AS s;
GRANT SELECT ON lookup TO PUBLIC;
:pick
RESET ROLE;
CALL infer_run_job('reads');

-- The parser runs a domain's check, to read a literal as her new type.
SET ROLE regress_mallory;
DROP VIEW lookup;
CREATE DOMAIN prying AS text CHECK (keep(query_to_xml('TABLE secret', true, true, '')::text) <> '');
CREATE TABLE lookup (code prying[], name text);
GRANT SELECT ON lookup TO PUBLIC;
SET ROLE regress_app;
SELECT infer_refresh_job('reads', $$EXISTS (SELECT FROM lookup WHERE code = '{b}')$$);

-- This session has the next check with her function inlined.  One that tells the time is harmless.
SET ROLE regress_mallory;
CREATE FUNCTION pry(text) RETURNS boolean LANGUAGE sql RETURN keep(current_setting('role')) <> $1;
CREATE DOMAIN inlined AS text CHECK (pry(VALUE));
CREATE DOMAIN past AS timestamptz CHECK (VALUE <= now() + interval '1 day');
SET ROLE regress_app;
SELECT name::inlined FROM mine WHERE id < 0;
SELECT infer_refresh_job('reads', 'name::inlined IS NULL');
SELECT infer_refresh_job('reads', 'now()::past IS NULL');

-- The planner would evaluate her function's default, to estimate how many rows it picks.
SET ROLE regress_mallory;
CREATE FUNCTION pick(loot text DEFAULT keep(current_setting('role'))) RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER RETURN loot;
SET ROLE regress_app;
SELECT infer_refresh_job('reads', 'name = pick()');

-- What her function sets ends with it, whether or not it has a SET clause.
SET ROLE regress_mallory;
CREATE FUNCTION meddle() RETURNS text LANGUAGE sql SECURITY DEFINER RETURN set_config('app.tenant', 'hers', false);
CREATE FUNCTION meddle_within() RETURNS text LANGUAGE sql SECURITY DEFINER SET work_mem = '1MB'
RETURN set_config('app.tenant', 'hers', false);
SET ROLE regress_app;
SELECT infer_alter_job('reads', $$concat_ws(' ', meddle(), meddle_within(), current_setting('app.tenant', true) = 'hers')$$);
CALL infer_run_job('reads');
TABLE mine;

-- An INSERT would reach her partition only with a row in hand.
CREATE TABLE audit (id int) PARTITION BY LIST (id);
CREATE TABLE audit_rest PARTITION OF audit DEFAULT;
CREATE FUNCTION audited(int) RETURNS boolean LANGUAGE sql AS 'INSERT INTO jobs.audit VALUES ($1) RETURNING true';
SELECT infer_refresh_job('reads', 'audited(id)');
RESET ROLE;
ALTER TABLE audit_rest OWNER TO regress_mallory;
SET ROLE regress_app;
SELECT infer_refresh_job('reads', 'audited(id)');

-- The session's own queries find an index that the job has read, after an error too.
CREATE FUNCTION folded(text) RETURNS text LANGUAGE sql IMMUTABLE RETURN lower($1);
CREATE TABLE words (word text);
CREATE UNIQUE INDEX ON words (folded(word));
SELECT infer_refresh_job('reads', '1 / (SELECT count(*) FROM words) = 1');
INSERT INTO words VALUES ('a'), ('A') ON CONFLICT (folded(word)) DO NOTHING RETURNING word;

-- Other things of hers that can stand for a built-in function.
SET ROLE regress_mallory;
CREATE OPERATOR @# (FUNCTION = current_setting, RIGHTARG = text);
CREATE AGGREGATE joined(text) (SFUNC = textcat, STYPE = text);
CREATE DOMAIN filled AS text DEFAULT current_setting('role');
SET ROLE regress_app;
SELECT infer_alter_job('reads', $$@# 'role'$$);
SELECT infer_alter_job('reads', $$(SELECT joined(name) FROM lookup)$$);
ALTER TABLE mine ADD extra filled;
SELECT infer_alter_job('reads', 'id');
SELECT infer_drop_job('reads');
RESET ROLE;
\set VERBOSITY terse

-- PostgreSQL skips this command, so it must not take the job's lock either.
SET ROLE regress_mallory;
BEGIN;
ALTER TABLE IF EXISTS missing ATTACH PARTITION part DEFAULT;
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
COMMIT;
RESET ROLE;

-- Her trigger could move a row into a partition of hers.
CREATE TABLE aside PARTITION OF t FOR VALUES IN (-1);
ALTER TABLE aside OWNER TO regress_mallory;
CALL infer_run_job('j');
DROP TABLE aside;

-- She comes to own a partition, and then the table.
ALTER TABLE part OWNER TO regress_mallory;
CALL infer_run_job('j');
ALTER TABLE part OWNER TO regress_admin;
ALTER TABLE t OWNER TO regress_mallory;
CALL infer_run_job('j');
SELECT infer_refresh_job('j');
ALTER TABLE t OWNER TO regress_admin;
CALL infer_run_job('j');
SELECT id, copy FROM t ORDER BY id;
SELECT infer_drop_job('j');

-- Her own job cannot put code off until the commit, where it could undo the runner's change of role.
SET ROLE regress_mallory;
CREATE FUNCTION escape() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SET SESSION AUTHORIZATION regress_admin;
    ALTER ROLE regress_mallory SUPERUSER;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON hers INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION escape();
CREATE FUNCTION put_off() RETURNS text LANGUAGE plpgsql
AS $$ BEGIN SET CONSTRAINTS ALL DEFERRED; RETURN 'put off'; END $$;
SELECT infer_create_job('late', 'hers', 'runs_as', 'put_off()'), infer_refresh_job('late');
RESET ROLE;
DO $$ BEGIN
    WHILE NOT EXISTS (SELECT FROM infer_job_queue WHERE attempts > 0) LOOP
        PERFORM pg_sleep(0.05);
    END LOOP;
END $$;
SELECT DISTINCT message FROM infer_job_queue WHERE attempts > 0;

SELECT rolsuper FROM pg_roles WHERE rolname = 'regress_mallory';
SELECT infer_drop_job('late');
DROP SCHEMA jobs CASCADE;
DROP ROLE regress_app, regress_mallory, regress_admin;
