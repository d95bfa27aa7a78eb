# An engine or the worker may die or hang.  The cluster stays up, and the next call works.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = infer_node('faults');
my $ask = 'SELECT infer_generate(' . CAPITAL . ')';
my $stream = 'SELECT count(*) FROM infer_stream(' . ENDLESS . ')';
my $streaming = 'EXISTS (SELECT FROM infer_activity WHERE output_tokens > 3)';
my $worker = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'infer worker'";

# A restart of the cluster would end this connection.
my $bystander = $node->background_psql('postgres');
my $answer = $bystander->query_safe($ask);
like($answer, qr/Paris/, 'the first call starts an engine');

kill 'KILL', engine_pid($node);
is($bystander->query_safe($ask), $answer, 'a call right after SIGKILL of an idle engine');

my $session = start_query($node, $stream);
wait_until($node, $streaming);
my $engine = engine_pid($node);
kill 'KILL', $engine;
like(
	finish_query($session),
	qr/the engine exited unexpectedly.*signal 9/s,
	'SIGKILL fails a job that has given output');
ok(!is_running($engine), 'the engine was reaped');
is($session->query($ask), $answer, 'the next call works');
is(sql($node, 'SELECT restarts, requests >= 4 FROM infer_stats'), '2|t', 'counters outlive engines');

# The stop makes sure that the job is still there to be killed.
$engine = engine_pid($node);
kill 'STOP', $engine;
start_query($node, $ask, $session);
wait_until($node, 'EXISTS (SELECT FROM infer_activity)');
kill 'KILL', $engine;
is(finish_query($session), $answer, 'a job that has given no output is run again');

change_setting($node, 'infer.stall_timeout', '2s');
start_query($node, $stream, $session);
wait_until($node, $streaming);
$engine = engine_pid($node);
kill 'STOP', $engine;
like(finish_query($session), qr/stopped responding/, 'a stalled engine fails its jobs');
ok(!is_running($engine), 'and is killed');

# Both engines get a request and its cancel, which the one that goes on reads together.
sql($node, q{SELECT infer_add_model('other', '135m-q8_0.gguf', options => '{"context_length": 64}')});
sql($node, 'SELECT infer_load_model(name) FROM infer_models');
my @engines = map { engine_pid($node, $_) } 'other', 'small';
kill 'STOP', @engines;
error_of($node, "SET statement_timeout = 200; SELECT infer_tokenize('a', '$_')") for 'other', 'small';
kill 'CONT', $engines[0];
wait_until($node, "pg_stat_file('/proc/$engines[1]', true) IS NULL");
pass('a stalled engine is killed although its caller gave up first');
is(engine_pid($node, 'other'), $engines[0], 'and one that has woken is not');
sql($node, "SELECT infer_drop_model('other')");
change_setting($node, 'infer.stall_timeout', '1min');

start_query($node, $stream, $session);
wait_until($node, $streaming);
$engine = engine_pid($node);
sql($node, "SELECT pg_terminate_backend(($worker))");
like(finish_query($session), qr/the infer worker exited/, "the worker's exit fails its jobs");
wait_until($node, "pg_stat_file('/proc/$engine', true) IS NULL");
pass('and takes the engine along');
is($session->query($ask), $answer, 'the next call waits for the new worker');
$session->quit;

$engine = engine_pid($node);
my $lesser_isa = sql($node, "SELECT enumvals[3] FROM pg_settings WHERE name = 'infer.max_isa'");
change_setting($node, 'infer.max_isa', $lesser_isa);
is($bystander->query_safe($ask), $answer, 'a changed setting changes no answer');
like(slurp_file('/proc/' . engine_pid($node) . '/cmdline'), qr/--max-isa\0$lesser_isa\0/,
	'but reaches a new engine');

my $file = model_directory($node) . '/135m-q8_0.gguf';
rename $file, "$file.away" or die $!;
like(error_of($node, $ask), qr/could not open model file.*infer_fetch_model/s, 'a missing file');
append_to_file($file, substr(slurp_file("$file.away"), 0, 3_000_000));
like(
	error_of($node, 'SELECT infer_generate(' . CAPITAL . ", on_error => 'null')"),
	qr/ERROR: .*(truncated|cut short|past the end)/s,
	'a truncated file is an error for every row');
rename "$file.away", $file or die $!;
is($bystander->query_safe($ask), $answer, 'the file is used again once it is back');

$engine = engine_pid($node);
change_setting($node, 'infer.idle_unload', '1s');
wait_until($node, 'engine_pid IS NULL FROM infer_models');
ok(!is_running($engine), 'an idle engine is unloaded');
change_setting($node, 'infer.idle_unload', '0');
$bystander->quit;

for my $mode ('fast', 'immediate')
{
	$session = start_endless($node);
	$engine = engine_pid($node);
	$node->stop($mode);
	$session->{run}->kill_kill;
	$node->start;
	unlike(eval { slurp_file("/proc/$engine/stat") } // '', qr/\) [RS] /, "$mode stop ends the engine");
}

$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
$node->restart;
like(error_of($node, $ask), qr/worker is not running.*max_worker_processes/s, 'no worker');

done_testing();
