-- Jobs, mostly with plain SQL for their expressions.  CALL also waits for a continuous job.
SET client_min_messages = warning;
CREATE SCHEMA jobs;
SET search_path = jobs, public;

-- Counts its calls in a sequence, which no rollback takes back.
CREATE SEQUENCE calls;
CREATE FUNCTION shout(text) RETURNS text LANGUAGE sql
RETURN CASE WHEN nextval('calls') > 0 THEN upper($1) END;
CREATE FUNCTION calls() RETURNS bigint LANGUAGE sql
RETURN (SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM calls);

-- Existing rows are filled where they are NULL.
CREATE TABLE notes (id int PRIMARY KEY, body text, stars int, loud text);
INSERT INTO notes VALUES (1, 'one', 0, NULL), (2, 'two', 0, 'by hand'), (3, NULL, 0, NULL);
SELECT infer_create_job('loud', 'notes', 'loud', 'shout(body) -- a comment');
CALL infer_run_job('loud');
SELECT * FROM notes ORDER BY id;
SELECT name, relation, target_columns, mode, state, pending, done, failed, rate > 0 AS has_rate,
       time_left, last_run IS NOT NULL AS has_run, model, max_tokens, search_path
FROM infer_jobs;

-- New and changed rows are filled, by INSERT, COPY, an upsert or a change of key.
INSERT INTO notes VALUES (4, 'four', 0, 'given');
COPY notes (id, body) FROM STDIN;
5	five
\.
INSERT INTO notes VALUES (1, 'uno') ON CONFLICT (id) DO UPDATE SET body = excluded.body;
BEGIN;
UPDATE notes SET body = 'three' WHERE id = 3;
UPDATE notes SET id = 30 WHERE id = 3;
COMMIT;
CALL infer_run_job('loud');
SELECT * FROM notes ORDER BY id;

-- These evaluate nothing: another column, the same input, the target, a rollback, a deleted row.
SELECT calls() AS before \gset
UPDATE notes SET stars = 5;
UPDATE notes SET body = body;
UPDATE notes SET loud = 'edited' WHERE id = 4;
BEGIN;
INSERT INTO notes VALUES (6, 'six');
ROLLBACK;
BEGIN;
INSERT INTO notes VALUES (7, 'seven');
DELETE FROM notes WHERE id = 7;
COMMIT;
CALL infer_run_job('loud');
SELECT calls() - :before AS calls, loud FROM notes WHERE id = 4;

-- A paused job queues.  A row that changes ten times is pending once, and evaluated once.
SELECT infer_pause_job('loud');
DO $$ BEGIN FOR i IN 1..10 LOOP UPDATE notes SET body = 'v' || i WHERE id = 1; END LOOP; END $$;
SET client_min_messages = notice;
CALL infer_run_job('loud');
SET client_min_messages = warning;
SELECT state, pending, (SELECT loud FROM notes WHERE id = 1) FROM infer_jobs;
SELECT infer_resume_job('loud');
CALL infer_run_job('loud');
SELECT calls() - :before AS calls, loud FROM notes WHERE id = 1;

-- Altering keeps existing values, and watches the new inputs.  A refresh replaces them.
SELECT infer_alter_job('loud', $$shout(body) || repeat('!', stars)$$, mode => 'manual');
UPDATE notes SET stars = 1 WHERE id = 5;
SELECT infer_refresh_job('loud', 'id < 3');
SELECT pg_sleep(0.1);
SELECT mode, state, pending FROM infer_jobs;
CALL infer_run_job('loud');
SELECT * FROM notes ORDER BY id;
DO $$ BEGIN PERFORM infer_refresh_job('loud'); CALL infer_run_job('loud'); END $$;
SELECT count(*) AS stale FROM notes WHERE loud IS DISTINCT FROM upper(body) || repeat('!', stars);

-- Dropping keeps the values, and leaves no trigger or queue.
SELECT infer_refresh_job('loud');
SELECT infer_drop_job('loud');
SELECT count(loud) AS kept, (SELECT count(*) FROM infer_job_queue) AS queued,
       (SELECT count(*) FROM pg_trigger WHERE tgrelid = 'notes'::regclass) AS triggers
FROM notes;

-- A condition's columns are inputs too.  A row that leaves it keeps its value.
UPDATE notes SET loud = NULL;
BEGIN;
SELECT infer_create_job('starred', 'notes', 'loud', 'upper(body)', condition => 'stars < 5');
SELECT pending FROM infer_jobs;
COMMIT;
CALL infer_run_job('starred');
UPDATE notes SET stars = 9, body = 'nine' WHERE id = 5;
UPDATE notes SET stars = 2 WHERE id = 2;
CALL infer_run_job('starred');
SELECT * FROM notes ORDER BY id;

-- A condition may read the target.
SELECT infer_alter_job('starred', condition => 'loud IS NULL');
UPDATE notes SET loud = NULL, body = 'again' WHERE id = 5;
UPDATE notes SET body = 'ignored' WHERE id = 2;
CALL infer_run_job('starred');
SELECT * FROM notes ORDER BY id;
DROP TABLE notes;
SELECT count(*) AS jobs FROM infer_jobs;

-- Several columns, by position; one job feeds another; an input without "=".
CREATE TYPE parts AS (head text, size int);
CREATE FUNCTION split(text) RETURNS parts LANGUAGE sql RETURN ROW(left(shout($1), 1), length($1))::parts;
CREATE TABLE words (id int PRIMARY KEY, doc json, size bigint, head text, a text, b int, whole parts, n int);
INSERT INTO words VALUES (1, '{"word": "apple"}'), (2, '{"word": "fig"}');
SELECT calls() AS before \gset
SELECT infer_create_job('row', 'words', '{a,b}', $$ROW('is ' || head, size * 2)$$);
SELECT infer_create_job('split', 'words', ARRAY['head', 'size'], $$split(doc ->> 'word')$$);
SELECT infer_create_job('whole', 'words', ARRAY['whole'], 'ROW(a, b)::parts');
SELECT infer_create_job('single', 'words', ARRAY['n'], 'ROW(b + 1)');
CALL infer_run_job('split');
UPDATE words SET doc = '{"word": "cherry"}' WHERE id = 2;
CALL infer_run_job('split');
CALL infer_run_job('row');
CALL infer_run_job('whole');
CALL infer_run_job('single');
SELECT *, calls() - :before AS calls FROM words ORDER BY id;
DROP TABLE words;

-- Quoted names, and keys whose text depends on the writer's settings.
CREATE TABLE "Odd ""Table""; --" ("Key, 1" text, "when" timestamptz, "x y" float8, raw bytea, "In'put" text,
                                  "Out""put" text, PRIMARY KEY ("when", "Key, 1", "x y", raw));
SELECT infer_create_job($$it's; "odd"$$, '"Odd ""Table""; --"', 'Out"put', $$upper("In'put")$$);
SET datestyle = 'SQL, DMY';
SET timezone = 'Asia/Kolkata';
SET extra_float_digits = -3;
INSERT INTO "Odd ""Table""; --"
SELECT k, '2024-02-03 04:05:06.789', 1 / 3::float8, '\x00ff', 'x'
FROM unnest(ARRAY['', 'NULL', '{"a",b}', $$'); DROP TABLE t; --$$, E'\\\n', repeat('long', 5000)]) AS k;
RESET datestyle;
RESET timezone;
RESET extra_float_digits;
CALL infer_run_job($$it's; "odd"$$);
SELECT "Out""put", count(*) FROM "Odd ""Table""; --" GROUP BY 1;
DROP TABLE "Odd ""Table""; --";

-- Keys of domains: over an enum, and with a check that an old row fails.
CREATE TYPE region AS ENUM ('east', 'west');
CREATE DOMAIN area AS region;
CREATE DOMAIN lot AS int;
CREATE TABLE plots (area area, lot lot, name text, PRIMARY KEY (area, lot));
INSERT INTO plots VALUES ('east', 0), ('west', 1);
ALTER DOMAIN lot ADD CHECK (VALUE > 0) NOT VALID;
SELECT infer_create_job('plots', 'plots', 'name', 'area::text || lot');
CALL infer_run_job('plots');
SELECT name FROM plots ORDER BY lot;
DROP TABLE plots;
DROP TYPE area, lot, region;

-- A backfill of many chunks, by a composite unique key, over partitions of other column orders.
-- In a transaction with an old snapshot, all of it is left to the runner.
CREATE TABLE events (region text NOT NULL, n int NOT NULL, body text, loud text, UNIQUE (region, n))
PARTITION BY LIST (region);
CREATE TABLE events_ab PARTITION OF events FOR VALUES IN ('a', 'b');
CREATE TABLE events_c (loud text, gone int, body text, n int NOT NULL, region text NOT NULL);
ALTER TABLE events_c DROP gone;
ALTER TABLE events ATTACH PARTITION events_c FOR VALUES IN ('c');
INSERT INTO events SELECT r, n, r || n FROM unnest('{a,b,c}'::text[]) AS r, generate_series(1, 700) AS n;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT infer_create_job('events', 'events', 'loud', 'upper(body)');
SELECT pending > 0 AS pending FROM infer_jobs;
COMMIT;
CALL infer_run_job('events');
SELECT done FROM infer_jobs;
CREATE TABLE events_d PARTITION OF events FOR VALUES IN ('d');
INSERT INTO events_d VALUES ('d', 1, 'later');
INSERT INTO events_c (region, n, body) VALUES ('c', 0, 'direct');
UPDATE events SET region = 'd', body = 'moved' WHERE (region, n) = ('a', 2);
CALL infer_run_job('events');
SELECT count(*), count(*) FILTER (WHERE loud = upper(body)) AS filled FROM events;
CREATE TABLE events_e (LIKE events);
INSERT INTO events_e VALUES ('e', 1, 'attached', NULL), ('e', 2, 'attached', 'brought along');
ALTER TABLE IF EXISTS missing ATTACH PARTITION events_e DEFAULT;
ALTER TABLE events ATTACH PARTITION events_e FOR VALUES IN ('e');
CALL infer_run_job('events');
SELECT loud FROM events_e ORDER BY n;
SELECT infer_alter_job('events', 'upper(body) || n');
UPDATE events_c SET body = 'altered' WHERE n = 0;
CALL infer_run_job('events');
SELECT loud FROM events WHERE n = 0;
DROP TABLE events;

-- A BEFORE trigger's change to an input counts, even in the job's own write, up to a limit.
CREATE TABLE touched (id int PRIMARY KEY, body text, version int DEFAULT 0, label text);
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN NEW.version = OLD.version + 1; RETURN NEW; END $$;
CREATE TRIGGER touch BEFORE UPDATE ON touched FOR EACH ROW EXECUTE FUNCTION touch();
SELECT infer_create_job('label', 'touched', 'label', $$'v' || version$$);
INSERT INTO touched VALUES (1);
CALL infer_run_job('label');
SELECT version, label, key, sqlstate, message FROM touched, infer_job_errors;
UPDATE touched SET body = 'x';
CALL infer_run_job('label');
SELECT version, label, key, sqlstate FROM touched, infer_job_errors;
SELECT infer_drop_job('label');

-- A change to what only the condition reads costs the job nothing.  Two such jobs come to rest.
ALTER TABLE touched ADD twin text;
UPDATE touched SET label = NULL, body = 'y';
SELECT calls() AS before \gset
SELECT infer_create_job('label', 'touched', 'label', 'shout(body)', 'version > 0');
CALL infer_run_job('label');
SELECT label, calls() - :before AS calls FROM touched;
SELECT infer_create_job('twin', 'touched', 'twin', 'shout(body || body)', 'version > 0', 'manual');
CALL infer_run_job('twin');
CALL infer_run_job('label');
SELECT version, label, twin, calls() - :before AS calls FROM touched;
SELECT name, state, done, failed FROM infer_jobs ORDER BY name;
DROP TABLE touched;

-- An input that the job's write tidies is followed.  The partition has other column numbers.
CREATE TABLE tidied (id int PRIMARY KEY, body text, boxed text) PARTITION BY LIST (id);
CREATE TABLE tidied_all (boxed text, id int NOT NULL, body text);
ALTER TABLE tidied ATTACH PARTITION tidied_all DEFAULT;
CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN NEW.body = trim(NEW.body); RETURN NEW; END $$;
CREATE TRIGGER tidy BEFORE UPDATE ON tidied FOR EACH ROW EXECUTE FUNCTION tidy();
INSERT INTO tidied VALUES (1, ' a '), (2, 'b');
SELECT infer_create_job('boxed', 'tidied', 'boxed', $$'[' || body || ']'$$);
CALL infer_run_job('boxed');
SELECT *, (SELECT done FROM infer_jobs) FROM tidied ORDER BY id;
DROP TABLE tidied;

-- A loop through other rows is longer, but ends too.
CREATE TABLE ring (id int PRIMARY KEY, n int, twin int);
CREATE FUNCTION pass_on() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN UPDATE ring SET n = NEW.twin + 1 WHERE id <> NEW.id; RETURN NULL; END $$;
CREATE TRIGGER pass_on AFTER UPDATE OF twin ON ring FOR EACH ROW EXECUTE FUNCTION pass_on();
INSERT INTO ring VALUES (1, 0, NULL), (2, 0, 0);
SELECT infer_create_job('ring', 'ring', 'twin', 'n');
CALL infer_run_job('ring');
SELECT done, key, sqlstate FROM infer_jobs, infer_job_errors;
DROP TABLE ring;

-- A value that is typed in while its row awaits the backfill stays, unless an input changes too.
CREATE TABLE typed (id int PRIMARY KEY, body text, loud text);
INSERT INTO typed VALUES (1, 'one'), (2, 'two'), (3, 'three');
SELECT infer_create_job('typed', 'typed', 'loud', 'upper(body)', mode => 'manual');
UPDATE typed SET loud = 'by hand' WHERE id < 3;
UPDATE typed SET body = 'deux' WHERE id = 2;
CALL infer_run_job('typed');
SELECT * FROM typed ORDER BY id;
DROP TABLE typed;

-- Model calls: nested, side by side, in a subquery, streamed, in a handler, and in the condition.
SET infer.max_tokens = 3;
CREATE FUNCTION careful(prompt text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN infer_generate(prompt);
EXCEPTION WHEN query_canceled OR OTHERS THEN
    RETURN 'swallowed';
END $$;
CREATE TABLE asks (id int PRIMARY KEY, body text, answer text);
INSERT INTO asks VALUES (1, 'Name a colour.'), (2, 'Name a fruit.'), (3, 'Hi');
\set expression 'concat_ws(''|'', infer_generate(infer_generate(body)), careful(body || ''?''), (SELECT string_agg(infer_generate(w), '','') FROM string_to_table(body, '' '') AS w), (SELECT string_agg(piece, '''') FROM infer_stream(body)))'
SELECT infer_create_job('asks', 'asks', 'answer', :'expression', 'infer_count_tokens(body) > 1');
RESET infer.max_tokens;
CALL infer_run_job('asks');
SET infer.max_tokens = 3;
SET client_min_messages = error;
SELECT id, answer = :expression AS same_as_select FROM asks ORDER BY id;

-- Typed answers: one extraction fills two columns and feeds a job whose condition asks the model.
RESET infer.max_tokens;
CREATE TYPE person AS (name varchar(12), age smallint);
CREATE TYPE mood AS ENUM ('happy', 'sad');
CREATE TABLE letters (id int PRIMARY KEY, body text, name text, age int, mood mood, more text);
INSERT INTO letters VALUES (1, 'Ann is 31 and very happy.'), (2, 'Bob, aged 7, is sad.'), (3, NULL);
\set more 'concat_ws(''|'', (SELECT string_agg(p::text, '','') FROM infer_extract_all(body, NULL::person, max_tokens => 24, options => ''{"on_length": "close"}'') AS p), (SELECT max(probability) FROM infer_scores(body, NULL::mood)), (SELECT infer_agg(w, ''Join these.'', ''{"max_tokens": 3}'') FROM string_to_table(body, '' '') AS w))'
SELECT requests AS before FROM infer_stats WHERE model = 'small' \gset
SELECT infer_create_job('person', 'letters', '{name,age}', 'infer_extract(body, NULL::person)');
CALL infer_run_job('person');
SELECT requests - :before AS requests FROM infer_stats WHERE model = 'small';
SELECT infer_create_job('mood', 'letters', 'mood', 'infer_classify(name || body, NULL::mood)',
                        $$infer_probability('It names someone', body) > 0$$);
SELECT infer_create_job('more', 'letters', 'more', :'more');
UPDATE letters SET body = 'Cy is 52 and happy.' WHERE id = 2;
CALL infer_run_job('person');
CALL infer_run_job('mood');
CALL infer_run_job('more');
SELECT id, (l.name, l.age) = (p.name, p.age) AS extracted,
       mood = infer_classify(l.name || body, NULL::mood) AS classified, more = :more AS others
FROM letters AS l, infer_extract(body, NULL::person) AS p ORDER BY id;
TABLE infer_job_errors;

DROP SCHEMA jobs CASCADE;
