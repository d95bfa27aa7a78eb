\pset format unaligned
\pset null (null)
\set capital '''What is the capital of France? Answer in one sentence.'''

CREATE TEMP TABLE pieces AS SELECT * FROM infer_stream(:capital);
SELECT string_agg(piece, '' ORDER BY n) = infer_generate(:capital) AS same_text,
       count(*) > 3 AS several, max(n) = count(*) AS numbered, count(finish_reason) AS endings
FROM pieces;
SELECT p.finish_reason, (p.prompt_tokens, p.output_tokens) = (c.prompt_tokens, c.output_tokens) AS same
FROM pieces AS p, infer_complete(:capital) AS c ORDER BY n DESC LIMIT 1;

SELECT n, finish_reason, output_tokens
FROM infer_stream(messages => '[{"role": "user", "content": "Describe a cat."}]', max_tokens => 2);

-- None of these may be a function scan, which would hold back the rows.
CREATE TEMP TABLE prompts AS SELECT 1 AS id, text :capital AS body;
EXPLAIN (COSTS OFF) SELECT * FROM infer_stream('Hi');
EXPLAIN (COSTS OFF) SELECT * FROM infer_stream('Hi', seed => (random() * 100)::int);
CREATE FUNCTION pg_temp.streams(query text, OUT streams boolean, OUT knows boolean)
LANGUAGE plpgsql AS $$
DECLARE plan text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    streams := plan NOT LIKE '%Function Scan%';
    EXECUTE format($q$SELECT string_agg(piece, '') LIKE '%%Paris%%' FROM (%s) AS q$q$, query) INTO knows;
END $$;
SELECT result.* FROM unnest(ARRAY[
    'SELECT * FROM infer_stream((SELECT body FROM prompts))',
    'SELECT s.piece FROM prompts AS p, infer_stream(p.body) AS s',
    'SELECT s.piece FROM prompts AS p LEFT JOIN infer_stream((SELECT body FROM prompts WHERE id = p.id)) AS s ON true',
    'WITH p AS MATERIALIZED (TABLE prompts), s AS (SELECT (w).piece FROM infer_stream((SELECT body FROM p), max_tokens => 50) AS w) TABLE s'
]) AS query, pg_temp.streams(query) AS result;

-- A scan that ends early cancels its job.
SELECT n FROM infer_stream('Count.', max_tokens => 8000, options => '{"ignore_eos": true}') LIMIT 2;
SELECT count(*) FROM infer_activity;

-- Other calls go on beside an open stream.
BEGIN;
DECLARE endless CURSOR FOR
    SELECT n FROM infer_stream('Count.', max_tokens => 8000, options => '{"ignore_eos": true}');
FETCH endless;
SELECT infer_generate(:capital) LIKE '%Paris%' AS knows;
SELECT pid = pg_backend_pid() AS mine, model, state FROM infer_activity;
FETCH endless;
CLOSE endless;
SELECT count(*) FROM infer_activity;
COMMIT;
