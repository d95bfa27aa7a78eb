-- The columns of the types and views that users read

COMMENT ON COLUMN infer_result.text IS 'the answer; null if the call failed';
COMMENT ON COLUMN infer_result.finish_reason IS 'stop, length or error';
COMMENT ON COLUMN infer_result.prompt_tokens IS 'tokens in the prompt, cached ones included';
COMMENT ON COLUMN infer_result.cached_tokens IS 'those of them that the prefix cache served';
COMMENT ON COLUMN infer_result.output_tokens IS 'tokens in the answer';
COMMENT ON COLUMN infer_result.error IS 'why the call failed, under on_error => ''null''';

COMMENT ON COLUMN infer_piece.n IS 'the place of the piece, from 1';
COMMENT ON COLUMN infer_piece.piece IS 'the next text of the answer; empty in the last row';
COMMENT ON COLUMN infer_piece.finish_reason IS 'stop, length or error';
COMMENT ON COLUMN infer_piece.prompt_tokens IS 'tokens in the prompt, cached ones included';
COMMENT ON COLUMN infer_piece.cached_tokens IS 'those of them that the prefix cache served';
COMMENT ON COLUMN infer_piece.output_tokens IS 'tokens in the answer';

COMMENT ON COLUMN infer_models.name IS 'what calls pass as model';
COMMENT ON COLUMN infer_models.is_default IS
    'whether it serves calls of its kind that name no model';
COMMENT ON COLUMN infer_models.file IS 'its file in infer.model_directory';
COMMENT ON COLUMN infer_models.architecture IS 'as GGUF names it';
COMMENT ON COLUMN infer_models.quantization IS 'the format of most of its weights';
COMMENT ON COLUMN infer_models.size IS 'of its file, in bytes';
COMMENT ON COLUMN infer_models.context_length IS
    'the most tokens in a prompt and its answer together';
COMMENT ON COLUMN infer_models.kv_type IS 'how the KV cache stores a token';
COMMENT ON COLUMN infer_models.kv_recent_window IS
    'with a quantized kv_type, the block of recent tokens that is read as f16';
COMMENT ON COLUMN infer_models.allowed_role IS
    'the role whose privileges a caller needs; null for everyone';
COMMENT ON COLUMN infer_models.device IS 'where it last ran: cpu, cuda:N or cuda:N+cpu';
COMMENT ON COLUMN infer_models.engine_pid IS 'the process that runs it; null unless it is loaded';
COMMENT ON COLUMN infer_models.revision IS 'the commit of its hf:// source';
COMMENT ON COLUMN infer_models.sha256 IS 'of its file';
COMMENT ON COLUMN infer_models.kind IS 'generation or embedding';
COMMENT ON COLUMN infer_models.dimensions IS 'of its embeddings';
COMMENT ON COLUMN infer_models.draft_model IS 'the model that guesses its next tokens';
COMMENT ON COLUMN infer_models.gpu_layers IS 'the layers that run on a GPU';
COMMENT ON COLUMN infer_models.sandboxed IS
    'whether its engine has given up the network and the file system; null unless loaded';

COMMENT ON COLUMN infer_stats.model IS 'its name in infer_models';
COMMENT ON COLUMN infer_stats.requests IS 'calls that ran the model';
COMMENT ON COLUMN infer_stats.steps IS 'batches that served them';
COMMENT ON COLUMN infer_stats.prompt_tokens IS 'tokens in prompts, cached ones included';
COMMENT ON COLUMN infer_stats.cached_tokens IS 'those of them that the prefix cache served';
COMMENT ON COLUMN infer_stats.output_tokens IS 'tokens in answers';
COMMENT ON COLUMN infer_stats.draft_tokens IS 'guesses at next tokens that were tried';
COMMENT ON COLUMN infer_stats.accepted_tokens IS 'those of them that were right';
COMMENT ON COLUMN infer_stats.preemptions IS
    'times that a request gave up its pages; if it keeps rising, raise infer.kv_cache_size';
COMMENT ON COLUMN infer_stats.restarts IS 'engines that crashed, were killed or stalled';
COMMENT ON COLUMN infer_stats.kv_pages_active IS 'pages that requests use now';
COMMENT ON COLUMN infer_stats.kv_pages_cached IS 'pages kept for their prefix alone';
COMMENT ON COLUMN infer_stats.kv_bytes IS 'memory that the KV cache holds now';

COMMENT ON COLUMN infer_activity.pid IS 'the process that waits for it, as in pg_stat_activity';
COMMENT ON COLUMN infer_activity.datname IS 'its database';
COMMENT ON COLUMN infer_activity.usename IS 'the role that made the call';
COMMENT ON COLUMN infer_activity.model IS 'its name in that database';
COMMENT ON COLUMN infer_activity.state IS 'waiting, prefill, decode or preempted';
COMMENT ON COLUMN infer_activity.submitted IS 'when the call was made';
COMMENT ON COLUMN infer_activity.prompt_tokens IS 'tokens in the prompt, cached ones included';
COMMENT ON COLUMN infer_activity.cached_tokens IS 'those of them that the prefix cache served';
COMMENT ON COLUMN infer_activity.output_tokens IS 'tokens in the answer so far';

COMMENT ON COLUMN infer_jobs.name IS 'what the functions that manage it take';
COMMENT ON COLUMN infer_jobs.relation IS 'the table that it fills';
COMMENT ON COLUMN infer_jobs.target_columns IS 'the columns that it fills';
COMMENT ON COLUMN infer_jobs.expression IS 'what it fills them with';
COMMENT ON COLUMN infer_jobs.condition IS 'only rows that meet it are filled';
COMMENT ON COLUMN infer_jobs.mode IS 'continuous or manual';
COMMENT ON COLUMN infer_jobs.state IS 'running, idle, paused, waiting or stopped';
COMMENT ON COLUMN infer_jobs.pending IS 'rows still to fill; an estimate during a backfill';
COMMENT ON COLUMN infer_jobs.done IS 'writes since it was created';
COMMENT ON COLUMN infer_jobs.failed IS 'rows now in infer_job_errors';
COMMENT ON COLUMN infer_jobs.rate IS 'rows a second while it has work';
COMMENT ON COLUMN infer_jobs.time_left IS 'pending at that rate';
COMMENT ON COLUMN infer_jobs.error IS 'why it is stopped';
COMMENT ON COLUMN infer_jobs.last_run IS 'when infer_run_job last finished';
COMMENT ON COLUMN infer_jobs.owner IS 'the role that it runs as';
COMMENT ON COLUMN infer_jobs.model IS 'its infer.model';
COMMENT ON COLUMN infer_jobs.embedding_model IS 'its infer.embedding_model';
COMMENT ON COLUMN infer_jobs.max_tokens IS 'its infer.max_tokens';
COMMENT ON COLUMN infer_jobs.search_path IS 'for the names in its expression and condition';

COMMENT ON COLUMN infer_job_errors.job IS 'its name in infer_jobs';
COMMENT ON COLUMN infer_job_errors.key IS 'the values of the key of the row';
COMMENT ON COLUMN infer_job_errors.attempts IS 'how often the row was tried';
COMMENT ON COLUMN infer_job_errors.sqlstate IS 'of the last error';
COMMENT ON COLUMN infer_job_errors.message IS 'of the last error';
COMMENT ON COLUMN infer_job_errors.detail IS 'of the last error';
COMMENT ON COLUMN infer_job_errors.failed_at IS 'when the job gave up on the row';

COMMENT ON COLUMN infer_requests.id IS 'what infer_submit returned';
COMMENT ON COLUMN infer_requests.state IS 'pending, done or failed';
COMMENT ON COLUMN infer_requests.submitted IS 'when infer_submit was called';
COMMENT ON COLUMN infer_requests.finished IS 'when it was answered, or failed';
COMMENT ON COLUMN infer_requests.text IS 'the answer';
COMMENT ON COLUMN infer_requests.finish_reason IS 'stop, length or error';
COMMENT ON COLUMN infer_requests.prompt_tokens IS 'tokens in the prompt, cached ones included';
COMMENT ON COLUMN infer_requests.cached_tokens IS 'those of them that the prefix cache served';
COMMENT ON COLUMN infer_requests.output_tokens IS 'tokens in the answer';
COMMENT ON COLUMN infer_requests.error IS 'why it failed, or what holds it up';
COMMENT ON COLUMN infer_requests.arguments IS 'those of infer_submit, by name';
COMMENT ON COLUMN infer_requests.owner IS 'the role that submitted it';
