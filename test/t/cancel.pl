# However a call is given up, its job stops and the connection stays usable.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Test::More;
use Time::HiRes 'sleep';

my $node = infer_node('cancel');
sql($node, "SELECT infer_load_model('small')");
my $engine = engine_pid($node);

# Goes by the engine's own report, which the backend's giving up does not change.
sub job_stops
{
	my ($name) = @_;
	my $steps = 'SELECT steps FROM infer_stats';

	wait_until($node, 'kv_pages_active = 0 FROM infer_stats');
	my $before = sql($node, $steps);
	sleep 0.2;
	is(sql($node, $steps), $before, "$name: the engine takes no more steps");
	cmp_ok(sql($node, 'SELECT output_tokens FROM infer_stats'),
		'<', 8000, "$name: the job did not just finish");
	return;
}

sub still_answers
{
	my ($session, $name) = @_;

	like($session->query('SELECT infer_generate(' . CAPITAL . ')'),
		qr/Paris/, "$name: the next call works");
	$session->quit;
	return;
}

my $session = start_endless($node);
is( sql($node, 'SELECT wait_event_type FROM pg_stat_activity JOIN infer_activity USING (pid)'),
	'Extension', 'a call shows as a wait');
sql($node, 'SELECT pg_cancel_backend(pid) FROM infer_activity');
like(finish_query($session), qr/canceling statement due to user request/, 'cancel');
job_stops('cancel');
still_answers($session, 'cancel');

$session = start_query($node,
	'SET statement_timeout = 500; SELECT infer_generate(' . ENDLESS . '); RESET statement_timeout');
like(finish_query($session), qr/statement timeout/, 'timeout');
job_stops('timeout');
still_answers($session, 'timeout');

$session = start_endless($node,
	'BEGIN; DO $$ DECLARE answer text; BEGIN answer := infer_generate(' . ENDLESS . ');
	 EXCEPTION WHEN query_canceled THEN NULL; END $$');
sql($node, 'SELECT pg_cancel_backend(pid) FROM infer_activity');
is(finish_query($session), '', 'a cancel can be caught');
job_stops('caught cancel');
still_answers($session, 'caught cancel');

$session = start_endless($node);
sql($node, 'SELECT pg_terminate_backend(pid) FROM infer_activity');
job_stops('terminated backend');
$session->{run}->kill_kill;

$session = start_endless($node,
	'SET client_connection_check_interval = 50; SELECT infer_generate(' . ENDLESS . ')');
$session->{run}->kill_kill;
job_stops('vanished client');

# With the engine stopped, a long request sticks halfway in the queue.
kill 'STOP', $engine;
$session = start_query($node, "SELECT infer_count_tokens(repeat('word ', 3000000))");
wait_until($node, 'EXISTS (SELECT FROM infer_activity)');
sql($node, 'SELECT pg_cancel_backend(pid) FROM infer_activity');
like(finish_query($session), qr/canceling statement/, 'a half-sent request can be cancelled');
kill 'CONT', $engine;
still_answers($session, 'half-sent request');

is(engine_pid($node), $engine, 'one engine served all that');

done_testing();
