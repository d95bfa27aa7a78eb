\pset format unaligned
\pset null (null)

-- What is wrong for every row is an error, whatever on_error says and whatever the input is.
SELECT infer_generate('Hi', model => 'nope', on_error => 'null');
SELECT infer_generate(NULL, model => 'nope');
SELECT infer_generate(NULL, max_tokens => 0);
SELECT infer_generate('Hi', max_tokens => 3000000000);
SELECT infer_generate('Hi', temperature => -1, on_error => 'null');
SELECT infer_generate('Hi', temperature => 'NaN');
SELECT infer_generate('Hi', on_error => 'ignore');
SELECT infer_generate('Hi', options => '[]');
SELECT infer_generate('Hi', options => '{"topk": 1}');
SELECT infer_generate('Hi', options => '{"top_k": 1.5}');
SELECT infer_generate('Hi', options => '{"top_k": -1}');
SELECT infer_generate('Hi', options => '{"top_p": "0.5"}');
SELECT infer_generate('Hi', options => '{"top_p": 1e400}');
SELECT infer_generate('Hi', options => '{"raw": 1}');
SELECT infer_generate('Hi', options => '{"stop": "x"}');
SELECT infer_generate('Hi', options => '{"stop": [1]}');
SELECT infer_generate('Hi', options => '{"stop": [""]}');
SELECT infer_generate('Hi', options => '{"on_overflow": "wrap"}');
SELECT infer_generate('Hi', system_prompt => 'Be brief.', options => '{"raw": true}');
SELECT infer_chat('[]', options => '{"raw": true}');
SELECT infer_complete('Hi', messages => '[]');
SET infer.model = 'nope';
SELECT infer_generate('Hi');
RESET infer.model;

-- What is wrong with one row names that row, or passes over it.
SET client_min_messages = warning;
SELECT infer_add_model('narrow', '135m-q8_0.gguf', options => '{"context_length": 64}');
SET infer.model = 'narrow';
CREATE TEMP TABLE inputs (id, body) AS VALUES
    (1, 'What is the capital of France? Answer in one sentence.'),
    (2, 'Row two: ' || repeat('very ', 100)),
    (3, 'What is the capital of Italy? Answer in one sentence.'),
    (4, 'Row four: ' || repeat('x', 17000000));

SELECT infer_generate(body) FROM inputs WHERE id <= 3;
\echo :LAST_ERROR_SQLSTATE
\set VERBOSITY terse
SELECT infer_generate(body) FROM inputs WHERE id = 4;
\set VERBOSITY default
SELECT id, substring(infer_generate(body, on_error => 'null') FROM 'Paris|Rome') AS city FROM inputs;
SELECT * FROM infer_complete((SELECT body FROM inputs WHERE id = 2), on_error => 'null');
SELECT * FROM infer_stream((SELECT body FROM inputs WHERE id = 2), on_error => 'null');
SELECT * FROM infer_stream((SELECT body FROM inputs WHERE id = 2));
SELECT * FROM infer_logprobs((SELECT body FROM inputs WHERE id = 2));
SELECT prompt_tokens + output_tokens <= 64 AS fits, output_tokens
FROM inputs, infer_complete(body, max_tokens => 2, options => '{"on_overflow": "truncate"}')
WHERE id = 2;

SELECT infer_chat('{"role": "user"}');
SELECT infer_chat('[]');
SELECT infer_generate('', options => '{"raw": true}');
SELECT infer_generate(repeat('word ', 100000));
SELECT infer_chat('[{"role": "user"}]', on_error => 'null');

SELECT infer_drop_model('narrow');
