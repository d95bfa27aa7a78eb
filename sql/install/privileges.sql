-- Privileges; docs/security.md explains them.

-- Takes back whatever ALTER DEFAULT PRIVILEGES has given away on our tables and on the functions
-- that manage models.
DO $do$
DECLARE
    relations CONSTANT text := 'infer_model_catalog, infer_job_catalog, infer_job_queue,
        infer_job_ids, infer_request_log, infer_request_ids, infer_models, infer_stats,
        infer_activity, infer_jobs, infer_job_errors, infer_requests';
    functions CONSTANT text := 'infer_add_model, infer_alter_model, infer_set_default_model,
        infer_drop_model, infer_load_model, infer_unload_model, infer_fetch_model';
    grantee text;
BEGIN
    FOR grantee IN
        SELECT 'PUBLIC'
        UNION
        SELECT pg_catalog.quote_ident(r.rolname::text)
        FROM pg_catalog.pg_default_acl AS d, pg_catalog.aclexplode(d.defaclacl) AS a,
             pg_catalog.pg_roles AS r
        WHERE r.oid = a.grantee AND r.rolname <> current_user
    LOOP
        EXECUTE pg_catalog.format(
            'REVOKE ALL ON %1$s FROM %3$s; REVOKE ALL ON FUNCTION %2$s FROM %3$s',
            relations, functions, grantee);
    END LOOP;
END $do$;

GRANT SELECT ON infer_models, infer_stats, infer_activity, infer_jobs, infer_job_errors TO PUBLIC;
GRANT SELECT, DELETE ON infer_requests TO PUBLIC;
-- Without this, pg_dump fails for the database's owner.
GRANT SELECT ON infer_model_catalog, infer_job_catalog, infer_job_queue, infer_job_ids,
    infer_request_log, infer_request_ids TO pg_database_owner;

-- Whoever can write a job's row can run code as any role, and GRANT ALL ON ALL TABLES or
-- pg_write_all_data would let them. The library runs no constraints, so these stop only SQL.
-- Role 10 is the bootstrap superuser.
DO $do$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'infer_model_catalog', 'infer_job_catalog', 'infer_job_queue', 'infer_request_log']
    LOOP
        EXECUTE pg_catalog.format($$
            ALTER TABLE %1$I ADD CONSTRAINT only_superusers_write
                CHECK (pg_catalog.pg_has_role(10::oid, 'USAGE'::text));
            COMMENT ON CONSTRAINT only_superusers_write ON %1$I IS
                'a row is written by the functions of infer, or restored by a superuser'$$,
            name);
    END LOOP;
END $do$;

-- The planner's estimates would tell other roles what these hold.
ALTER TABLE infer_request_log
    ALTER arguments SET STATISTICS 0, ALTER result SET STATISTICS 0, ALTER error SET STATISTICS 0;
