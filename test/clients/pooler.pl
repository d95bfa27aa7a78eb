# What docs/clients.md says that a pooler in transaction mode changes, and what it does not.
use strict;
use warnings FATAL => 'all';

use lib 'test/clients';

use ClientTest;
use InferCalls;
use InferJobs;
use Test::More;

my $node = client_node();

# With one server connection, what a client leaves there is sure to meet the next.
my ($version) = output_of($ENV{PGBOUNCER}, '--version') =~ /PgBouncer 1\.(\d+)/;
my $port = start_pooler($node, default_pool_size => 1, $version >= 21 ? (max_prepared_statements => 0) : ());

my $FOREVER = q{'x', model => 'endless', max_tokens => 900000};

sub psql
{
	my ($port, @commands) = @_;

	return ('psql', '-XAtq', conninfo($port), map { ('--command', $_) } @commands);
}

sub pooled { return output_of(psql($port, @_)) }

# Runs lines of Python, with "connection" open through the pooler.
sub python
{
	my ($code) = @_;

	return output_of($ENV{PSYCOPG_PYTHON}, '-c',
		"import psycopg, sys\nconnection = psycopg.connect(sys.argv[1], autocommit=True)\n$code",
		conninfo($port));
}

sub wait_for_calls
{
	my ($count) = @_;

	wait_until($node, "count(*) = $count FROM infer_activity");
	return;
}

subtest 'settings' => sub {
	pooled('SET infer.model = endless');
	is(pooled('SHOW infer.model', 'RESET infer.model'), "endless\n", 'SET reaches the next client');
	is(pooled('BEGIN', 'SET LOCAL infer.model = endless', 'SHOW infer.model', 'COMMIT', 'SHOW infer.model'),
		"endless\n\n", 'SET LOCAL ends with its transaction');

	local $ENV{PGOPTIONS} = '-c infer.model=endless';
	like(pooled('SELECT'), qr/unsupported startup parameter/, 'a start-up option is refused');
};

subtest 'the prefix cache' => sub {
	my $call = q{SELECT cached_tokens > 90 FROM infer_complete(repeat('x', 100), 'endless', max_tokens => 1)};

	like(output_of(psql($node->port, $call)), qr/^f$/m, 'a new prompt misses');
	like(pooled($call), qr/^t$/m, 'and hits from another server connection');
};

subtest 'cursors' => sub {
	is( pooled(
			'BEGIN', "DECLARE c CURSOR FOR SELECT n FROM infer_stream($FOREVER)",
			'FETCH 2 c', 'SELECT count(*) FROM infer_activity', 'COMMIT'),
		"1\n2\n1\n", 'one streams inside a transaction');
	wait_for_calls(0);

	my $holder = start_client(psql($port, "DECLARE c CURSOR WITH HOLD FOR SELECT n FROM infer_stream($FOREVER)"));
	wait_until($node, "EXISTS (SELECT FROM infer_activity WHERE output_tokens > 100)");
	$holder->{run}->signal('INT');
	$holder->{run}->finish;
	like($holder->{output}, qr/canceling statement/, 'one WITH HOLD makes its commit wait for the whole answer');
	wait_for_calls(0);
};

subtest 'prepared statements' => sub {
	my $calls = 'print({connection.execute("SELECT infer_count_tokens(%s)", ["a b"]).fetchone()[0] for _ in range(9)})';

	is(python("connection.prepare_threshold = None\n$calls"), "{2}\n", "turned off, for client $_") for 1, 2;
	is(python($calls), "{2}\n", 'left on, they work for one client');
	like(python($calls), qr/prepared statement .* already exists/, 'and fail for the next');
	pooled('DEALLOCATE ALL');
};

subtest 'cancels' => sub {
	my $client = start_client(psql($port, "SELECT infer_generate($FOREVER)"));

	wait_for_calls(1);
	$client->{run}->signal('INT');
	$client->{run}->finish;
	like($client->{output}, qr/canceling statement due to user request/, 'a cancel is passed on');
	wait_for_calls(0);

	is(python(<<~"PYTHON"), "0\n", "leaving psycopg's stream stops the call");
		import contextlib, time
		with contextlib.closing(connection.cursor().stream("SELECT n FROM infer_stream($FOREVER)")) as rows:
		    next(rows)
		while (calls := connection.execute("SELECT count(*) FROM infer_activity", prepare=False).fetchone()[0]):
		    time.sleep(0.01)
		print(calls)
		PYTHON

	$client = start_client(
		psql($port, 'BEGIN', 'SET LOCAL client_connection_check_interval = 50', "SELECT infer_generate($FOREVER)"));
	wait_for_calls(1);
	$client->{run}->kill_kill;
	wait_for_calls(0);
	$node->wait_for_log(qr/connection to client lost/);
	pass('with client_connection_check_interval, so does a client that goes away');
};

subtest 'a procedure that commits' => sub {
	is( pooled(
			'CREATE TABLE t (id int PRIMARY KEY, body text, answer text)',
			'INSERT INTO t SELECT n, n FROM generate_series(1, 5) AS n',
			"SELECT infer_create_job('j', 't', 'answer', \$\$${\ QUICK }\$\$, mode => 'manual')",
			"CALL infer_run_job('j')",
			'SELECT count(answer) FROM t',
			"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"),
		"\n5\n0\n", 'runs, and leaves no lock on the server connection');
	is(wrong_rows($node, QUICK), 0, 'with the right answers');
	like(python(qq{connection.autocommit = False\nconnection.execute("CALL infer_run_job('j')")}),
		qr/in a transaction block/, 'but only with autocommit');
};

subtest 'the size of the pool' => sub {
	my $pair    = start_pooler($node, default_pool_size => 2, query_wait_timeout => 1);
	my @clients = map { start_client(psql($pair, "SELECT infer_generate($FOREVER)")) } 1, 2;

	wait_for_calls(2);
	like(output_of(psql($pair, 'SELECT')), qr/query_wait_timeout/, 'calls hold their server connections');
	$_->{run}->signal('INT') for @clients;
	$_->{run}->finish for @clients;
	wait_for_calls(0);

	my $batch = start_client(psql($port, "SELECT infer_generate(n || $FOREVER) FROM generate_series(1, 5) AS n"));
	wait_for_calls(5);
	is(sql($node, 'SELECT count(DISTINCT pid) FROM infer_activity'), 1, "one statement's rows need only one");
	$batch->{run}->signal('INT');
	$batch->{run}->finish;
};

done_testing();
