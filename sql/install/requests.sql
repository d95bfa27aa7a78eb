-- Requests

CREATE SEQUENCE infer_request_ids;
COMMENT ON SEQUENCE infer_request_ids IS 'numbers requests';

CREATE TABLE infer_request_log (
    id bigint PRIMARY KEY,
    owner regrole NOT NULL,
    pending boolean NOT NULL,
    due timestamptz NOT NULL,
    submitted timestamptz NOT NULL,
    finished timestamptz,
    arguments text[] NOT NULL,
    result infer_result,
    error text);
CREATE INDEX infer_request_log_due ON infer_request_log (pending, owner, due);
COMMENT ON INDEX infer_request_log_due IS 'each role''s pending requests, in the order to serve them';
COMMENT ON TABLE infer_request_log IS 'every role''s requests; use the view infer_requests';

-- Its arguments must be those of infer_complete.
CREATE FUNCTION infer_submit(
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
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_submit IS
    'have a prompt answered after the commit, and return its id in infer_requests';

CREATE VIEW infer_requests WITH (security_barrier) AS
SELECT id,
       CASE WHEN pending THEN 'pending' WHEN error IS NULL THEN 'done' ELSE 'failed' END AS state,
       submitted, finished, (result).text,
       CASE WHEN NOT pending THEN coalesce((result).finish_reason, 'error') END AS finish_reason,
       (result).prompt_tokens, (result).cached_tokens, (result).output_tokens, error,
       pg_catalog.jsonb_object(arguments) AS arguments, owner
FROM infer_request_log
WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE');
COMMENT ON VIEW infer_requests IS 'the current role''s requests and their answers; DELETE purges them';
