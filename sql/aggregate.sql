\pset format unaligned
\pset null (null)
SET client_min_messages = error;
BEGIN;
\set ON_ERROR_ROLLBACK on
CREATE TEMP TABLE notes (id int, team text, body text);
INSERT INTO notes VALUES
    (1, 'a', 'The secret word is banana.'), (2, 'a', NULL), (3, 'a', 'The sky is blue.'),
    (4, 'b', 'Grass is green.'), (5, 'b', 'The secret word is tiger.'), (6, 'c', NULL);
\set ask '''What is the secret word?'''

SELECT team, substring(infer_agg(body, :ask, '{"max_tokens": 12}' ORDER BY id) FROM 'banana|tiger')
FROM notes GROUP BY team ORDER BY team;
SELECT infer_agg(body) FROM notes WHERE false;

-- The planner splits the first of these, and cannot split the other two.
SELECT infer_agg(body, :ask, '{"max_tokens": 6}' ORDER BY id) AS split FROM notes \gset
SELECT infer_agg(body, :ask, jsonb_build_object('max_tokens', 5 + id) ORDER BY id) = :'split' AS whole
FROM notes;
SELECT id, infer_agg(body, :ask, '{"max_tokens": 6}') OVER (ORDER BY id) = :'split' AS running
FROM notes WHERE id < 6 ORDER BY id DESC LIMIT 1;

-- A total keeps options that are also grouped by.
SET LOCAL app.options = '{"regex": "[xyz]{4}"}';
SELECT infer_agg(body, :ask, current_setting('app.options')::jsonb) ~ '^[xyz]{4}$' AS matches
FROM notes GROUP BY ROLLUP (current_setting('app.options')::jsonb);

-- The right to infer_agg is the one that counts, in a cached plan too.
SAVEPOINT rights;
CREATE ROLE regress_summer;
PREPARE sum_up AS SELECT infer_agg('Hi', :ask, '{"max_tokens": 1}') IS NOT NULL AS answered;
REVOKE EXECUTE ON FUNCTION infer_agg(text, text, jsonb) FROM PUBLIC;
EXECUTE sum_up;
SET LOCAL ROLE regress_summer;
EXECUTE sum_up;
RESET ROLE;
GRANT EXECUTE ON FUNCTION infer_agg(text, text, jsonb) TO regress_summer;
REVOKE EXECUTE ON FUNCTION infer_agg_answer FROM PUBLIC;
SET LOCAL ROLE regress_summer;
EXECUTE sum_up;
ROLLBACK TO rights;

SET LOCAL infer.max_tokens = 4;
SELECT infer_agg(body ORDER BY id) = infer_agg(body, NULL, NULL ORDER BY id) AS defaults,
       infer_agg(DISTINCT body, :ask) FILTER (WHERE team = 'c') AS filtered
FROM notes HAVING infer_agg(body ORDER BY id) <> '';

\set VERBOSITY terse
SELECT infer_agg(body, NULL, '{"model": "missing", "on_error": "null"}') FROM notes;
SELECT infer_agg(body, NULL, '{"max_tokens": 0}') FROM notes;
SELECT infer_agg(body, NULL, '{"chunk_tokens": 5}') FROM notes;
SELECT infer_agg(body, NULL, '{"raw": true}') FROM notes;
SELECT infer_agg(body, repeat('why ', 9000)) FROM notes;
SELECT infer_generate('x', options => '{"model": "small"}');
ROLLBACK;
