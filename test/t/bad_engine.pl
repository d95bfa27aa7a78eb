# Nothing that an engine sends is trusted.  A copy of the server runs test/pg/mock_engine.pl.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use OtherEngine;
use Test::More;

my $program = use_engine('test/pg/mock_engine.pl');
my $node = infer_node('bad_engine');
my $bystander = $node->background_psql('postgres');
is($bystander->query_safe("SELECT infer_generate('echo')"), 'echo', 'the mock is in use');

for my $fault ('short frame', 'long frame', 'unknown kind', 'short usage')
{
	like(error_of($node, "SELECT infer_generate('$fault')"), qr/sent a malformed message/, $fault);
}
like(error_of($node, "SELECT infer_generate('wild error')"),
	qr/ERROR:  \?{320}\n/, 'an error with no valid code, text or end');
is(sql($node, "SELECT infer_generate('wild slot')"), 'ignored', 'a reply to no job is dropped');
is(sql($node, "SELECT infer_generate('bad text')"), 'a?b?c', 'invalid text never becomes a value');
like(error_of($node, "SELECT infer_tokenize('odd')"), qr/malformed answer/, 'part of a token');
like(error_of($node, "SELECT * FROM infer_logprobs('a piece past the end')"),
	qr/malformed answer/, 'a length past the end');

# More than the queues, the socket and the admission budget hold.
my @sessions = map {
	start_query($node, "SELECT infer_generate(body) = body FROM repeat('$_', 15000000) AS body")
} 1 .. 6;
is(join('', map { finish_query($_) } @sessions), 't' x 6, 'long requests all come back whole');
$_->quit for @sessions;

my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->query_safe(
	join ' ', 'BEGIN;',
	map { "DECLARE c$_ CURSOR FOR SELECT n FROM infer_stream('never ends'); FETCH c$_;" } 1 .. 256);
is(sql($node, 'SELECT count(*) FROM infer_activity'), 256, 'a connection has 256 jobs in flight');
start_query($node, "SAVEPOINT s; SET statement_timeout = 200; SELECT infer_generate('x')", $session);
like(finish_query($session), qr/statement timeout/, 'one more waits its turn');
is($session->query("ROLLBACK TO s; CLOSE c7; SELECT infer_generate('x')"), 'x', 'until there is room');
$session->quit;

sql($node,
	"SELECT infer_add_model('m' || n, '135m-q8_0.gguf', options => jsonb_build_object('context_length', 100 + n))
	 FROM generate_series(1, 17) AS n");
is(sql($node, "SELECT count(infer_generate('x', 'm' || n)) FROM generate_series(1, 17) AS n"),
	17, 'more models than engines can be called');
is(sql($node, 'SELECT count(engine_pid) FROM infer_models'), 16, 'the idlest engines made room');

sql($node, "SELECT infer_unload_model('small')");
unlink $program or die $!;
like(error_of($node, "SELECT infer_generate('x')"), qr/could not start program.*make install/s,
	'a missing program');

is($bystander->query_safe('SELECT 1'), 1, 'the cluster stayed up');
$bystander->quit;

done_testing();
