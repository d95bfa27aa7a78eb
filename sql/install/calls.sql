-- Calling a model
--
-- The library knows these functions' arguments by name: src/pg/call/arguments.c lists them.
-- NULL means the default, so none can be STRICT. They are STABLE, because VOLATILE would stop the
-- planner from flattening views and make it run more calls, and never IMMUTABLE, because the
-- model behind a name can change. The cost puts them after every ordinary condition.

CREATE FUNCTION infer_generate(
    prompt text,
    model text DEFAULT NULL,
    system_prompt text DEFAULT NULL,
    max_tokens bigint DEFAULT NULL,
    temperature float8 DEFAULT NULL,
    seed bigint DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL,
    examples jsonb DEFAULT NULL)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_generate IS 'a model''s answer to a prompt';

CREATE FUNCTION infer_chat(
    messages jsonb,
    model text DEFAULT NULL,
    system_prompt text DEFAULT NULL,
    max_tokens bigint DEFAULT NULL,
    temperature float8 DEFAULT NULL,
    seed bigint DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL,
    examples jsonb DEFAULT NULL,
    schema text DEFAULT NULL)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_chat IS 'a model''s next turn in a conversation';

CREATE TYPE infer_result AS (
    text text,
    finish_reason text,
    prompt_tokens int,
    cached_tokens int,
    output_tokens int,
    error text);
COMMENT ON TYPE infer_result IS 'an answer, why it ended, and its token counts';

CREATE FUNCTION infer_complete(
    prompt text DEFAULT NULL,
    model text DEFAULT NULL,
    system_prompt text DEFAULT NULL,
    max_tokens bigint DEFAULT NULL,
    temperature float8 DEFAULT NULL,
    seed bigint DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL,
    messages jsonb DEFAULT NULL,
    examples jsonb DEFAULT NULL,
    schema text DEFAULT NULL)
RETURNS infer_result LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_complete IS
    'a model''s answer to a prompt or to messages, with why it ended and its token counts';

CREATE TYPE infer_piece AS (
    n int,
    piece text,
    finish_reason text,
    prompt_tokens int,
    cached_tokens int,
    output_tokens int);
COMMENT ON TYPE infer_piece IS 'a row of infer_stream; only the last one has the final four fields';

-- VOLATILE, so that the wrapper's subquery calls it once and not once for each column.
CREATE FUNCTION infer_stream_rows(
    prompt text, model text, system_prompt text, max_tokens bigint, temperature float8,
    seed bigint, on_error text, options jsonb, messages jsonb, examples jsonb, schema text)
RETURNS SETOF infer_piece LANGUAGE c VOLATILE PARALLEL RESTRICTED COST 10000 ROWS 100
AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_stream_rows IS 'implementation of infer_stream';

-- A function scan collects every row before it returns the first. The planner inlines this wrapper
-- into a subquery, which does not. STRICT, VOLATILE, SECURITY DEFINER or SET would prevent that.
CREATE FUNCTION infer_stream(
    prompt text DEFAULT NULL,
    model text DEFAULT NULL,
    system_prompt text DEFAULT NULL,
    max_tokens bigint DEFAULT NULL,
    temperature float8 DEFAULT NULL,
    seed bigint DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL,
    messages jsonb DEFAULT NULL,
    examples jsonb DEFAULT NULL,
    schema text DEFAULT NULL)
RETURNS SETOF infer_piece LANGUAGE sql STABLE PARALLEL RESTRICTED COST 10000 ROWS 100
BEGIN ATOMIC
    SELECT (r).*
    FROM (SELECT @extschema@.infer_stream_rows(prompt, model, system_prompt, max_tokens,
              temperature, seed, on_error, options, messages, examples, schema) AS r) AS pieces;
END;
COMMENT ON FUNCTION infer_stream IS 'a model''s answer, piece by piece as it is generated';

CREATE FUNCTION infer_tokenize(input text, model text DEFAULT NULL)
RETURNS int[] LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_tokenize IS 'the token ids of plain text';

CREATE FUNCTION infer_detokenize(tokens int[], model text DEFAULT NULL)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_detokenize IS 'the text of token ids';

CREATE FUNCTION infer_count_tokens(input text, model text DEFAULT NULL)
RETURNS int LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_count_tokens IS 'the number of tokens in plain text';

CREATE FUNCTION infer_render(messages jsonb, model text DEFAULT NULL, options jsonb DEFAULT NULL)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_render IS 'the prompt that a model''s chat template makes of messages';

CREATE FUNCTION infer_logprobs(input text, model text DEFAULT NULL)
RETURNS TABLE (n int, token int, piece text, logprob float8)
LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_logprobs IS
    'the log probability of each token of plain text, given those before it';

CREATE FUNCTION infer_embed(
    input text,
    model text DEFAULT NULL,
    on_error text DEFAULT NULL,
    options jsonb DEFAULT NULL)
RETURNS real[] LANGUAGE c STABLE PARALLEL RESTRICTED COST 10000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_embed IS 'the embedding of a text, of unit length';
