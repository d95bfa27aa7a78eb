# What read-ahead shows, counts and holds, and how its jobs end.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use JSON::PP;
use ReadAheadTest;
use Test::More;

my $node = read_ahead_node('limits', rows => 200, tiny => 1);

sub top_node
{
	my ($settings, $query) = @_;

	return decode_json(sql($node, "$settings; EXPLAIN (ANALYZE, FORMAT JSON) $query"))->[0]{Plan};
}

# EXPLAIN.  Each of the 10 topics is 2 bytes, so 2 tokens.
my $plan = top_node('', 'SELECT f(topic) FROM t');
is_deeply(
	[ @$plan{ 'Jobs', 'Memo Hits', 'Prompt Tokens', 'Cached Tokens', 'Output Tokens' } ],
	[ 10, 190, 20, 0, 60 ],
	'EXPLAIN ANALYZE counts jobs, memo hits and tokens');
like(
	sql($node, 'EXPLAIN SELECT coalesce(cached, infer_generate(body)) FROM t'),
	qr/Custom Scan \(ReadAhead\).*\n  Calls: infer_generate\(body\) if \(cached IS NULL\)/,
	'EXPLAIN shows a call and its guard');
unlike(sql($node, 'EXPLAIN SELECT slow_not(n > 0) FROM t'), qr/ReadAhead/, 'other plans are left alone');

for my $query (
	'SELECT f(body) FROM t',
	"SELECT * FROM t WHERE body = infer_generate('a')",
	"SELECT * FROM t WHERE body = f('a')",
	"SELECT * FROM t JOIN u ON t.id = u.id AND name > infer_generate('a')",
	"SELECT * FROM (SELECT *, 'a' AS a FROM t) AS s WHERE body = infer_generate(a)",
	"SELECT * FROM part WHERE id = length(infer_generate('a'))",
	"SELECT * FROM part WHERE id = length(f('a'))",
	"SELECT * FROM part, (SELECT infer_generate('a') AS a) AS s WHERE id = length(a)",
	"SELECT (SELECT max(body) FROM part WHERE id > length(f('a')) AND id < u.id) FROM u",
	"SELECT * FROM t LIMIT length(infer_generate('a'))",
	"UPDATE t SET y = 'y' WHERE body = infer_generate('a')")
{
	my $seen = observe($node, "EXPLAIN $query;");

	is("$seen->{jobs}$seen->{messages}", 0, "no model runs for EXPLAIN $query");
}
like(
	sql($node, "EXPLAIN ANALYZE SELECT * FROM part WHERE id = length(f('a'))"),
	qr/on part1 .*actual.*on part2 .*never executed/s,
	'a call still prunes partitions');
is( sql(
		$node, q{
		CREATE FUNCTION frozen() RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN f('b3'); END $$;
		SELECT id FROM u WHERE label = frozen()}),
	3,
	'a function that the planner folds still gets its answer');

# Bounds.
is(top_node("SET infer.max_in_flight = $_", 'SELECT f(body) FROM t')->{'Peak In Flight'},
	$_, "infer.max_in_flight = $_")
  for 1, 9, 200;
is(top_node('', 'SELECT f(body) FROM t')->{'Peak In Flight'}, 64, 'its default');

$plan = top_node("SET work_mem = '1MB'",
	"SELECT f(body), wide FROM (SELECT body, repeat(body, 25000) AS wide FROM t OFFSET 0) AS s");
cmp_ok($plan->{'Peak Memory Usage'}, '<', 1024 + 150, 'wide rows stop at work_mem, plus one row');
cmp_ok($plan->{'Peak In Flight'}, '>', 5, 'and are still batched');

is( observe(
		$node, ":hash SET work_mem = '64kB';
		SELECT count(*) FROM t AS a JOIN t AS b ON f(a.body) = f('b' || b.id + 100);")->{jobs},
	400,
	'hash keys run once, though the memo has long lost them');

# The ring and the memo take up to work_mem each, and how full they are varies.
my $growth = sql(
	$node, q{
	SET work_mem = '64kB';
	CREATE FUNCTION memory() RETURNS numeric
	RETURN (SELECT sum(used_bytes) FROM pg_backend_memory_contexts);
	SELECT max(used) - min(used) FROM (
		SELECT n, infer_detokenize(infer_tokenize(n::text)) AS again,
			CASE WHEN n % 1000 = 0 THEN memory() END AS used
		FROM generate_series(1, 10000) AS n OFFSET 0) AS s
	WHERE n >= 2000 AND again = n::text});
cmp_ok($growth, '<', 2 * 65536, 'memory does not grow with the rows');

is( top_node("SET work_mem = '1MB'; SET infer.max_in_flight = 1",
		'SELECT infer_count_tokens((n % 700)::text) FROM generate_series(1, 1400) AS n')->{Jobs},
	700,
	'a megabyte of memo holds 700 short answers');

# Counts.
sub warning_of
{
	my ($read_ahead, $query) = @_;

	return join ' ',
	  error_of($node, "SET infer.read_ahead = $read_ahead; $query") =~ /(?:WARNING|ERROR):  (.*)/g;
}

my $bad = q{infer_complete(repeat(topic, 300), on_error => 'null')};
my $limit = 'SET infer.max_calls_per_statement = 20;';
sql(
	$node, q{
	CREATE TABLE late (id int);
	CREATE FUNCTION ask() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM f(body) FROM t WHERE id = new.id; RETURN NULL; END $$;
	CREATE CONSTRAINT TRIGGER ask AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION ask()});
for my $read_ahead (qw(off on))
{
	for (
		[ "$limit INSERT INTO late SELECT generate_series(1, 20)", '20 answers were cut short' ],
		[ "$limit INSERT INTO late SELECT generate_series(1, 21)", 'statement makes too many model calls' ],
		[ 'SELECT (whole(name)).* FROM u',         '20 answers were cut short' ],
		[ 'SELECT f(f(name)), f(name) FROM u',     '40 answers were cut short' ],
		[ 'SELECT f(topic), f(topic) FROM t',      '200 answers were cut short' ],
		[ "SELECT ($bad).* FROM t WHERE id <= 30", '30 model calls failed' ],
		[   "SELECT (infer_complete(repeat('x', 17000000), on_error => 'null')).*",
			'1 model call failed' ],
		[ "$limit SELECT (whole(name)).* FROM u",  '20 answers were cut short' ],
		[ "$limit SELECT f(topic) FROM t",         '200 answers were cut short' ],
		[ "$limit SELECT f(body) FROM t LIMIT 21", 'statement makes too many model calls' ])
	{
		is(warning_of($read_ahead, $_->[0]), $_->[1], "$read_ahead: $_->[0]");
	}
}
is(observe($node, "$limit SELECT f(body) FROM t;")->{jobs}, 20, 'no job starts past the limit');

# A row that another transaction changes while this one waits for it is answered afresh.
for my $query ('UPDATE sink SET y = f(y) RETURNING id, y', 'SELECT id, f(y) FROM sink FOR UPDATE')
{
	sql($node, 'TRUNCATE sink; INSERT INTO sink SELECT id, body FROM t WHERE id <= 5');
	my $other = $node->background_psql('postgres');

	$other->query_safe("BEGIN; UPDATE sink SET y = 'b9' WHERE id = 3");
	my $session = start_query($node, "SET client_min_messages = error; $query");

	wait_until($node, 'EXISTS (SELECT FROM pg_locks WHERE NOT granted)');
	$other->query_safe('COMMIT');
	is( finish_query($session),
		sql($node, 'SELECT CASE id WHEN 9 THEN 3 ELSE id END, label FROM u WHERE id IN (1, 2, 4, 5, 9) ORDER BY 1'),
		"concurrent update: $query");
	$_->quit for $other, $session;
}

# With the engine stopped, a job is in flight for as long as anybody wants it.
my $engine  = engine_pid($node, 'tiny');
my $session = $node->background_psql('postgres', on_error_stop => 0);

sub leaves_no_job
{
	my ($name, $statements) = @_;

	kill 'STOP', $engine;
	start_query($node, "BEGIN; $statements", $session);
	wait_until($node, 'count(*) = 64 FROM infer_activity');
	sql($node, 'SELECT pg_cancel_backend(min(pid)) FROM infer_activity');
	finish_query($session);
	is(sql($node, 'SELECT count(*) FROM infer_activity'), 0, "$name leaves no job");
	kill 'CONT', $engine;
	is( $session->query("ROLLBACK; SET client_min_messages = error; SELECT f('b1')"),
		sql($node, 'SELECT label FROM u WHERE id = 1'),
		"$name: the next call gets its own answer");
	return;
}

sql($node, 'CREATE FUNCTION greatest_answer() RETURNS text RETURN (SELECT max(f(body)) FROM t)');
leaves_no_job('cancel',                   'SELECT f(body) FROM t');
leaves_no_job('cancel in a savepoint',    'SAVEPOINT s; SELECT f(body) FROM t');
leaves_no_job('a cursor that fails in a savepoint',
	'DECLARE c CURSOR FOR SELECT f(body) FROM t; SAVEPOINT s; FETCH ALL c; ROLLBACK TO s');
leaves_no_job(
	'a function that fails in an exception block',
	'DO $$ DECLARE answer text; BEGIN answer := greatest_answer();
	 EXCEPTION WHEN query_canceled THEN NULL; END $$');
$session->quit;

SKIP:
{
	skip 'this server has no JIT', 1 if sql($node, 'SET jit = on; SELECT pg_jit_available()') ne 't';
	my $arms = join ' ', map { "WHEN n = $_ THEN infer_count_tokens('$_' || body)" } 1 .. 20;
	my ($off, $on) = map {
		sql($node, "SET jit = on; SET jit_above_cost = 0; SET infer.read_ahead = $_; EXPLAIN SELECT CASE $arms END FROM t")
		  =~ /Functions: (\d+)/
	} qw(off on);
	cmp_ok($on, '<=', 2 * $off, "the copies of a long CASE's conditions are not compiled");
}

done_testing();
