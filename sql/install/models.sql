-- Models

-- src/pg/models/catalog.c lists these columns too, and writes rows without running constraints.
CREATE TABLE infer_model_catalog (
    name text COLLATE "C" PRIMARY KEY,
    is_default boolean NOT NULL,
    file text NOT NULL,
    source text NOT NULL,
    quantize text NOT NULL,
    revision text,
    sha256 text NOT NULL,
    architecture text NOT NULL,
    quantization text NOT NULL,
    size bigint NOT NULL,
    trained_context int NOT NULL,
    dimensions int NOT NULL,
    is_for_embedding boolean NOT NULL,
    context_length int,
    kv_type text NOT NULL,
    kv_recent_window int NOT NULL,
    chat_template text,
    -- A name, not a regrole, so that a dump restores before or without the role.
    allowed_role text,
    draft_model text COLLATE "C",
    -- -1 for as many as fit.
    gpu_layers int NOT NULL);
COMMENT ON TABLE infer_model_catalog IS
    'this database''s models; change it with infer_add_model and the like';

CREATE FUNCTION infer_add_model(
    name text,
    source text,
    quantize text DEFAULT 'q8_0',
    options jsonb DEFAULT NULL,
    replace boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_add_model IS
    'add a model from the model directory, an absolute path or hf://owner/repo';

CREATE FUNCTION infer_alter_model(name text, options jsonb)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_alter_model IS 'change a model''s options; null restores a default';

CREATE FUNCTION infer_set_default_model(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_set_default_model IS
    'choose the model, among those of its kind, for calls that name none';

CREATE FUNCTION infer_drop_model(name text, if_exists boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_drop_model IS
    'drop a model, and its file if infer made it and no other model uses it';

CREATE FUNCTION infer_load_model(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_load_model IS 'start a model''s engine ahead of its first call';

CREATE FUNCTION infer_unload_model(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_unload_model IS 'stop a model''s engine once its calls have finished';

CREATE FUNCTION infer_fetch_model(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_fetch_model IS 'make a model''s file again from its recorded source';
