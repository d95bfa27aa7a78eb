# A job keeps out of the way of other sessions, and finds its work however that was committed.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = infer_node('main', conf => "max_prepared_transactions = 1\ninfer.max_job_runners = 1");
my $endless = 'infer_generate(body || ' . ENDLESS . ')';
my $session = $node->background_psql('postgres');

sub wait_for_decoding
{
	wait_until($node, "EXISTS (SELECT FROM infer_activity WHERE state = 'decode')");
	return;
}

sub wait_for_idle_engine
{
	wait_until($node, 'NOT EXISTS (TABLE infer_activity)');
	return;
}

# While the model works.
create_table($node, 3);
create_job($node, $endless);
wait_for_decoding();
is(sql($node, 'SELECT count(*) FROM infer_activity'), 3, 'its rows are in flight together');
is(sql($node, 'SELECT state, pending FROM infer_jobs'), 'running|3', 'and count as pending');
wait_until(
	$node, 'backend_xmin IS NULL AND xact_start IS NULL AND pid NOT IN (SELECT pid FROM pg_locks)'
	  . ' FROM ' . RUNNERS . ' AND pid IN (SELECT pid FROM infer_activity)');
sql($node, 'UPDATE t SET other = 1');
like(error_of($node, 'VACUUM VERBOSE t'), qr/tuples: 3 removed, 3 remain, 0 are dead/,
	'VACUUM removes what was deleted since they were sent');
sql($node, "SELECT infer_pause_job('j')");
wait_for_idle_engine();
pass('a pause cancels them');

sql($node, "CREATE FUNCTION ask(body text) RETURNS text VOLATILE LANGUAGE plpgsql AS \$\$ BEGIN RETURN $endless; END \$\$");
sql($node, "SELECT infer_alter_job('j', 'ask(body)'), infer_resume_job('j')");
wait_until($node, 'count(*) = 3 FROM infer_activity');
pass('calls inside a volatile function are in flight together too');
sql($node, "SELECT infer_pause_job('j')");
wait_for_idle_engine();

sql($node, "SELECT infer_alter_job('j', mode => 'manual'), infer_resume_job('j')");
my $caller = start_query($node, "CALL infer_run_job('j')");
wait_for_decoding();
is(sql($node, 'SELECT state FROM infer_jobs'), 'running', 'a manual job runs during a CALL');
wait_until($node, "backend_xmin IS NULL FROM pg_stat_activity WHERE query LIKE 'CALL%'");
sql($node, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query LIKE 'CALL%'");
like(finish_query($caller), qr/canceling statement/, 'which holds no snapshot, and can be cancelled');
wait_for_idle_engine();
is(sql($node, 'SELECT state, pending FROM infer_jobs'), 'waiting|3', 'the job stops with it');
$caller->quit;

# Locks.
sql($node, "INSERT INTO t SELECT n, n FROM generate_series(4, 150) AS n");
sql($node, "SELECT infer_alter_job('j', 'upper(body)')");
$session->query_safe("BEGIN; UPDATE t SET body = 'changed' WHERE id <= 120");
$caller = start_query($node, "CALL infer_run_job('j')");
wait_until($node, 'count(answer) = 30 FROM t');
pass('more locked rows than fit a batch hold up no other');
$session->query_safe('COMMIT');
is(finish_query($caller), '', 'the rest follows their commit');
is(wrong_rows($node, 'upper(body)'), 0, 'with the new inputs');
$caller->quit;

sql($node, "SELECT infer_alter_job('j', mode => 'continuous')");
sql($node, "BEGIN; INSERT INTO t VALUES (151, 'prepared'); PREPARE TRANSACTION 'p'");
sql($node, "COMMIT PREPARED 'p'");
{
	# Well short of a sweep.
	local $PostgreSQL::Test::Utils::timeout_default = 30;
	wait_until($node, "answer = 'PREPARED' FROM t WHERE id = 151");
}
pass('a prepared transaction is noticed');

$session->query_safe('LISTEN infer');
my $id = sql($node, "SELECT infer_submit('Hi', max_tokens => 1)");
wait_for_jobs($node);
like($session->query_safe('SELECT'), qr/"infer" with payload "$id"/, 'an answer is notified');
$session->quit;

# A stopped job and a slow row.
sql($node, "ALTER TABLE t RENAME body TO words; UPDATE t SET words = 'renamed' WHERE id = 1");
wait_until($node, "retry_at > error_since + interval '1.5 s' FROM infer_job_catalog");
is(scalar(() = slurp_file($node->logfile) =~ /is stopped/g), 1, 'an error is logged once');
sql($node, 'ALTER TABLE t RENAME words TO body');
wait_until($node, "answer = 'RENAMED' FROM t WHERE id = 1");
is(sql($node, 'SELECT state FROM infer_jobs'), 'idle', 'and the job goes on by itself once it is mended');

change_setting($node, 'infer.job_timeout', '200ms');
sql($node, "SELECT infer_alter_job('j', 'pg_sleep(1000 * other)'); UPDATE t SET other = 1 WHERE id = 151");
wait_until($node, "EXISTS (SELECT FROM infer_job_queue WHERE sqlstate = '57014')");
pass('a row that takes too long loses a try');
change_setting($node, 'infer.job_timeout', '1min');
sql($node, 'DROP TABLE t');

# Three databases and one runner.  The first job has minutes of work, so it has to make way.
sql($node, 'CREATE DATABASE first');
sql($node, 'CREATE EXTENSION infer', 'first');
create_table($node, 10, 'first');
sql($node, "CREATE DATABASE $_ TEMPLATE first") for qw(second third);
sql(
	$node, q{
	INSERT INTO t SELECT n, n FROM generate_series(11, 20000) AS n;
	CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
	AS $$ BEGIN PERFORM pg_sleep(0.01); RETURN NULL; END $$;
	CREATE TRIGGER dawdle AFTER UPDATE OF answer ON t FOR EACH ROW EXECUTE FUNCTION dawdle()}, 'first');
sql(
	$node, q{
	ALTER DATABASE third SET default_transaction_isolation = 'serializable';
	ALTER DATABASE third SET exit_on_error = on});
create_job($node, 'upper(body)', database => $_) for qw(first second third);
wait_for_jobs($node, $_) for qw(second third);
is(wrong_rows($node, 'upper(body)', $_), 0, "database $_ gets a turn") for qw(second third);
is(sql($node, 'SELECT state FROM infer_jobs', 'first'), 'running', 'beside one that goes on');
wait_until($node, "bool_or(datname = 'first' AND backend_start < now() - interval '3 s') FROM " . RUNNERS);
pass('which keeps the runner once the others are idle');

# These commands give up after five seconds if a session stays.
wait_until($node, 'EXISTS (SELECT FROM ' . RUNNERS . " AND datname = 'first')");
is(error_of($node, 'CREATE DATABASE copy TEMPLATE first'), '', 'a database is copied as its job runs');
is(error_of($node, 'DROP DATABASE copy'), '', 'and the copy dropped');
sql($node, "SELECT infer_drop_job('j')", 'first');
sql($node, 'TRUNCATE t; INSERT INTO t VALUES (1)', 'first');
create_job($node, 'pg_sleep(1000)', database => 'first');
wait_until($node, 'EXISTS (SELECT FROM ' . RUNNERS . " AND wait_event = 'PgSleep')");
is(error_of($node, 'DROP DATABASE first'), '', 'a database is dropped in the middle of a slow row');
sql($node, "SELECT infer_add_model('small', '135m-q8_0.gguf')", 'second');
sql($node, "SELECT infer_alter_job('j', \$\$$endless\$\$), infer_refresh_job('j')", 'second');
wait_for_decoding();
is(error_of($node, 'DROP DATABASE second'), '', 'and another with its calls in flight');
wait_for_idle_engine();

# DROP EXTENSION, with calls in flight and writers at work.
sql(
	$node, q{
	CREATE TABLE t (id serial PRIMARY KEY, body text, answer text) PARTITION BY HASH (id);
	CREATE TABLE t_all PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)});
sql($node, "SELECT infer_create_job('j', 't', 'answer', \$\$$endless\$\$, 'id < 3')");
my $script = $node->basedir . '/insert.sql';
append_to_file($script, "INSERT INTO t (body) SELECT 'x' FROM pg_sleep(0.02)");
my $writers = IPC::Run::start([ qw(pgbench --no-vacuum --client=2 --time=600 --file), $script, $node->connstr('postgres') ],
	'>&', \my $output);
wait_for_decoding();
my $offset = -s $node->logfile;
is(error_of($node, 'DROP EXTENSION infer'), '', 'the extension is dropped without CASCADE');
is(sql($node, "SELECT count(*) FROM pg_trigger"), 0, 'and leaves no trigger');
wait_until($node, 'NOT EXISTS (SELECT FROM ' . RUNNERS . ')');
unlike(slurp_file($node->logfile, $offset), qr/ERROR/, 'neither a writer nor the runner fails');
$writers->kill_kill;

done_testing();
