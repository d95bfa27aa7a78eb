-- Models in users' own triggers: direct calls, and infer_submit.
SET client_min_messages = error;
SET infer.max_tokens = 3;
CREATE SCHEMA jobs;
SET search_path = jobs, public;

CREATE PROCEDURE settle() LANGUAGE plpgsql AS $$
BEGIN
    WHILE EXISTS (SELECT FROM infer_requests WHERE state = 'pending') LOOP
        PERFORM pg_sleep(0.02);
    END LOOP;
END $$;

SELECT pg_get_function_arguments('infer_submit'::regproc) =
       pg_get_function_arguments('infer_complete'::regproc) AS declared_alike;

-- A row trigger waits for its answer.  A statement trigger's rows share the engine's steps.
CREATE TABLE tickets (id int PRIMARY KEY, body text, reply text, request bigint);
CREATE TABLE replies (id int, reply text);
CREATE FUNCTION reply_to_row() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN NEW.reply = infer_generate(NEW.body); RETURN NEW; END $$;
CREATE FUNCTION reply_to_all() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN INSERT INTO replies SELECT id, infer_generate(body) FROM added; RETURN NULL; END $$;
CREATE TRIGGER reply BEFORE INSERT ON tickets FOR EACH ROW EXECUTE FUNCTION reply_to_row();
INSERT INTO tickets VALUES (0, 'Name a colour.');
SELECT reply = infer_generate(body) AS same FROM tickets;
CREATE OR REPLACE TRIGGER reply AFTER INSERT ON tickets REFERENCING NEW TABLE AS added
EXECUTE FUNCTION reply_to_all();
SELECT steps AS before FROM infer_stats WHERE model = 'small' \gset
INSERT INTO tickets SELECT n, 'Count from ' || n FROM generate_series(1, 12) AS n;
SELECT steps - :before < 12 AS batched FROM infer_stats WHERE model = 'small';
SELECT count(*) AS same FROM replies AS r JOIN tickets USING (id) WHERE r.reply = infer_generate(body);

-- infer_submit returns at once, and runs after the commit, with the settings that it was given.
CREATE FUNCTION submit_row() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN NEW.request = infer_submit(NEW.body); RETURN NEW; END $$;
CREATE OR REPLACE TRIGGER reply BEFORE INSERT ON tickets FOR EACH ROW EXECUTE FUNCTION submit_row();
BEGIN;
INSERT INTO tickets VALUES (20, 'Name a fruit.'), (21, 'Name a river.'), (22, NULL);
SAVEPOINT undone;
INSERT INTO tickets VALUES (23, 'Never asked.');
ROLLBACK TO undone;
SELECT state, text, finish_reason, arguments FROM infer_requests ORDER BY id;
COMMIT;
BEGIN;
INSERT INTO tickets VALUES (24, 'Never asked.');
ROLLBACK;
CALL settle();
SELECT t.id, state, finished >= submitted AS in_order, r.error,
       (r.text, r.finish_reason, r.prompt_tokens, r.output_tokens) =
       (c.text, c.finish_reason, c.prompt_tokens, c.output_tokens) AS same
FROM infer_requests AS r LEFT JOIN tickets AS t ON t.request = r.id, infer_complete(t.body) AS c
ORDER BY t.id;
DELETE FROM infer_requests WHERE finished < now();

-- Every argument reaches the call.
SET extra_float_digits = -14;
\set arguments 'messages => ''[{"role": "user", "content": "Name a \\"sea\\"."}]'', system_prompt => ''Be odd.'', max_tokens => 6, temperature => 1.449, seed => -5, options => ''{"top_k": 50}'''
SELECT infer_submit(:arguments) AS id \gset
RESET extra_float_digits;
CALL settle();
SELECT text = (infer_complete(:arguments)).text AS same, arguments -> 'temperature' AS temperature
FROM infer_requests;

\set arguments '''Is 7 odd?'', schema => ''{"type": "boolean"}'', examples => ''[{"input": "Is 2 odd?", "output": false}]'''
SELECT infer_submit(:arguments) AS id \gset
CALL settle();
SELECT (r.text, r.prompt_tokens) = (c.text, c.prompt_tokens) AS same, r.text IN ('true', 'false') AS fits
FROM infer_requests AS r, infer_complete(:arguments) AS c WHERE id = :id;

-- What is wrong for any prompt is an error at once.  A prompt's own fault lands in its request.
\set VERBOSITY terse
SELECT infer_submit('Hi', model => 'missing');
SELECT infer_submit('Hi', options => '{"colour": 1}');
BEGIN READ ONLY;
SELECT infer_submit('Hi');
ROLLBACK;
SELECT count(infer_submit(repeat('x ', 9000), on_error => e)) FROM unnest('{error,"null"}'::text[]) AS e;
CALL settle();
SELECT state, text, finish_reason, split_part(error, ':', 1) AS error FROM infer_requests WHERE id > :id;

-- A role sees and purges only its own, and cannot forge one.
CREATE ROLE regress_carol;
GRANT USAGE ON SCHEMA jobs TO regress_carol;
SET ROLE regress_carol;
CREATE FUNCTION pg_temp.leak(text) RETURNS boolean COST 0.0001 LANGUAGE plpgsql
AS $$ BEGIN RAISE 'saw %', $1; END $$;
SELECT count(*) FROM infer_requests WHERE pg_temp.leak(text);
DELETE FROM infer_requests WHERE pg_temp.leak(text);
TABLE infer_request_log;
UPDATE infer_requests SET owner = 10;
SELECT infer_submit('Hi') > :id AS submitted;
CALL settle();
SELECT owner, state FROM infer_requests;
DELETE FROM infer_requests;
RESET ROLE;
SELECT count(*) AS others_kept FROM infer_requests;

-- Nor does a request outlast its role's right to the model.
SELECT infer_add_model('guarded', '135m-q8_0.gguf');
BEGIN;
SET LOCAL ROLE regress_carol;
SELECT infer_submit('Hi', 'guarded') AS id \gset
RESET ROLE;
SELECT infer_alter_model('guarded', '{"allowed_role": "pg_monitor"}');
COMMIT;
CALL settle();
SELECT state, error FROM infer_requests WHERE id = :id;

DELETE FROM infer_requests;
SELECT infer_drop_model('guarded');
DROP OWNED BY regress_carol;
DROP ROLE regress_carol;
DROP SCHEMA jobs CASCADE;
