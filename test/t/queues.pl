# The limits of docs/limits.md at which a call waits.  The engine is test/pg/mock_engine.pl.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use OtherEngine;
use Test::More;

use_engine('test/pg/mock_engine.pl');
my $node = infer_node('queues');
my $session = $node->background_psql('postgres', on_error_stop => 0);

sub open_streams
{
	my ($count, $input) = @_;

	$session->query_safe(join ' ', 'BEGIN;',
		map { "DECLARE c$_ CURSOR FOR SELECT n FROM infer_stream($input); FETCH c$_;" } 1 .. $count);
	return;
}

sub start_large_echo
{
	return start_query($node, "SELECT infer_generate(body) = body FROM repeat('$_[0]', 15000000) AS body");
}

open_streams(256, "'never ends'");
is(sql($node, 'SELECT count(*) FROM infer_activity'), 256, 'a connection has 256 jobs in flight');
start_query($node, "SAVEPOINT s; SET statement_timeout = 200; SELECT infer_generate('x')", $session);
like(finish_query($session), qr/statement timeout/, 'one more waits its turn');
is($session->query("ROLLBACK TO s; CLOSE c7; SELECT infer_generate('x'); ROLLBACK"), 'x', 'until there is room');

open_streams(4, "rpad('never ends ', 15000000, '.')");
my $fifth = start_large_echo(5);
wait_until($node, 'count(*) = 5 FROM infer_activity');
is(sql($node, "SELECT infer_generate('x')"), 'x', 'a small request passes one that waits');
is(sql($node, "SELECT infer_generate('count large')"), 4, 'the engine gets no more than 64 MB of requests');
$session->query_safe('CLOSE c1');
is(finish_query($fifth), 't', 'until one of them ends');
$_->quit for $session, $fifth;

# Read-ahead begins to send the last row's request, and the cursor then rests.  Each session looks
# for its own request at once, since the worker soon takes it back.
my $long = "repeat('x', 15000000)";
my @resting = map { $node->background_psql('postgres') } 1 .. 4;
my $rest = "BEGIN; DECLARE c CURSOR FOR SELECT infer_generate(body) = body
	FROM (VALUES ('a'), ('b'), ('c'), ($long)) AS rows (body); FETCH c; FETCH c; FETCH c;
	SELECT count(*) FROM infer_activity WHERE pid = pg_backend_pid()";
is(join('', map { $_->query_safe($rest) } @resting), "t\nt\nt\n1" x 4, 'resting cursors have requests that are partly sent');
is(sql($node, "SELECT infer_generate($long) = $long"), 't', 'which do not keep the budget');
is(error_of($node, "SELECT infer_unload_model('small')"), '', 'nor the engine');
is(join('', map { $_->query_safe('FETCH c') } @resting), 't' x 4, 'and get their answers afterwards');
$_->quit for @resting;

# More than the queues, the socket and the admission budget hold.
my @sessions = map { start_large_echo($_) } 1 .. 6;
is(join('', map { finish_query($_) } @sessions), 't' x 6, 'long requests all come back whole');
$_->quit for @sessions;

done_testing();
