-- Typed answers
--
-- A function has an overload for each form of its second argument. The one for text takes untyped
-- literals and parameters, which would be ambiguous without it. json and jsonb need their own, or
-- they would pass for a type to extract.

DO $do$
DECLARE
    f record;
    form text;
BEGIN
    FOR f IN SELECT * FROM (VALUES
        ('infer_json', 'prompt text, schema %s', '{text, json, jsonb}'::text[], 'jsonb',
         'a model''s answer to a prompt, as JSON that fits a schema'),
        ('infer_extract', 'input text, schema %s, instruction text DEFAULT NULL',
         '{text, json, jsonb}', 'jsonb',
         'what a text states, as JSON that fits a schema'),
        ('infer_extract', 'input text, schema %s, instruction text DEFAULT NULL',
         '{anyelement}', 'anyelement',
         'what a text states, as a value of the type of NULL::some_type'),
        ('infer_extract_all', 'input text, schema %s, instruction text DEFAULT NULL',
         '{text, json, jsonb}', 'SETOF jsonb ROWS 5',
         'each item that a text states, as JSON that fits a schema'),
        ('infer_extract_all', 'input text, schema %s, instruction text DEFAULT NULL',
         '{anyelement}', 'SETOF anyelement ROWS 5',
         'each item that a text states, as a value of the type of NULL::some_type'),
        ('infer_classify', 'input text, labels %s, instruction text DEFAULT NULL',
         '{text[], text, json, jsonb}', 'text',
         'the label that fits a text best'),
        ('infer_classify', 'input text, labels %s, instruction text DEFAULT NULL',
         '{anyenum}', 'anyenum',
         'the value of NULL::some_enum that fits a text best'),
        ('infer_scores', 'input text, labels %s, instruction text DEFAULT NULL',
         '{text[], text, json, jsonb}', 'TABLE (label text, probability float8) ROWS 10',
         'how well each label fits a text, the best first'),
        ('infer_scores', 'input text, labels %s, instruction text DEFAULT NULL',
         '{anyenum}', 'TABLE (label anyenum, probability float8) ROWS 10',
         'how well each value of NULL::some_enum fits a text, the best first'),
        ('infer_if', 'condition text, input %s', '{text}', 'boolean',
         'whether a condition, in plain words, holds for a text'),
        ('infer_probability', 'condition text, input %s', '{text}', 'float8',
         'the probability that a condition, in plain words, holds for a text')
    ) AS functions (name, arguments, forms, result, comment)
    LOOP
        FOREACH form IN ARRAY f.forms LOOP
            EXECUTE pg_catalog.format(
                $$CREATE FUNCTION %1$I(%2$s,
                    model text DEFAULT NULL,
                    system_prompt text DEFAULT NULL,
                    max_tokens bigint DEFAULT NULL,
                    temperature float8 DEFAULT NULL,
                    seed bigint DEFAULT NULL,
                    on_error text DEFAULT NULL,
                    options jsonb DEFAULT NULL,
                    examples jsonb DEFAULT NULL)
                RETURNS %3$s LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
                COMMENT ON FUNCTION %1$I(%4$s, text, text, bigint, float8, bigint, text, jsonb, jsonb)
                IS %5$L$$,
                f.name, pg_catalog.format(f.arguments, form), f.result,
                pg_catalog.replace(pg_catalog.format(f.arguments, form), ' DEFAULT NULL', ''),
                f.comment);
        END LOOP;
    END LOOP;
END $do$;

CREATE FUNCTION infer_schema(type anyelement)
RETURNS json LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_schema IS 'the JSON Schema of NULL::some_type';

-- The planner turns infer_agg into infer_agg_answer(infer_agg_prompt(...)), so that the last calls
-- of many groups make one batch: see src/pg/typed/aggregate_plan.c.

CREATE FUNCTION infer_agg_answer(prompt text, aggregate_options jsonb)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_agg_answer IS 'implementation of infer_agg';

CREATE FUNCTION infer_agg_final_prompt(internal)
RETURNS text LANGUAGE c STRICT STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_agg_final_prompt IS 'implementation of infer_agg';

CREATE FUNCTION infer_agg_final(internal)
RETURNS text LANGUAGE c STRICT STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_agg_final IS 'implementation of infer_agg';

DO $do$
DECLARE
    arguments text;
BEGIN
    FOREACH arguments IN ARRAY ARRAY[
        'input text', 'input text, instruction text', 'input text, instruction text, options jsonb']
    LOOP
        EXECUTE pg_catalog.format($$
            CREATE FUNCTION infer_agg_step(internal, %1$s)
            RETURNS internal LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
            COMMENT ON FUNCTION infer_agg_step(internal, %1$s) IS 'implementation of infer_agg';

            CREATE AGGREGATE infer_agg_prompt(%1$s) (sfunc = infer_agg_step, stype = internal,
                sspace = 32768, finalfunc = infer_agg_final_prompt, parallel = restricted);
            COMMENT ON AGGREGATE infer_agg_prompt(%1$s) IS 'implementation of infer_agg';

            CREATE AGGREGATE infer_agg(%1$s) (sfunc = infer_agg_step, stype = internal,
                sspace = 32768, finalfunc = infer_agg_final, parallel = restricted);
            COMMENT ON AGGREGATE infer_agg(%1$s) IS 'a model''s one answer for a group of texts'$$,
            arguments);
    END LOOP;
END $do$;
