-- Query shapes for read_ahead_shapes.pl, over tables.sql with 200 rows.  Each has a heading:
--
--     -- NAME: KIND [JOBS] [/ERROR/]
--
-- batched   jobs run together, and as many of them as without read-ahead
-- growing   jobs run together, and at most twice as many
-- single    jobs run one at a time
-- wasteful  jobs may be started in vain, as when the query fails
--
-- :hash, :merge, :loop and :parallel are SET commands that force such a plan.

-- select list: batched 200
SELECT id, f('s' || body) FROM t;
-- select list of some rows: batched 50
SELECT id, f(body) FROM t WHERE status = 'open';
-- where: batched 200
SELECT id FROM t WHERE f(body) < '4';
-- where, beside a cheap condition: batched 50
SELECT id FROM t WHERE f(body) < '4' AND status = 'open';
-- where, twice: batched
SELECT id FROM t WHERE f(body) < '4' AND f('x' || body) < '8';
-- where and select list: batched
SELECT f('x' || body) FROM t WHERE f(body) < '4';
-- two calls: batched 400
SELECT f('a' || body), f('b' || body) FROM t;
-- nested: batched 400
SELECT f('b' || f(body)) FROM t;
-- nested, with little memory: batched
SET work_mem = '64kB'; SELECT f('c' || f('b' || f(body))) FROM t;
-- fields of a composite: batched 200
SELECT (whole(body)).* FROM t;
-- written twice: batched 200
SELECT f(body), length(f(body)) FROM t;
-- equal arguments: batched 10
SELECT f(topic) FROM t;
-- constant arguments: single 1
SELECT f('a poem') FROM t;
-- constant in a condition: single 1
SELECT id FROM u WHERE label = f('b7');
-- two statements: single 2
SELECT f('a poem'); SELECT f('a poem');
-- null arguments: batched 180
SELECT f(cached) FROM t;
-- varying seed: batched 200
SELECT infer_generate('a poem', temperature => 1, seed => id) FROM t;
-- chat: batched 200
SELECT infer_chat(jsonb_build_array(jsonb_build_object('role', 'user', 'content', body)),
                  temperature => 1) FROM t;
-- tokenizer functions: batched 0
SELECT infer_detokenize(infer_tokenize(body)), infer_count_tokens(topic) FROM t;
-- whole row and system columns: batched 200
SELECT ctid, tableoid::regclass, f(t::text) FROM t;
-- values scan: batched 3
SELECT f(x) FROM (VALUES ('a'), ('b'), ('c')) AS v (x);
-- values list: single 3
INSERT INTO sink VALUES (1, f('a')), (2, f('b')), (3, f('c')); TABLE sink ORDER BY id;
-- under a set-returning function: batched 200
SELECT id, string_to_table(f(body), 'a') FROM t;
-- set-returning model function: batched 200
SELECT id, infer_logprobs(body) FROM t;
-- union all: batched 220
SELECT f(body) FROM t UNION ALL SELECT f(name) FROM u;
-- intersect: batched 200
SELECT f(body) FROM t INTERSECT SELECT label FROM u ORDER BY 1;
-- distinct: batched 200
SELECT DISTINCT left(f(body), 1) FROM t;
-- materialized CTE: batched 200
WITH c AS MATERIALIZED (SELECT f(body) AS r FROM t) SELECT * FROM c;
-- CTE with two readers: batched 200
WITH c AS (SELECT id, f(body) AS r FROM t) SELECT * FROM c AS a JOIN c AS b USING (r);
-- recursive CTE: batched 60
WITH RECURSIVE r (d, s) AS (SELECT 0, name FROM u UNION ALL SELECT d + 1, f(s) FROM r WHERE d < 3)
SELECT * FROM r;
-- row comparison: batched 200
SELECT id FROM t WHERE (f(body), id) > ('4', 0);
-- later in a row comparison: single 40
SELECT id FROM t WHERE (n, f(body)) > (3, '4');
-- xml: batched 200
SELECT xmlelement(NAME answer, f(body)) FROM t;
-- strict SQL wrapper: single 20
CREATE FUNCTION strictly(x text) RETURNS text STABLE STRICT RETURN infer_generate(x);
SELECT md5(strictly(name)) FROM u;
-- partition key from a call: single 1
SELECT part.id FROM part, (SELECT f('a') AS a) AS s WHERE id = length(a);
-- PL/pgSQL wrapper: single 200
SELECT opaque(body) FROM t;

-- limit: batched 5
SELECT f(body) FROM t LIMIT 5;
-- limit above the window: batched 100
SELECT f(body) FROM t LIMIT 100;
-- limit 0: single 0
SELECT f(body) FROM t LIMIT 0;
-- null limit: batched 200
SELECT f(body) FROM t LIMIT (random() * NULL)::int;
-- offset: batched 105
SELECT f(body) FROM t LIMIT 5 OFFSET 100;
-- limit across partitions: batched 105
SELECT f(body) FROM part LIMIT 105;
-- order and limit: batched 5
SELECT f(body) FROM t ORDER BY body LIMIT 5;
-- order and limit, partitioned: batched 5
SELECT f(body) FROM part ORDER BY body LIMIT 5;
-- order by a call: batched 200
SELECT id FROM t ORDER BY f(body) LIMIT 5;
-- with ties: growing
SELECT f(body) FROM t ORDER BY topic FETCH FIRST 5 ROWS WITH TIES;
-- incremental sort: growing
SELECT id, f('x' || f(body)) FROM t ORDER BY 1, 2 LIMIT 30;
-- where and limit: growing
SELECT id FROM t WHERE f(body) < '1' LIMIT 3;
-- where and limit, chat: growing
SELECT id FROM t WHERE md5(infer_chat(jsonb_build_array(jsonb_build_object(
    'role', 'user', 'content', body)), temperature => 1)) < '1' LIMIT 1;
-- where, select list and limit: growing
SELECT f('x' || body) FROM t WHERE f(body) < '1' LIMIT 3;
-- exists: growing
SELECT EXISTS (SELECT FROM t WHERE f(body) = (SELECT label FROM u WHERE id = 19));
-- top-N sort: batched 5
DO $$ DECLARE plan text; BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) SELECT id, f(body) FROM big ORDER BY body LIMIT 5' INTO plan;
    ASSERT plan LIKE '%top-N%'; END $$;

-- limit before a bad argument: batched 4
SELECT f(body || 10 / n) FROM t LIMIT 4;
-- match before a bad argument: single 6
SELECT id FROM t WHERE f(body || left('', 1 / (id - 7))) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- match before a bad condition: single 6
SELECT id FROM t WHERE 9 / (id - 7) < 99 AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- match before a bad guard: single 6
SELECT id FROM t
WHERE CASE WHEN 9 / (id - 7) < 99 THEN f(body) END = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- match before a bad option: single 6
SELECT id FROM t
WHERE length(infer_generate(body, max_tokens => CASE id WHEN 7 THEN 0 ELSE 1 END)) * 0 + id = 6 LIMIT 1;
-- guess past numbers and enums: growing
SELECT id FROM typed WHERE price > 1.0 AND id > 0.5 AND mood > 'calm' AND mood IN ('calm', 'angry')
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- guess past times: growing
SELECT id FROM typed WHERE created > now() - interval '7 days' AND created::date >= current_date - 7
AND (id = 1 OR created > current_date - interval '1 month')
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- guess past a setting: growing
SELECT id FROM typed WHERE id < current_setting('max_connections')::int * 1000
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- guess past jsonb and arrays: growing
SELECT id FROM typed WHERE jb->'a'->>0 = 'x' AND jb #>> '{a,0}' = 'x' AND jb ? 'a' AND jb['a'] <> '1'
AND tags[1] <> ''
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- guess past text: growing
SELECT id FROM typed WHERE created::text <> mood::text || id AND substr(body, 1, 100) <> ''
AND split_part(replace(trim(body), 'x', 'y'), ',', 1) <> ''
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- match before bad json: single 6
SELECT id FROM typed WHERE j->>'b' = 'x'
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- match before a bad length: single 6
SELECT id FROM typed WHERE substr(body, 1, 6 - id) IS NOT NULL
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- match before a bad time: single 6
SELECT id FROM typed WHERE created + interval '7 days' > now()
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- match before a bad interval: single 6
SELECT id FROM typed WHERE CASE WHEN id < 7 THEN true ELSE created > now() - interval '9999 years' END
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- match before a bad constant: single 6
SELECT id FROM typed WHERE CASE WHEN id < 7 THEN true ELSE id < current_setting('work_mem')::int END
AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- guess with everyday arguments: growing
SELECT id FROM typed
WHERE f(substr(body, 1, 100) || left(mood::text || created::text || (current_date - 7), 0))
      = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- match before a bad input: growing
SELECT id FROM t
WHERE f(CASE id WHEN 7 THEN repeat('x', 600) ELSE body END) = (SELECT label FROM u WHERE id = 6) LIMIT 1;

-- above a hash join: batched 200
:hash SELECT f(u.name || t.body) FROM t JOIN u ON u.id = t.owner_id;
-- above a merge join: batched 200
:merge SELECT f(u.name || t.body) FROM t JOIN u ON u.id = t.owner_id;
-- above a loop: batched 200
:loop SELECT f(u.name || t.body) FROM t JOIN u ON u.id = t.owner_id;
-- qual of a hash join: batched 200
:hash SELECT t.id FROM t JOIN u ON u.id = t.owner_id AND f(u.name || t.body) < '4';
-- qual of a merge join: batched 200
:merge SELECT t.id FROM t JOIN u ON u.id = t.owner_id AND f(u.name || t.body) < '4';
-- qual of a loop: batched 200
:loop SELECT t.id FROM t JOIN u ON u.id = t.owner_id AND f(u.name || t.body) < '4';
-- key of a hash join: batched 200
:hash SELECT t.id, u.id FROM t JOIN u ON f(t.body) = u.label;
-- key of a merge join: batched 200
:merge SELECT t.id, u.id FROM t JOIN u ON f(t.body) = u.label;
-- key of a loop: batched 200
:loop SELECT t.id, u.id FROM t JOIN u ON f(t.body) = u.label;
-- keys on both sides: batched 200
:hash SELECT t.id FROM t JOIN u ON f(t.body) = f('b' || u.id);
-- key after a null key: batched 180
:hash SELECT a.id FROM t AS a JOIN t AS b ON a.cached = b.cached AND f(a.body) = b.body;
-- key of a full join: batched 200
:hash SELECT t.id, u.id FROM t FULL JOIN u ON f(t.body) = u.label;
-- key of an anti join: batched 200
:hash SELECT id FROM t WHERE NOT EXISTS (SELECT FROM u WHERE label = f(body));
-- key of an anti join, whose small side PostgreSQL 16 can hash: batched 200
:hash SELECT id FROM u WHERE NOT EXISTS (SELECT FROM t WHERE f(body) = label AND t.id <> 3 * u.id - 2) ORDER BY 1;
-- key of a semi join, whose small side PostgreSQL 18 can hash: batched 200
:hash SELECT id FROM u WHERE EXISTS (SELECT FROM t WHERE f(body) = label AND t.id <> 3 * u.id - 2) ORDER BY 1;
-- above a left join: batched 200
SELECT f(coalesce(u.name, '-') || t.body) FROM t LEFT JOIN u USING (id);
-- qual of a left join: single 200
SELECT t.id, u.id FROM t LEFT JOIN u ON u.id = t.owner_id AND f(u.name || t.body) < '4';
-- qual of a semi join: single
SELECT id FROM u WHERE EXISTS (SELECT FROM t WHERE t.owner_id = u.id AND f(u.name || t.body) < '4');
-- filter of an index probe: batched 20
:loop SELECT t.id FROM u JOIN t USING (id) WHERE f(t.body) < '4';
-- filter of a memoized probe: batched 20
:loop DROP INDEX t_owner_id_idx; SET enable_material = off; SET cpu_operator_cost = 0.00001;
SELECT t.id FROM t JOIN t AS o ON o.id = t.owner_id WHERE f(o.body) < '4';
-- filter before a join: batched 200
:hash SELECT t.id FROM u JOIN t USING (id) WHERE f(t.body) < '4';
-- filter after a fenced join: batched 20
:hash SELECT id FROM (SELECT id, body FROM u JOIN t USING (id) OFFSET 0) AS s WHERE f(body) < '4';
-- mark and restore: growing
:merge SET enable_sort = off; SET enable_material = off;
SELECT a.id, b.id FROM t AS a JOIN t AS b USING (owner_id) WHERE f(a.body) < '4' AND f(b.body) < '8';

-- group by a call: batched 200
SELECT f(body), count(*) FROM t GROUP BY 1 ORDER BY 1;
-- aggregate input: batched 200
SELECT topic, max(f(body)) FROM t GROUP BY 1;
-- ordered and distinct aggregates: batched 200
SELECT string_agg(f(body), ',' ORDER BY id), count(DISTINCT left(f(body), 1)) FROM t;
-- aggregate with a filter: batched 160
SELECT max(f(body || 10 / n)) FILTER (WHERE n <> 0) FROM t;
-- call in a filter: batched 200
SELECT count(*) FILTER (WHERE f(body) < '4') FROM t;
-- aggregate that spills: batched 2000
SET work_mem = '64kB'; SET enable_sort = off; SELECT max(f(body)) FROM big GROUP BY id ORDER BY 1;
-- sorted aggregate in an intersection, which PostgreSQL 18 ends early: growing
SET enable_hashagg = off;
SELECT 't3' INTERSECT SELECT topic FROM t GROUP BY 1 HAVING max(f(body)) > '';
-- sorted aggregate under a limit: growing
SET enable_hashagg = off; SELECT topic, max(f(body)) FROM t GROUP BY 1 ORDER BY 1 LIMIT 2;
-- aggregate result: batched 10
SELECT topic, f(string_agg(body, ',' ORDER BY id)) FROM t GROUP BY 1;
-- having: batched 10
SELECT topic FROM t GROUP BY 1 HAVING f(max(body)) < '8';
-- rollup: batched 11
SELECT grouping(topic), f(count(*) || coalesce(topic, '')) FROM t GROUP BY ROLLUP (topic);
-- input of grouping sets: batched 200
SELECT topic, status, max(f(body)) FROM t GROUP BY CUBE (topic, status) ORDER BY 1, 2;
-- window input: batched 200
SELECT max(f(body)) OVER (PARTITION BY topic) FROM t;
-- window result: batched 200
SELECT f(body || lag(body, 1, '') OVER (ORDER BY id)) FROM t;
-- input of lag: single 199
SELECT lag(f(body)) OVER (ORDER BY id) FROM t;
-- window with a run condition: single
SELECT * FROM (SELECT f(body), row_number() OVER (ORDER BY id) AS r FROM t) AS s WHERE r <= 5;

-- case: batched 50
SELECT CASE WHEN status = 'open' THEN f(body) END FROM t;
-- case that guards a division: batched 160
SELECT CASE WHEN n = 0 THEN '-' ELSE f(body || 10 / n) END FROM t;
-- simple case: batched 160
SELECT CASE n WHEN 0 THEN '-' WHEN 1 THEN f(body) ELSE f(body || 10 / n) END FROM t;
-- case on a call: batched
SELECT CASE WHEN f(body) < '4' THEN f('x' || body) END FROM t;
-- simple case on a call: batched
SELECT CASE f(body) < '4' WHEN true THEN f('x' || body) ELSE f(topic) END FROM t;
-- or: batched 160
SELECT id FROM t WHERE n = 0 OR f(body || 10 / n) < '4';
-- and after a null: batched 20
SELECT cached = 'x' AND f(body) < '4' FROM t;
-- coalesce: batched 20
SELECT coalesce(cached, f(body)) FROM t;
-- coalesce after a lookup: batched 180
SELECT coalesce((SELECT name FROM u WHERE u.id = t.id), f(body)) FROM t;
-- volatile guard: single 100
CREATE SEQUENCE s; SELECT CASE WHEN nextval('s') % 2 = 0 THEN f(body) END FROM t;
-- volatile argument: single 200
CREATE SEQUENCE s; SELECT f(body || nextval('s')) FROM t;
-- volatile argument from a subquery: batched 200
CREATE SEQUENCE s; SELECT f(p) FROM (SELECT body || nextval('s') AS p FROM t) AS q;

-- filter that sees the inserts: single 10
INSERT INTO sink SELECT id, topic || f(body) FROM t WHERE NOT in_sink(topic); TABLE sink ORDER BY id;
-- filter that sees the updates: single 10
UPDATE t SET y = f(body) WHERE y IS NULL AND rows_of('t WHERE y IS NOT NULL') < 10 + n * 0 RETURNING id;
-- column that sees the inserts: single 20
INSERT INTO sink SELECT n, f(name) FROM (SELECT next_id() AS n, name FROM u) AS s; TABLE sink ORDER BY id;
-- CTE that sees the inserts: single 20
WITH c AS (SELECT next_id() AS n, name FROM u) INSERT INTO sink SELECT n, f(name) FROM c; TABLE sink ORDER BY id;
-- subquery that sees the inserts: single 10
INSERT INTO sink SELECT id, topic || f(body) FROM t WHERE (SELECT NOT in_sink(topic)); TABLE sink ORDER BY id;
-- late subquery that sees the inserts: single 20
INSERT INTO sink SELECT id, f(name) FROM u WHERE id < 5 OR (SELECT in_sink('')); TABLE sink ORDER BY id;
-- lateral function that sees the inserts: single 10
INSERT INTO sink SELECT id, topic || f(body) FROM t, in_sink(topic) AS seen WHERE NOT seen; TABLE sink ORDER BY id;
-- column that sees a new table: single 20
CREATE TABLE c AS SELECT n, f(name) FROM (SELECT rows_of('c') AS n, name FROM u) AS s; TABLE c;
-- function that sees a CTE's inserts: single 20
WITH w AS (INSERT INTO sink SELECT id, name FROM u RETURNING y) SELECT next_id(), f(y) FROM w;
-- function on the other side of a join: single 20
:loop CREATE SEQUENCE s;
SELECT n, c, r FROM (SELECT n, f(name) AS r FROM (SELECT nextval('s') AS n, name FROM u) AS q OFFSET 0) AS a,
LATERAL (SELECT currval('s') + n AS c OFFSET 0) AS b;
-- sequence on both sides: single 20
CREATE SEQUENCE s; SELECT n, currval('s'), f(name) FROM (SELECT nextval('s') AS n, name FROM u) AS q;
-- sequence and a subquery beside the call: batched 20
CREATE SEQUENCE s; SELECT nextval('s'), (SELECT currval('s') + id), f(name) FROM u;
-- sequence and a subquery in an aggregate: single 20
CREATE SEQUENCE s; SELECT sum(nextval('s')), max(f(name || (SELECT currval('s') + id))) FROM u;
-- sequence that a trigger reads: single 20
CREATE SEQUENCE s; CREATE TRIGGER stamp BEFORE INSERT ON sink FOR EACH ROW EXECUTE FUNCTION stamp();
INSERT INTO sink SELECT n, f(name) FROM (SELECT nextval('s') AS n, name FROM u) AS q; TABLE sink ORDER BY id;
-- seeded random on both sides: single 20
SELECT setseed(0); SELECT r, random(), f(name) FROM (SELECT random() AS r, name FROM u) AS q;
-- setting made beside the call: single 20
SELECT set_config('app.name', name, true), f(current_setting('app.name') || id) FROM u;
-- more columns than a tuple can hold: single
SELECT format('SELECT f(length(ARRAY[%s]::text)::text) FROM u GROUP BY id %% 2 ORDER BY id %% 2', string_agg('max(id + ' || n || ')', ','))
FROM generate_series(1, 1700) AS n \gexec
-- setting changed for each row: single 20
SELECT f(name), m FROM (SELECT set_config('infer.max_tokens', (id % 3 + 1)::text, true) AS m, name FROM u) AS q;
-- volatile filter of a plain query: batched 20
SELECT f(name) FROM u WHERE NOT in_sink(name);
-- volatile filter before a sort: batched 20
INSERT INTO sink SELECT id, f(name) FROM (SELECT * FROM u WHERE NOT in_sink(name) ORDER BY name) AS s;
TABLE sink ORDER BY id;
-- volatile filter of a loop's query: growing
DO $$ DECLARE r record; BEGIN
    FOR r IN SELECT id, topic || f(body) AS y FROM t WHERE NOT in_sink(topic) LOOP
        INSERT INTO sink VALUES (r.id, r.y); END LOOP; END $$;
TABLE sink ORDER BY id;
-- harmless volatile functions under an insert: batched 200
CREATE TABLE c (id serial, other int GENERATED ALWAYS AS IDENTITY, key uuid DEFAULT gen_random_uuid(), y text);
CREATE SEQUENCE s;
INSERT INTO c (y) SELECT n || f(body)
FROM (SELECT nextval('s') AS n, body FROM part
      WHERE random() < 2 AND gen_random_uuid() IS NOT NULL AND clock_timestamp() >= now()) AS q;
SELECT id, other, y FROM c;
-- queue under a trigger: batched 10
CREATE SEQUENCE s; SELECT nextval('s');
CREATE TRIGGER stamp BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION stamp();
WITH c AS (SELECT id FROM t LIMIT 10 FOR UPDATE SKIP LOCKED)
UPDATE t SET y = f(body) FROM c WHERE c.id = t.id RETURNING y;
-- rows moved between tables: batched 20
WITH d AS (DELETE FROM u RETURNING id, name) INSERT INTO sink SELECT id, f(name) FROM d; TABLE sink ORDER BY id;

-- subquery in an argument: batched 200
SELECT f(body || (SELECT name FROM u WHERE u.id = t.owner_id)) FROM t;
-- guarded subquery in an argument: single 50
SELECT CASE WHEN status = 'open' THEN f(body || (SELECT name FROM u WHERE u.id = t.owner_id)) END FROM t;
-- uncorrelated subquery in an argument: batched 200
SELECT f(body || (SELECT max(name) FROM u)) FROM t;
-- in a hashed subquery: batched 200
SELECT id, label IN (SELECT f(body) FROM t) FROM u;
-- left of a hashed subquery: single 200
SELECT id FROM t WHERE f(body) NOT IN (SELECT label FROM u);
-- in an array subquery: batched 200
SELECT ARRAY(SELECT f(body) FROM t);
-- lateral: batched 200
SELECT id, r FROM t, LATERAL f(t.body) AS r;
-- lateral composite: batched 50
SELECT id, r.text, r.output_tokens FROM t, whole('x' || t.body) AS r WHERE status = 'open';
-- lateral set: batched 200
SELECT id, r.* FROM t, infer_logprobs(t.body) AS r;
-- lateral with ordinality: batched 200
SELECT id, r.* FROM t, ROWS FROM (f(t.body), generate_series(1, t.n)) WITH ORDINALITY AS r;
-- lateral left join: batched 180
SELECT id, r.text FROM t LEFT JOIN whole(t.cached) AS r ON md5(r.text) < '8';
-- lateral chain: batched 400
SELECT b FROM t, f(t.body) AS a, f('x' || a) AS b;
-- lateral with a filter: batched 400
SELECT id FROM t, f(t.body) AS a WHERE f('x' || a) < '4';
-- lateral, memoized: batched 10
SELECT id, r FROM t, f(t.topic) AS r;
-- lateral and limit: batched 5
SELECT id, r FROM t, f(t.body) AS r LIMIT 5;
-- lateral, order and limit: batched 200
SELECT id, r FROM t, f(t.body) AS r ORDER BY body LIMIT 5;
-- lateral after a limit: batched 5
SELECT id, r FROM (SELECT * FROM t ORDER BY body LIMIT 5) AS t, f(t.body) AS r;
-- lateral subquery: batched 200
SELECT id, r FROM t, LATERAL (SELECT f(t.body) AS r OFFSET 0) AS s;
-- lateral over a call's pieces: batched 200
SELECT id, w FROM t, string_to_table(f(t.body), 'a') AS w;
-- scalar subquery: batched 200
SELECT (SELECT f(t.body)) FROM t;
-- correlated subquery of one row: single 20
SELECT (SELECT f(t.body) FROM t WHERE t.id = u.id) FROM u;
-- rescan: batched 200
SELECT (SELECT max(f(t.body)) FROM t WHERE t.owner_id = u.id) FROM u;
-- rescan with a varying limit: batched 41
SELECT u.id, r FROM u, LATERAL (SELECT f(body) AS r FROM t WHERE t.owner_id = u.id
                                ORDER BY body LIMIT u.id % 3 + 1) AS s;
-- rescan with a growing limit: single 20
SELECT u.id, r FROM u, LATERAL (SELECT f(body) AS r FROM t ORDER BY body LIMIT u.id) AS s;
-- rescan of a hashed input: single 20
SET enable_sort = off;
SELECT (SELECT max(f(c::text))
        FROM (SELECT sum(id) AS c FROM t WHERE owner_id + 0 = u.id GROUP BY topic) AS s) FROM u;
-- rescan of an initplan: batched 200
SELECT (SELECT max(f(body || (SELECT u.name))) FROM t WHERE n = 0 AND id <= 50) FROM u;

-- insert: batched 200
INSERT INTO sink SELECT id, f(body) FROM t; TABLE sink ORDER BY id;
-- insert from a stream: batched
INSERT INTO sink SELECT n, f(n::text) FROM infer_stream('s', max_tokens => 9, options => '{"ignore_eos": true}');
TABLE sink ORDER BY id;
-- upsert: batched 200
INSERT INTO sink SELECT id, name FROM u;
INSERT INTO sink SELECT id, f(body) FROM t ON CONFLICT (id) DO UPDATE SET y = excluded.y; TABLE sink ORDER BY id;
-- upsert action: single 20
INSERT INTO sink SELECT id, name FROM u;
INSERT INTO sink SELECT id, name FROM u ON CONFLICT (id) DO UPDATE SET y = f(excluded.y); TABLE sink ORDER BY id;
-- create table as: batched 200
CREATE TABLE c AS SELECT id, f(body) FROM t; TABLE c;
-- materialized view: batched 400
CREATE MATERIALIZED VIEW m AS SELECT id, f(body) FROM t; REFRESH MATERIALIZED VIEW m; TABLE m;
-- copy: batched 200
COPY (SELECT f(body) FROM t) TO STDOUT;
-- update: batched 50
UPDATE part SET y = f(body) WHERE id <= 50; SELECT * FROM part ORDER BY id;
-- update that moves rows: batched 200
UPDATE part SET y = f(body), id = id + 50; SELECT * FROM part ORDER BY id;
-- update from: batched 200
UPDATE part AS p SET y = f(u.name || p.body) FROM u WHERE u.id = p.id % 20 + 1;
SELECT * FROM part ORDER BY id;
-- update of a row of columns: batched 200
UPDATE part SET (y, id) = (SELECT text, prompt_tokens FROM whole(body)); SELECT * FROM part ORDER BY body;
-- update in an unread CTE: batched 200
WITH w AS (UPDATE part SET y = f(body)) SELECT 1; SELECT * FROM part ORDER BY id;
-- delete: batched 200
DELETE FROM part WHERE f(body) < '4'; SELECT * FROM part ORDER BY id;
-- returning: single 20
INSERT INTO sink SELECT id, name FROM u RETURNING f(y);
-- merge action: single 200
MERGE INTO sink USING t ON sink.id = t.id WHEN NOT MATCHED THEN INSERT VALUES (t.id, f(t.body));
TABLE sink ORDER BY id;
-- merge source: batched 200
MERGE INTO sink USING (SELECT id, f(body) AS r FROM t OFFSET 0) AS s ON sink.id = s.id
WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.r); TABLE sink ORDER BY id;
-- for update: batched 50
SELECT f(body) FROM t WHERE status = 'open' FOR UPDATE;
-- work queue: batched 10
SELECT f(body) FROM (SELECT body FROM t LIMIT 10 FOR UPDATE SKIP LOCKED) AS s;
-- limit above row locks: single 6
SELECT * FROM (SELECT body FROM t LIMIT 100 FOR UPDATE) AS s
WHERE f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
-- limit above a side effect: single 6
CREATE SEQUENCE s;
SELECT id FROM t WHERE nextval('s') > 0 AND f(body) = (SELECT label FROM u WHERE id = 6) LIMIT 1;
SELECT currval('s');

-- fetch 10: batched 10
DECLARE c CURSOR FOR SELECT f(body) FROM t; FETCH 10 c;
-- fetch one by one: growing
DECLARE c CURSOR FOR SELECT f(body) FROM t; FETCH c; FETCH c; FETCH c; FETCH c; FETCH c;
-- scroll: growing
DECLARE c SCROLL CURSOR FOR SELECT f('x' || f(body)) FROM t WHERE f(body) > '1';
FETCH 5 c; FETCH 9 c; FETCH BACKWARD 3 c; FETCH 2 c; FETCH BACKWARD ALL c; FETCH 178 c; FETCH PRIOR c;
FETCH ALL c; FETCH PRIOR c; FETCH 1 c; FETCH PRIOR c; FETCH ABSOLUTE 7 c; FETCH LAST c;
-- backward without scroll: growing
DECLARE c CURSOR FOR SELECT f(body) FROM t; FETCH 5 c; FETCH 2 c; FETCH BACKWARD 3 c; FETCH ALL c;
FETCH BACKWARD 2 c; FETCH 5 c;
-- current of: growing
DECLARE c CURSOR FOR SELECT id, f(body) FROM part; FETCH 5 c; FETCH 2 c;
UPDATE part SET y = 'here' WHERE CURRENT OF c RETURNING id;
-- current of, locked: growing
DECLARE c CURSOR FOR SELECT id, f(body) FROM part FOR UPDATE; FETCH 5 c; FETCH 2 c;
UPDATE part SET y = 'here' WHERE CURRENT OF c RETURNING id;
-- current of, index only: growing
SET enable_seqscan = off; SET enable_bitmapscan = off;
DECLARE c CURSOR FOR SELECT f(id::text) FROM u ORDER BY id; FETCH 5 c; FETCH 2 c;
DELETE FROM u WHERE CURRENT OF c RETURNING id;
-- current of, under a condition that is checked once: growing
DECLARE c CURSOR FOR SELECT id, f(body) FROM t WHERE current_user <> 'clerk'; FETCH 5 c; FETCH 2 c;
UPDATE t SET y = 'here' WHERE CURRENT OF c RETURNING id;
-- current of, over a limit: growing
DECLARE c CURSOR FOR SELECT id, f(body) FROM (SELECT * FROM t LIMIT 50) AS q; FETCH 5 c; FETCH 2 c;
UPDATE t SET y = 'here' WHERE CURRENT OF c RETURNING id;
-- with hold: batched 200
DECLARE c CURSOR WITH HOLD FOR SELECT f(body) FROM t; COMMIT; BEGIN; FETCH ALL c; CLOSE c;
-- setting changed between fetches: wasteful
DECLARE c CURSOR FOR SELECT f(body) FROM t; FETCH 5 c; FETCH 1 c; SET infer.max_tokens = 2; FETCH 9 c;
-- generic plan: batched 47
SET plan_cache_mode = force_generic_plan;
PREPARE p AS SELECT f($1 || body) FROM t LIMIT $2; EXECUTE p('a', 7); EXECUTE p('b', 40);
-- PL/pgSQL FOR: batched 200
DO $$ DECLARE r record; BEGIN
    FOR r IN SELECT id, f(body) AS g FROM t LOOP INSERT INTO sink VALUES (r.id, r.g); END LOOP; END $$;
TABLE sink ORDER BY id;
-- PL/pgSQL loop body: single 200
DO $$ DECLARE r record; BEGIN FOR r IN TABLE t LOOP r.y := f(r.body); END LOOP; END $$;
-- PL/pgSQL retry: single 1
DO $$ DECLARE g text; BEGIN FOR i IN 1..3 LOOP g := f('again'); END LOOP; END $$;
-- memo after a setting or the role changes: single 3
DO $$ DECLARE g text := f('again'); BEGIN
    SET infer.max_tokens = 2; ASSERT f('again') <> g; SET ROLE clerk; g := f('again'); END $$;
-- PL/pgSQL SELECT INTO: single 1
DO $$ DECLARE g text; BEGIN SELECT f(body) INTO g FROM t; END $$;
-- transition table: batched 200
CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN UPDATE sink SET y = f(fresh.y) FROM fresh WHERE fresh.id = sink.id; RETURN NULL; END $$;
CREATE TRIGGER fill AFTER INSERT ON sink REFERENCING NEW TABLE fresh EXECUTE FUNCTION fill();
INSERT INTO sink SELECT id, body FROM t; SELECT * FROM sink ORDER BY id;

-- row security, select list: batched 100
SET ROLE clerk; SELECT f(body) FROM guarded;
-- row security, where: batched 100
SET ROLE clerk; SELECT id FROM guarded WHERE f(body) < '4';
-- row security, lateral: batched 100
SET ROLE clerk; SELECT r FROM guarded, f(body) AS r;
-- row security, update: batched 100
SET ROLE clerk; UPDATE guarded SET body = f(body) WHERE f(body) < '4' RETURNING body;
-- security barrier, select list: batched 100
SET ROLE clerk; SELECT f(body) FROM barrier;
-- security barrier, where: batched 100
SET ROLE clerk; SELECT id FROM barrier WHERE f(body) < '4';
-- security barrier, lateral: batched 100
SET ROLE clerk; SELECT r FROM barrier, f(body) AS r;
-- security barrier, update: batched 100
SET ROLE clerk; UPDATE barrier SET body = f(body) WHERE f(body) < '4' RETURNING body;
-- no right to execute: single 0 /permission denied/
REVOKE EXECUTE ON FUNCTION infer_generate FROM PUBLIC; SET ROLE clerk; SELECT r FROM u, f(name) AS r;

-- parallel scan: batched 200
:parallel SELECT f(body) FROM big WHERE id % 10 = 0 ORDER BY 1;
-- parallel aggregate: batched 10
:parallel SELECT f(max(body)) FROM big GROUP BY id % 10 ORDER BY 1;
-- JIT: batched
SET jit = on; SET jit_above_cost = 0; SELECT f('x' || body) FROM t WHERE f(body) < '4';
-- foreign table: batched 50
SELECT f(body) FROM remote WHERE status = 'open' ORDER BY id;
-- foreign table, where: batched 200
SELECT id FROM remote WHERE f(body) < '4' ORDER BY id;
-- foreign table, asynchronous: batched 400
SELECT id FROM remote WHERE f(body) < '4' UNION ALL SELECT id FROM remote WHERE f('x' || body) < '4'
ORDER BY 1;
-- foreign update: batched 50
UPDATE remote SET y = f(body) WHERE status = 'open'; SELECT * FROM remote ORDER BY id;

-- bad input among thousands: wasteful /The input starts with "g1500g1500/
SELECT f(CASE id WHEN 1500 THEN repeat(body, 200) ELSE body END) FROM big;
-- bad input among thousands, passed over: batched 1999 /1 model call failed/
SELECT infer_generate(CASE id WHEN 1500 THEN repeat(body, 200) ELSE body END, temperature => 1,
                      on_error => 'null') FROM big;
-- bad input to an inner call: wasteful /The input starts with "b40b40/
SELECT f(f(CASE id WHEN 40 THEN repeat(body, 200) ELSE body END)) FROM t;
-- bad argument: wasteful /division by zero/
SELECT f(body || 1 / (id - 40)) FROM t;
-- savepoint: wasteful /division by zero/
SAVEPOINT s; SELECT f(body || 1 / (id - 90)) FROM t; ROLLBACK TO s; SELECT f(name) FROM u;
-- cursor that outlives a savepoint: batched 200 /division by zero/
DECLARE c CURSOR FOR SELECT f(body) FROM t; FETCH 5 c;
SAVEPOINT s; FETCH 3 c; SELECT 1 / 0; ROLLBACK TO s; FETCH ALL c;
