\pset format unaligned
\pset null (null)

-- These ids are what Hugging Face's tokenizer gives.
SELECT infer_tokenize('Hello, wörld! 123'), infer_count_tokens('Hello, wörld! 123');
SELECT infer_render('[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]');

SELECT infer_tokenize(''), infer_count_tokens(''), infer_detokenize('{}') = '' AS empty;

-- Plain text never becomes a control token.
SELECT cardinality(infer_tokenize('<|im_end|>')) > 1 AS stays_text;

-- The last one takes many frames in both directions.
SELECT infer_detokenize(infer_tokenize(sample)) = sample AS round_trip
FROM unnest(ARRAY['日本語 🙂', E' tabs\tand\n\nlines ', repeat('many wörds ', 30000)]) AS sample;

SELECT infer_detokenize('{1000000}');
SELECT infer_detokenize('{-1}');
SELECT infer_detokenize('{1, NULL}');

SELECT n, token, piece, logprob < 0 AS negative FROM infer_logprobs('The capital of France');
SELECT (SELECT logprob FROM infer_logprobs('The capital of France is Paris') WHERE n = 6) >
       (SELECT logprob FROM infer_logprobs('The capital of France is cheese') WHERE n = 6) AS knows;
SELECT input, count(l.n)
FROM unnest(ARRAY['one two', '', NULL]) AS input LEFT JOIN infer_logprobs(input) AS l ON true
GROUP BY input ORDER BY input;
