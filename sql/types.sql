-- The schemas that SQL types make, and the types that make none. No model runs here.
\pset format unaligned
\pset tuples_only on
BEGIN;
\set ON_ERROR_ROLLBACK on

SELECT infer_schema(NULL::boolean), infer_schema(NULL::uuid), infer_schema(NULL::jsonb);
SELECT infer_schema(NULL::smallint), infer_schema(NULL::bigint);
SELECT infer_schema(NULL::numeric), infer_schema(NULL::numeric(5, 2));
SELECT infer_schema(NULL::numeric(2, -3)), infer_schema(NULL::numeric(2, 4));
SELECT infer_schema(NULL::char(2)), infer_schema(NULL::varchar(7)[]);

CREATE TYPE mood AS ENUM ('sad', 'a "good" one');
CREATE TYPE place AS (city text, mood mood);
CREATE TABLE visits (
    id int GENERATED ALWAYS AS IDENTITY,
    gone int,
    "who ""else""" text NOT NULL,
    shout text GENERATED ALWAYS AS (upper("who ""else""")) STORED,
    places place[]);
ALTER TABLE visits DROP COLUMN gone;
COMMENT ON COLUMN place.city IS 'without its "country"';
SELECT infer_schema(NULL::visits);

-- The prompt says how a date or a time is written.
CREATE TYPE stay AS (arrival date, meals time[]);
COMMENT ON COLUMN stay.arrival IS 'the first day';
SELECT key, value ->> 'description' FROM json_each(infer_schema(NULL::stay) -> 'properties');

-- What each CHECK adds to the schema of its base type, and whether it forbids null.
CREATE FUNCTION keywords(base text, rule text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE fields jsonb;
BEGIN
    EXECUTE format('CREATE DOMAIN narrow AS %s %s; CREATE TYPE pair AS (wide %1$s, narrow narrow)',
                   base, rule);
    EXECUTE 'SELECT infer_schema(NULL::pair) -> ''properties''' INTO fields;
    DROP TYPE pair;
    DROP DOMAIN narrow;
    RETURN jsonb_object_agg(key, value) FROM jsonb_each(fields -> 'narrow')
           WHERE value IS DISTINCT FROM fields -> 'wide' -> key;
END $$;
CREATE DOMAIN digit AS int CHECK (VALUE BETWEEN 0 AND 9);
SELECT base, rule, keywords(base, rule) FROM (VALUES
    ('int', 'NOT NULL'),
    ('int', 'CHECK (VALUE IS NOT NULL AND 5 > VALUE)'),
    ('smallint', 'CHECK (VALUE > 0.5 AND VALUE < 100000)'),
    ('digit', 'CHECK (VALUE >= -3) CHECK (VALUE < 9)'),
    ('numeric(4, 1)', 'CHECK (VALUE = 2.5)'),
    ('float8', 'CHECK (VALUE > 0.5 AND VALUE < 1)'),
    ('real', 'CHECK (VALUE > 0)'),
    ('real', 'CHECK (VALUE BETWEEN -0.5 AND 0.1)'),
    ('int', 'CHECK (VALUE IN (1, 2, 4)) CHECK (VALUE IN (4, 8, 2))'),
    ('varchar(5)', 'CHECK (VALUE IN (''a'', ''b"''))'),
    ('mood', 'CHECK (VALUE::mood = ''sad'')'),
    ('text', 'CHECK (VALUE <> '''' AND char_length(VALUE) < 10)'),
    ('varchar(5)', 'CHECK (length(VALUE) BETWEEN 2 AND 50)'),
    ('int[]', 'CHECK (cardinality(VALUE) = 3)'),
    -- These would not be exact.
    ('int', 'CHECK (VALUE < 0 OR VALUE > 9)'),
    ('int', 'CHECK (VALUE <> 0 AND VALUE % 2 = 0 AND VALUE NOT IN (1, 2))'),
    ('int', 'CHECK (VALUE IN (1, NULL))'),
    ('numeric', 'CHECK (VALUE::int > 0 AND VALUE < ''NaN'')'),
    ('char(3)', 'CHECK (length(VALUE) = 3)'),
    ('text', 'CHECK (VALUE > ''a'' AND lower(VALUE) IN (''b'', ''c''))'),
    ('date', 'CHECK (VALUE > ''2000-01-01'')')
) AS checks (base, rule);

-- The days that a timestamp's pattern allows are those of the calendar.
SELECT infer_schema(NULL::timestamp) ->> 'pattern' AS pattern \gset
SELECT count(*) FILTER (WHERE allowed) AS leap_years,
       bool_and(allowed = (y > 0 AND y % 4 = 0 AND (y % 100 <> 0 OR y % 400 = 0))) AS as_the_calendar
FROM generate_series(0, 9999) AS y,
     LATERAL (SELECT to_char(y, 'FM0000') || '-02-29T00:00' ~ :'pattern') AS p (allowed);
SELECT count(*) AS days, max(day::date) - min(day::date) + 1 AS span
FROM generate_series(0, 9999) AS n, concat('2023-', to_char(n, 'FM00"-"00')) AS day
WHERE day || 'T00:00' ~ :'pattern';
SET LOCAL DateStyle = 'ISO, YMD';
SELECT y, count(*) AS days, count(DISTINCT day::date), min(day::date), max(day::date)
FROM unnest('{0004, 1900, 2024}'::text[]) AS y, generate_series(0, 40) AS d, generate_series(1, 12) AS m,
     concat_ws(' ', d, to_char(make_date(2000, m, 1), 'FMMonth'), y) AS day
WHERE day || ' 00:00' ~ :'pattern' GROUP BY y ORDER BY y;

CREATE TYPE bad_inside AS (name text, hosts inet[]);
CREATE TYPE bad AS (inside bad_inside);
CREATE TYPE nothing AS ();
CREATE TYPE no_labels AS ENUM ();
SELECT infer_extract('x', NULL::bad, on_error => 'null');
SELECT infer_extract('x', NULL::money[]);
SELECT infer_extract('x', NULL::record);
SELECT infer_extract('x', 'int'::regtype);
SELECT infer_extract('x', NULL::int2vector);
SELECT infer_extract('x', NULL::nothing);
SELECT infer_extract('x', NULL::no_labels[]);

-- A type that doubles at each level is refused.
CREATE TYPE t0 AS (a int);
DO $$ BEGIN
    FOR n IN 1..13 LOOP
        EXECUTE format('CREATE TYPE t%s AS (a t%s, b t%2$s)', n, n - 1);
    END LOOP;
END $$;
\set VERBOSITY terse
SELECT infer_schema(NULL::t13);
ROLLBACK;
