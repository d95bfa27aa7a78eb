-- What the read-ahead tests query.  The variable "rows" is the size of t, a multiple of 20.
SET client_min_messages = error;

-- The planner inlines both.  f is in effect a hash of its input, so f(x) < '4' keeps about a
-- quarter of the rows, and an answer on the wrong row shows.
CREATE FUNCTION f(x text) RETURNS text LANGUAGE sql STABLE PARALLEL RESTRICTED
RETURN md5(infer_generate(x, temperature => 100, options => '{"raw": true, "ignore_eos": true}'));
CREATE FUNCTION whole(x text) RETURNS infer_result LANGUAGE sql STABLE PARALLEL RESTRICTED
RETURN infer_complete(x, temperature => 100, options => '{"raw": true, "ignore_eos": true}');
CREATE FUNCTION opaque(x text) RETURNS text LANGUAGE plpgsql STABLE AS 'BEGIN RETURN f(x); END';

-- A quarter are open, a tenth are not cached, a fifth have n = 0, and there are 10 topics.
CREATE TABLE t (id int PRIMARY KEY, body text, topic text, status text, cached text, n int,
                owner_id int, y text);
INSERT INTO t
SELECT i, 'b' || i, 't' || i % 10, CASE WHEN i % 4 = 0 THEN 'open' ELSE 'closed' END,
       CASE WHEN i % 10 <> 0 THEN 'c' || i END, i % 5, i % (:rows / 10) + 1
FROM generate_series(1, :rows) AS i;
CREATE INDEX ON t (owner_id);

CREATE TABLE u (id int PRIMARY KEY, name text, label text);
INSERT INTO u SELECT i, 'u' || i, f('b' || i) FROM generate_series(1, :rows / 10) AS i;

CREATE TABLE big AS SELECT i AS id, 'g' || i AS body FROM generate_series(1, :rows * 10) AS i;
CREATE TABLE sink (id int PRIMARY KEY, y text);

-- These see what the statement has written so far.
CREATE FUNCTION in_sink(x text) RETURNS bool LANGUAGE plpgsql
AS 'BEGIN RETURN EXISTS (SELECT FROM sink WHERE y LIKE x || ''%''); END';
CREATE FUNCTION next_id() RETURNS int LANGUAGE plpgsql
AS 'BEGIN RETURN (SELECT coalesce(max(id), 0) + 1 FROM sink); END';
CREATE FUNCTION rows_of(query text) RETURNS int LANGUAGE plpgsql
AS 'DECLARE n int; BEGIN EXECUTE ''SELECT count(*) FROM '' || query INTO n; RETURN n; END';
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN NEW.y := currval(''s'') || NEW.y; RETURN NEW; END';

-- The seventh row has values that make some functions fail.
CREATE TYPE mood AS ENUM ('calm', 'angry');
CREATE TABLE typed AS
SELECT id, body, id * 1.5 AS price, 'angry'::mood AS mood, ARRAY[body] AS tags,
       CASE id WHEN 7 THEN '294276-12-31' ELSE now() END AS created,
       CASE id WHEN 7 THEN '{"b": "\u0000"}' ELSE '{"b": "x"}' END::json AS j,
       CASE id WHEN 7 THEN '7' ELSE '{"a": ["x"]}' END::jsonb AS jb
FROM t;

CREATE TABLE part (id int, body text, y text) PARTITION BY RANGE (id);
CREATE TABLE part1 PARTITION OF part FOR VALUES FROM (0) TO (100);
CREATE TABLE part2 PARTITION OF part FOR VALUES FROM (100) TO (1000);
INSERT INTO part SELECT id, body FROM t;

-- Half of these rows are hidden, by a condition that costs more than the model.
CREATE ROLE clerk;
CREATE TABLE guarded AS SELECT id, id % 2 = 0 AS hidden, body FROM t;
CREATE FUNCTION slow_not(b bool) RETURNS bool LANGUAGE plpgsql STABLE COST 1000000
AS 'BEGIN RETURN NOT b; END';
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM guarded WHERE slow_not(hidden);
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY visible ON guarded USING (slow_not(hidden));
GRANT SELECT, UPDATE ON guarded, barrier, u TO clerk;

CREATE EXTENSION postgres_fdw;
SELECT format('CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw
               OPTIONS (host %L, port %L, dbname %L, async_capable ''true'')',
              :'HOST', :'PORT', :'DBNAME') \gexec
CREATE USER MAPPING FOR CURRENT_USER SERVER loopback;
CREATE FOREIGN TABLE remote (id int, body text, status text, y text)
SERVER loopback OPTIONS (table_name 't');

VACUUM ANALYZE t, u, big, part, sink, guarded, typed;
