-- Monitoring

CREATE FUNCTION infer_stats_rows()
RETURNS TABLE (
    model text, engine_pid int, sandboxed boolean, device text, gpu_layers int,
    requests bigint, steps bigint, prompt_tokens bigint, cached_tokens bigint, output_tokens bigint,
    draft_tokens bigint, accepted_tokens bigint, preemptions bigint, restarts bigint,
    kv_pages_active bigint, kv_pages_cached bigint, kv_bytes bigint)
LANGUAGE c PARALLEL RESTRICTED ROWS 5 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_stats_rows IS 'implementation of infer_stats and infer_models';

CREATE FUNCTION infer_activity_rows()
RETURNS TABLE (
    pid int, datid oid, usesysid oid, model text, state text, submitted timestamptz,
    prompt_tokens int, cached_tokens int, output_tokens int)
LANGUAGE c PARALLEL RESTRICTED ROWS 30 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_activity_rows IS 'implementation of infer_activity';

CREATE VIEW infer_models AS
SELECT m.name, m.is_default, m.file, m.architecture, m.quantization, m.size,
       coalesce(m.context_length, m.trained_context) AS context_length,
       m.kv_type, m.kv_recent_window, m.allowed_role, s.device, s.engine_pid,
       m.revision, m.sha256,
       CASE WHEN m.is_for_embedding THEN 'embedding' ELSE 'generation' END AS kind, m.dimensions,
       m.draft_model, s.gpu_layers, s.sandboxed
FROM infer_model_catalog AS m
LEFT JOIN infer_stats_rows() AS s ON s.model OPERATOR(pg_catalog.=) m.name;
COMMENT ON VIEW infer_models IS 'this database''s models; engine_pid is set while one is loaded';

CREATE VIEW infer_stats AS
SELECT model, requests, steps, prompt_tokens, cached_tokens, output_tokens, draft_tokens,
       accepted_tokens, preemptions, restarts, kv_pages_active, kv_pages_cached, kv_bytes
FROM infer_stats_rows();
COMMENT ON VIEW infer_stats IS
    'each model''s work since the server started, and its KV cache now; null without pg_read_all_stats';

CREATE VIEW infer_activity AS
SELECT a.pid, d.datname, pg_catalog.pg_get_userbyid(a.usesysid) AS usename, a.model, a.state,
       a.submitted, a.prompt_tokens, a.cached_tokens, a.output_tokens
FROM infer_activity_rows() AS a
LEFT JOIN pg_catalog.pg_database AS d ON d.oid OPERATOR(pg_catalog.=) a.datid;
COMMENT ON VIEW infer_activity IS 'the requests in flight that the current role may see';
