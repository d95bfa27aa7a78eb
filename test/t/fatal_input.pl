# A call outlives its engine, and an input that kills every engine fails alone.  The engine is a mock.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use OtherEngine;
use Test::More;

use_engine('test/pg/mock_engine.pl');
my $node = infer_node('fatal_input', models => [ small => '135m-q4_0.gguf' ]);
my $restarts = 0;

sub engines_lost
{
	my $before = $restarts;

	$restarts = sql($node, 'SELECT restarts FROM infer_stats');
	return $restarts - $before;
}

# Each role has requests of its own, so the worker has not met the new role's fatal input.
sub as_new_role
{
	my ($name) = @_;

	sql($node, "CREATE ROLE $name SUPERUSER");
	return "SET ROLE $name;";
}

my $once = "'crash once in the answer'";
is(sql($node, "SELECT infer_generate($once)"), 'whole', 'half an answer is thrown away');
is(engines_lost(), 1, 'with its engine');

sql(
	$node, q{
	CREATE TABLE t (id int PRIMARY KEY, body text, answer text);
	INSERT INTO t SELECT n, CASE WHEN n IN (5, 9) THEN 'crash' ELSE 'slow ' || n END FROM generate_series(1, 12) AS n});
my $wrong = q{SELECT string_agg(id::text, ' ' ORDER BY id) FROM (%s OFFSET 0) AS answers WHERE answer IS DISTINCT FROM body};

is(sql($node, sprintf $wrong, "SELECT id, body, infer_generate(body, on_error => 'null') AS answer FROM t"),
	'5 9', 'in a batch, only the rows that kill the engine fail');
is(engines_lost(), 3, 'after three tries');

my $reader = $node->background_psql('postgres', on_error_stop => 0);
$reader->query_safe("BEGIN; DECLARE c CURSOR FOR SELECT piece FROM infer_stream('never ends'); FETCH c");
my $engine = engine_pid($node);
like(
	error_of($node, "\\set VERBOSITY verbose\nSELECT infer_generate(body) FROM t"),
	qr/38000: the engine exited unexpectedly.*signal 9.*The input is "crash".*on_error/s,
	'without on_error the statement fails, and names the input');
is(engine_pid($node), $engine, 'an input that is known no longer reaches the shared engine');
is(sql($node, 'SELECT count(*) FROM infer_activity'), 1, 'whose stream goes on');

# The stop lines the requests up.
kill 'STOP', $engine;
my $victim = start_query($node, "SELECT string_agg(piece, '') FROM infer_stream('slow stream')");
wait_until($node, 'count(*) = 2 FROM infer_activity');
my $killer = start_query($node, as_new_role('killer') . "SELECT infer_generate('crash')");
wait_until($node, 'count(*) = 3 FROM infer_activity');
kill 'CONT', $engine;
like(finish_query($killer), qr/The input is "crash"/, "another connection's input kills the engine");
is(finish_query($victim), 'slow stream', 'a stream that had given no row succeeds');
like(finish_query(start_query($node, 'FETCH c', $reader)), qr/exited unexpectedly/, 'one that had cannot');
$_->quit for $reader, $victim, $killer;

sql(
	$node, as_new_role('submitter') . q{
	SELECT infer_submit(body) FROM t WHERE id <> 9;
	SELECT infer_create_job('j', 't', 'answer', 'infer_generate(body)')});
wait_for_jobs($node);
is(sql($node, sprintf $wrong, 'TABLE t'), '5 9', 'a job fills the other rows');
is(sql($node, 'SELECT key, sqlstate FROM infer_job_errors ORDER BY key'), "{5}|38000\n{9}|38000", 'and lists those');
like(
	sql($node, "SELECT id, state, error FROM infer_requests WHERE text IS DISTINCT FROM arguments ->> 'prompt'"),
	qr/^5\|failed\|the engine exited unexpectedly: .* The input is "crash"\.$/, 'one request of many fails');

# The cursor's backend stops sending its second request, which is long and bound for isolation.
my $long = "'crash ' || repeat('.', 4000000)";
sql($node, "SELECT infer_generate($long, on_error => 'null')");
my $idler = $node->background_psql('postgres');
$idler->query_safe(
	"BEGIN; DECLARE c CURSOR FOR SELECT infer_generate(body) FROM (VALUES ('x'), ($long)) AS rows (body); FETCH c");
like(error_of($node, "SELECT infer_generate('crash')"), qr/exited unexpectedly/, 'that holds up no other');
$idler->quit;

# With no engine running, a new one shows that the call has reached it.
sql($node, "SELECT infer_unload_model('small')");
my $patient = start_query($node, "SELECT infer_generate('never ends')");
my $logged = -s $node->logfile;
$engine = 0;
for (1, 2)
{
	wait_until($node, "engine_pid <> $engine FROM infer_models");
	kill 'KILL', $engine = engine_pid($node);
}
$logged = $node->wait_for_log(qr/run one at a time/, $logged);
sql($node, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'infer worker'");
$node->wait_for_log(qr/run one at a time|worker exited during/, $logged);
sql($node, 'SELECT pg_cancel_backend(pid) FROM infer_activity');
like(finish_query($patient), qr/canceling statement/, "the worker's exit does not use up a call's last try");
$patient->quit;

change_setting($node, 'infer.stall_timeout', '2s');
sql($node, "SELECT infer_generate('x')");
$engine = engine_pid($node);
my $stuck = start_query($node, "SELECT infer_generate('stuck steps')");
wait_until($node, "infer_generate('x') = 'x' AND pg_stat_file('/proc/$engine', true) IS NULL");
pass('answers to other requests do not hide a stall');
sql($node, 'SELECT pg_cancel_backend(pid) FROM infer_activity');
$stuck->quit;

is(sql($node, "SELECT infer_generate(body, on_error => 'null') FROM unnest('{slow 1, hang, slow 2}'::text[]) AS body"),
	"slow 1\n\nslow 2", 'an input that hangs the engine fails alone too');

done_testing();
