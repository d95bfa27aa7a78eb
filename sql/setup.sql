-- Runs first: the other tests call this model.
CREATE EXTENSION infer;
SET client_min_messages = warning;
SELECT infer_add_model('small', '135m-q8_0.gguf');

-- Every object has a comment.
SELECT pg_describe_object(classid, objid, 0) AS uncommented
FROM pg_depend
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'infer') AND deptype = 'e'
  AND NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (classid, objid))
  AND NOT EXISTS (SELECT FROM pg_depend AS part
                  WHERE (part.classid, part.objid, part.deptype) = (pg_depend.classid, pg_depend.objid, 'i'));
