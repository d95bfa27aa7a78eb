\pset format unaligned
\pset null (null)
\set capital '''What is the capital of France? Answer in one sentence.'''

-- The three forms of one call agree.
SELECT infer_generate(:capital) AS answer \gset
SELECT :'answer' LIKE '%Paris%' AS knows;
SELECT jsonb_build_array(jsonb_build_object('role', 'user', 'content', :capital)) AS messages \gset
SELECT infer_chat(:'messages') = :'answer' AS chat,
       (infer_complete(:capital)).text = :'answer' AS complete,
       (infer_complete(messages => :'messages')).text = :'answer' AS complete_messages,
       infer_generate(infer_render(:'messages'), options => '{"raw": true}') = :'answer' AS raw;
SELECT finish_reason, error, prompt_tokens > infer_count_tokens(:capital) AS has_template,
       output_tokens - infer_count_tokens(text) BETWEEN 0 AND 1 AS counts_output
FROM infer_complete(:capital);

-- A system prompt is the first message.
SELECT (infer_complete('Hi', system_prompt => 'Be brief.', max_tokens => 4)).text =
       infer_chat('[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]',
                  max_tokens => 4) AS same;

-- NULL in, NULL out, and nothing runs.  A NULL option is the default.
SELECT requests AS before FROM infer_stats \gset
SELECT infer_generate(NULL), infer_chat(NULL), infer_complete(), infer_tokenize(NULL),
       infer_detokenize(NULL), infer_count_tokens(NULL), infer_render(NULL),
       (SELECT count(*) FROM infer_stream(NULL)) AS stream,
       (SELECT count(*) FROM infer_logprobs(NULL)) AS logprobs;
SELECT requests - :before AS requests FROM infer_stats;
SELECT infer_generate(:capital, NULL, NULL, NULL, NULL, NULL, NULL,
                      '{"top_k": null, "stop": null, "raw": null}') = :'answer' AS same;

-- Sampling repeats for a seed, and varies among seeds.
CREATE FUNCTION pg_temp.sample(seed bigint, options jsonb DEFAULT NULL) RETURNS text
RETURN infer_generate('Invent a name.', max_tokens => 8, temperature => 1.5, seed => seed,
                      options => options);
SET client_min_messages = error;
SELECT pg_temp.sample(-1) AS sampled \gset
SELECT pg_temp.sample(-1) = :'sampled' AS repeats;
SELECT count(DISTINCT pg_temp.sample(seed)) > 1 AS varies FROM generate_series(1, 3) AS seed;

-- Each of these leaves only the likeliest token.
SELECT options, pg_temp.sample(1, options) = infer_generate('Invent a name.', max_tokens => 8) AS greedy
FROM unnest(ARRAY['{"top_k": 1}', '{"top_p": 0.0001}', '{"min_p": 1}']::jsonb[]) AS options;

-- Each penalty breaks a loop.
CREATE FUNCTION pg_temp.go_on(options jsonb) RETURNS text
RETURN infer_generate(repeat('one two ', 8) || 'one', max_tokens => 6,
                      options => options || '{"raw": true}');
SELECT penalty, pg_temp.go_on(jsonb_build_object(penalty, 8)) <> pg_temp.go_on('{}') AS differs
FROM unnest(ARRAY['repeat_penalty', 'presence_penalty', 'frequency_penalty']) AS penalty;
RESET client_min_messages;

SELECT text = split_part(:'answer', 'Paris', 1) AS cut_before_stop, finish_reason
FROM infer_complete(:capital, options => '{"stop": ["never said", "Paris"]}');
SELECT output_tokens, finish_reason
FROM infer_complete(:capital, max_tokens => 30, options => '{"ignore_eos": true}');

-- One warning for each statement, however deep its calls lie.
SET infer.max_tokens = 2;
SELECT count(infer_generate('Describe the number ' || n)) FROM generate_series(1, 3) AS n;
DO $$
BEGIN
    FOR n IN 1..2 LOOP
        PERFORM infer_generate('Describe the number ' || n);
    END LOOP;
END $$;
CREATE TEMP TABLE notes (body text);
CREATE FUNCTION pg_temp.answer_note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM infer_generate('Continue: ' || NEW.body);
    RETURN NULL;
END $$;
CREATE TRIGGER answer AFTER INSERT ON notes FOR EACH ROW EXECUTE FUNCTION pg_temp.answer_note();
INSERT INTO notes VALUES (infer_generate('Describe a cat'));

-- A failed statement leaves no count behind.
SELECT length(infer_generate('Describe a dog' || n)) / (1 - n) FROM generate_series(1, 1) AS n;
SELECT 'no warning' AS next;

-- The prefix cache changes no answer.
SET client_min_messages = error;
SELECT text AS warm, cached_tokens > 0 AS cached FROM infer_complete(:capital) \gset
SET infer.prefix_cache = off;
SELECT :'cached' AS was_cached, cached_tokens, text = :'warm' AS same FROM infer_complete(:capital);
RESET infer.prefix_cache;

SET infer.max_calls_per_statement = 2;
SELECT count(infer_generate('Describe ' || n)) FROM generate_series(1, 2) AS n;
SELECT count(infer_generate('Describe ' || n)) FROM generate_series(1, 3) AS n;
SELECT count(infer_count_tokens('Describe ' || n)) FROM generate_series(1, 3) AS n;
