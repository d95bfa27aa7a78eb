-- Dumping and restoring

SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_model_catalog', '');
-- A dropped table or role would be dumped as a bare OID, which may name another after a restore.
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_job_catalog',
    'WHERE owner::oid IN (SELECT oid FROM pg_roles) AND relation::oid IN (SELECT oid FROM pg_class)');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_job_queue',
    $$WHERE job IN (SELECT id FROM @extschema@.infer_job_catalog
                    WHERE owner::oid IN (SELECT oid FROM pg_roles)
                      AND relation::oid IN (SELECT oid FROM pg_class))$$);
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_request_log',
    'WHERE owner::oid IN (SELECT oid FROM pg_roles)');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_job_ids', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.infer_request_ids', '');

CREATE FUNCTION infer_wake_trigger() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION infer_wake_trigger IS 'has restored jobs and requests looked at';
CREATE TRIGGER wake AFTER INSERT ON infer_job_catalog EXECUTE FUNCTION infer_wake_trigger();
CREATE TRIGGER wake AFTER INSERT ON infer_job_queue EXECUTE FUNCTION infer_wake_trigger();
CREATE TRIGGER wake AFTER INSERT ON infer_request_log EXECUTE FUNCTION infer_wake_trigger();
COMMENT ON TRIGGER wake ON infer_job_catalog IS 'starts restored jobs';
COMMENT ON TRIGGER wake ON infer_job_queue IS 'has restored entries served';
COMMENT ON TRIGGER wake ON infer_request_log IS 'has restored requests answered';
