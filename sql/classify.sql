\pset format unaligned
\pset null (null)
BEGIN;
\set ON_ERROR_ROLLBACK on
\set text '''The striker scored twice and the football team won the cup.'''
CREATE TYPE topic AS ENUM ('cooking', 'sports', 'weather');

-- Every form of the labels asks the same question.
SELECT infer_classify(:text, ARRAY['cooking', 'sports', 'weather']) AS array,
       infer_classify(:text, '{cooking,sports,weather}') AS literal,
       infer_classify(:text, '{"cooking","sports","weather"}') AS quoted_literal,
       infer_classify(:text, ' ["cooking", "sports", "weather"]') AS untyped_json,
       infer_classify(:text, json '["cooking", "sports", "weather"]') AS json,
       infer_classify(:text, jsonb '["cooking", "sports", "weather"]') AS jsonb,
       infer_classify(:text, ARRAY['cooking', 'sports', 'weather']::varchar[]) AS varchar;
SELECT label, pg_typeof(label) FROM infer_classify(:text, NULL::topic) AS label;

-- Descriptions reach the model. An object's labels go in the order written, or for jsonb as stored.
\set described '''{"weather": "rain and sun", "cooking": null, "sports": "games and athletes"}'''
\set stored '''{"sports": "games and athletes", "cooking": null, "weather": "rain and sun"}'''
SELECT label, written.probability <> bare.probability AS described, b.probability = stored.probability AS jsonb
FROM infer_scores(:text, :described) AS written
JOIN infer_scores(:text, '{weather,cooking,sports}') AS bare USING (label)
JOIN infer_scores(:text, :described::jsonb) AS b USING (label)
JOIN infer_scores(:text, :stored) AS stored USING (label)
ORDER BY label;

SELECT (array_agg(label ORDER BY ordinality))[1] AS first, pg_typeof(min(label)), count(DISTINCT label),
       abs(sum(probability) - 1) < 1e-9 AS sums_to_one,
       array_agg(probability ORDER BY ordinality) = array_agg(probability ORDER BY probability DESC) AS descending
FROM infer_scores(:text, NULL::topic) WITH ORDINALITY;

-- Labels and conditions may differ from row to row.
SELECT labels, infer_classify(:text, labels) = (SELECT label FROM infer_scores(:text, labels) LIMIT 1) AS top,
       infer_classify(:text, labels) = ANY (labels) AS its_own
FROM (VALUES (ARRAY['a', 'b']), (ARRAY['a', 'b']), (ARRAY['c', 'd']), (ARRAY['say "no"', 'café'])) AS v (labels);
SELECT count(DISTINCT p) AS probabilities, bool_and(p BETWEEN 0 AND 1) AS in_range,
       bool_and(infer_if(condition, :text) = (p > 0.5)) AS agree
FROM unnest(ARRAY['It is about football', 'It is about cooking', 'A team won', 'It rained']) AS condition,
     infer_probability(condition, :text) AS p;
SELECT infer_probability('It is sport', :text) NOT IN (
           infer_probability('It is sport', :text, examples => '[{"input": "Soup.", "output": false}]'),
           infer_probability('It is sport', :text, system_prompt => 'Be strict.')) AS arguments_count;

-- A NULL input or condition runs nothing.
SELECT requests FROM infer_stats WHERE model = 'small' \gset
SELECT infer_classify(NULL, NULL::topic), infer_if('x', NULL), infer_probability(NULL, 'x'),
       (SELECT count(*) FROM infer_scores(NULL, '{a,b}'));

-- Nor do wrong labels.
\set VERBOSITY terse
SELECT infer_classify('x', NULL, on_error => 'null');
SELECT infer_classify('x', NULL::text[]);
SELECT infer_classify('x', '{}');
SELECT infer_scores('x', '[]');
SELECT infer_classify('x', ARRAY['a', NULL]);
SELECT infer_classify('x', '["a", "b", null]');
SELECT infer_classify('x', ARRAY['a', '']);
SELECT infer_classify('x', '{a,b,a}');
SELECT infer_classify('x', json '{"a": "one", "\u0061": "two"}');
SELECT infer_classify('x', '["a", ["b"]]');
SELECT infer_classify('x', '{"a": "one", "b": 2}');
SELECT infer_classify('x', jsonb '"a"');
SELECT infer_classify('x', 'a, b');
SELECT infer_classify('x', '["a", "b"');
SELECT infer_classify('x', '{a,b}', options => '{"regex": "a"}');
SELECT infer_if('x', 'y', options => '{"raw": true}');
SELECT requests - :requests AS requests FROM infer_stats WHERE model = 'small';

-- PL/pgSQL keeps an expression, though its variables and the types change.
DO $$
DECLARE labels text[];
BEGIN
    FOREACH labels SLICE 1 IN ARRAY '{{a,b},{c,d}}'::text[] LOOP
        ASSERT infer_classify('x', labels) = ANY (labels);
    END LOOP;
    FOR n IN 1..2 LOOP
        RAISE NOTICE '%', infer_classify('The football team won the cup.', NULL::topic);
        EXIT WHEN n = 2;
        ALTER TYPE topic RENAME VALUE 'sports' TO 'football';
    END LOOP;
END $$;
ROLLBACK;
