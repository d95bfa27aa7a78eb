-- Every object of the extension has a comment: its members, their own indexes, triggers and checks,
-- and the columns of its views and types.  Array types, row types and keys come with their owners.
CREATE TEMPORARY VIEW uncommented AS
WITH member AS (
    SELECT classid, objid FROM pg_depend AS d
    WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'infer') AND deptype = 'e'
      AND NOT EXISTS (SELECT FROM pg_depend AS part
                      WHERE (part.classid, part.objid, part.deptype) = (d.classid, d.objid, 'i'))),
relation AS (
    SELECT objid AS oid FROM member WHERE classid = 'pg_class'::regclass
    UNION
    SELECT typrelid FROM member JOIN pg_type ON (classid, objid) = (tableoid, oid) WHERE typrelid > 0),
object (classid, objid, objsubid) AS (
    SELECT classid, objid, 0 FROM member
    UNION ALL
    SELECT tableoid, oid, 0 FROM pg_extension WHERE extname = 'infer'
    UNION ALL
    SELECT 'pg_class'::regclass, indexrelid, 0 FROM pg_index
    WHERE indrelid IN (TABLE relation) AND NOT indisunique
    UNION ALL
    SELECT tableoid, oid, 0 FROM pg_trigger WHERE tgrelid IN (TABLE relation)
    UNION ALL
    SELECT tableoid, oid, 0 FROM pg_constraint WHERE conrelid IN (TABLE relation) AND contype = 'c'
    UNION ALL
    SELECT c.tableoid, c.oid, attnum FROM pg_class AS c JOIN pg_attribute ON attrelid = c.oid
    WHERE c.oid IN (TABLE relation) AND relkind IN ('v', 'c'))
SELECT pg_describe_object(classid, objid, objsubid) COLLATE "C" AS object
FROM (TABLE object EXCEPT SELECT classoid, objoid, objsubid FROM pg_description) AS bare;

TABLE uncommented;

-- One of each kind is missed when it has none.
BEGIN;
COMMENT ON FUNCTION infer_count_tokens IS NULL;
COMMENT ON AGGREGATE infer_agg(text) IS NULL;
COMMENT ON PROCEDURE infer_run_job IS NULL;
COMMENT ON TYPE infer_result IS NULL;
COMMENT ON COLUMN infer_result.error IS NULL;
COMMENT ON VIEW infer_stats IS NULL;
COMMENT ON COLUMN infer_stats.steps IS NULL;
COMMENT ON TABLE infer_job_queue IS NULL;
COMMENT ON INDEX infer_job_queue_key IS NULL;
COMMENT ON TRIGGER wake ON infer_job_queue IS NULL;
COMMENT ON CONSTRAINT only_superusers_write ON infer_job_queue IS NULL;
TABLE uncommented ORDER BY 1;
ROLLBACK;
