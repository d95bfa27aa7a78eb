# The files that infer_add_model makes come and go with their transactions.  No other file does.
use strict;
use warnings FATAL => 'all';

use File::Copy 'cp';
use File::Find;
use IO::Socket::INET;
use InferCalls;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;

# A hub that never answers.
my $hub = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 5) or die $!;
local $ENV{HF_ENDPOINT} = 'http://127.0.0.1:' . $hub->sockport;
local $ENV{no_proxy} = '127.0.0.1';

my $node = infer_node('model_files', conf => 'max_prepared_transactions = 1');
my $directory = model_directory($node);
my $source = test_model('135m-q4_0.gguf');
my $folder = test_model('SmolLM2-135M-Instruct');

# Everything under the model directory but the file that the user put there.
sub made
{
	my @names;

	find({ wanted => sub { push @names, $_ }, no_chdir => 1 }, $directory);
	return join ' ', sort grep { $_ ne '135m-q8_0.gguf' } map { m{^\Q$directory\E/(.+)} } @names;
}

sub add
{
	my ($name) = @_;

	return "SELECT infer_add_model('$name', '$source')";
}

like(error_of($node, add('a')), qr/NOTICE: .* MB/, 'an import shows progress');
my $file = sql($node, "SELECT file FROM infer_models WHERE name = 'a'");
my $kept = ".made .made/$file $file";
is(made(), $kept, 'and makes one file');

sql($node, 'BEGIN; ' . add('b') . "; SELECT infer_drop_model('a'); ROLLBACK");
is(made(), $kept, 'a rollback keeps a file that was there before');
sql($node, add('b') . "; SELECT infer_drop_model('a')");
is(made(), $kept, "a drop keeps another model's file");

sql($node, 'CREATE DATABASE copy TEMPLATE postgres', 'template1');
sql($node, "SELECT infer_drop_model('b')");
is(made(), $kept, "a drop keeps another database's file");
sql($node, "SELECT infer_load_model('b')", 'copy');
my $engine = sql($node, "SELECT engine_pid FROM infer_models WHERE name = 'b'", 'copy');
sql($node, "SELECT infer_drop_model('b')", 'copy');
is(made(), '', 'the last drop removes it');
wait_until($node, "pg_stat_file('/proc/$engine', true) IS NULL");
pass('and its engine stops');

sql($node, 'BEGIN; ' . add('a') . '; ROLLBACK');
is(made(), '', 'a rollback removes a new file');
sql($node, 'BEGIN; SAVEPOINT s; SAVEPOINT t; ' . add('a') . '; RELEASE t; ROLLBACK TO s; COMMIT');
is(made(), '', 'so does a rollback to a savepoint');
sql($node, 'BEGIN; ' . add('a') . "; SELECT infer_drop_model('a'); COMMIT");
is(made(), '', 'and a drop in the same transaction');
like(error_of($node, 'BEGIN; ' . add('a') . "; PREPARE TRANSACTION 'p'"),
	qr/cannot PREPARE/, 'an add cannot be prepared');
like(error_of($node, qq{SELECT infer_add_model('a', '$source', options => '{"context_length": 9999}')}),
	qr/too long/, 'an add can fail after its import');
is(made(), '', 'neither leaves a file');

# The statement makes a call, waits for the lock, and makes another.  Each error is caught.
sql($node, add('a'));
my $ask = "SELECT logprob FROM infer_logprobs('Hello world', 'a') WHERE n = 2";
my $old = sql($node, $ask);
sql(
	$node, qq{
	CREATE FUNCTION ask_and_fail() RETURNS float8 LANGUAGE plpgsql AS \$\$
	DECLARE
		answer float8;
	BEGIN
		answer := ($ask);
		RAISE 'caught';
	EXCEPTION WHEN raise_exception THEN
		RETURN answer;
	END \$\$});
my $gate = $node->background_psql('postgres');
$gate->query_safe('SELECT pg_advisory_lock(1)');
my $reader = start_query($node,
	"SELECT count(*) FROM (SELECT ask_and_fail() AS logprob UNION ALL SELECT length(pg_advisory_lock(1)::text)
		UNION ALL SELECT logprob FROM infer_logprobs('Hello world!', 'a') WHERE n = 2) AS calls
	 WHERE logprob = $old");
wait_until($node, 'EXISTS (SELECT FROM pg_locks WHERE NOT granted)');
sql($node, "SELECT infer_unload_model('a'), infer_add_model('a', '135m-q8_0.gguf', replace => true)");
isnt(sql($node, $ask), $old, 'a replacement takes effect at commit');
$gate->quit;
is(finish_query($reader), 2, 'while a running statement finishes on the old file');
$reader->quit;
wait_until($node, "pg_stat_file('$directory/.retired', true) IS NULL");
is(made(), '', 'which is removed afterwards');

like(
	error_of(
		$node, q{
		DO $$ BEGIN
			BEGIN
				PERFORM infer_add_model('b', '135m-q8_0.gguf'), infer_count_tokens('a', 'b');
				RAISE 'caught';
			EXCEPTION WHEN raise_exception THEN
				PERFORM infer_count_tokens('a', 'b');
			END;
		END $$}),
	qr/model "b" does not exist/,
	"but a statement's own add is gone once it is rolled back");

sql($node, "SELECT infer_drop_model('a'), infer_drop_model('small')");
sql($node, "SELECT infer_drop_model('small')", 'copy');
ok(-e "$directory/135m-q8_0.gguf", "the user's file outlives its last model");
cp($source, "$directory/$file") or die $!;
sql($node, add('a') . "; SELECT infer_drop_model('a')");
is(made(), $file, 'even under a name that we would have made');
unlink "$directory/$file" or die $!;

my $logged = -s $node->logfile;
chmod 0500, $directory or die $!;
like(error_of($node, add('a')), qr/model directory "\Q$directory\E".*\nHINT: .* write there/,
	'a read-only directory is named, with a remedy');
chmod 0700, $directory or die $!;
append_to_file("$directory/closed.gguf", 'GGUF');
chmod 0, "$directory/closed.gguf" or die $!;
like(error_of($node, "SELECT infer_add_model('a', 'closed.gguf')"),
	qr/closed.gguf": Permission denied\nHINT: .* can read it/, 'so is an unreadable file');
unlink "$directory/closed.gguf" or die $!;
unlike(slurp_file($node->logfile, $logged), qr/^infer-engine:/m, 'only the backend logs them');

my $importing = "FROM pg_stat_activity WHERE wait_event_type = 'Extension' AND query ~ 'hf:'";
for my $signal ('cancel', 'terminate')
{
	my $session = start_query($node, "SELECT infer_add_model('a', 'hf://owner/repo')");
	my $request = $hub->accept;

	sql($node, "SELECT pg_${signal}_backend(pid) $importing AND pid <> pg_backend_pid()");
	like(join('', <$request>), qr{owner/repo}, "$signal ends a download");
	wait_until($node, "NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory')");
	is(made(), '', 'and leaves nothing');
	$session->{run}->kill_kill;
}

# One that ends in time must be rolled back here: a session's own abort comes after psql has left.
for my $timeout_ms (20, 200, 600)
{
	error_of($node,
		"BEGIN; SET statement_timeout = $timeout_ms; SELECT infer_add_model('a', '$folder'); ROLLBACK");
	is(made(), '', "nor does a conversion that gets $timeout_ms ms");
}

# A smaller file will do from here on.
$source = test_model('minilm-q8_0.gguf');
sql($node, add('a'), 'copy');
$file = sql($node, "SELECT file FROM infer_models WHERE name = 'a'", 'copy');
$kept = ".made .made/$file $file";
sql($node, "CREATE DATABASE $_ TEMPLATE copy") for qw(second third);
sql($node, 'DROP DATABASE copy');
sql($node, 'DROP EXTENSION infer', 'second');
is(made(), $kept, "dropping a database or the extension keeps another database's file");
like(error_of($node, 'DROP DATABASE third', 'third'), qr/currently open/, 'a drop may fail');
is( sql(
		$node, "BEGIN; DROP EXTENSION infer; SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid(); ROLLBACK",
		'third'),
	0, 'until its commit, it locks nothing that other databases need');
sql($node, 'CREATE SCHEMA other; DROP SCHEMA other CASCADE', 'third');
is(made(), $kept, 'or roll back, or be of something else, and the file stays');
is(error_of($node, 'DROP DATABASE third'), '', 'the last database that names it is dropped');
is(made(), '', 'and takes it along');

for my $drop ('DROP EXTENSION infer', 'DROP SCHEMA public CASCADE; CREATE SCHEMA public')
{
	sql($node, 'CREATE EXTENSION infer; ' . add('a') . "; $drop", 'second');
	is(made(), '', "so does $drop");
}
sql($node, 'CREATE EXTENSION infer; ' . add('a'), 'second');
is( error_of($node, 'BEGIN; ALTER TABLE infer_model_catalog ADD x int; DROP EXTENSION infer', 'second'),
	'', 'the tables of another release can be dropped');

my $adder = $node->background_psql('second');
$adder->query_safe('SET client_min_messages = error; BEGIN; ' . add('b'));
is(error_of($node, 'DROP DATABASE second WITH (FORCE)'), '', "a forced drop does not wait for the database's add");
is(made(), '', 'and removes the file');
$adder->{run}->kill_kill;

sql($node, add('a'));
$node->append_conf('postgresql.conf', 'max_worker_processes = 1');
$node->restart;
like(error_of($node, "SELECT infer_drop_model('a')"), qr/WARNING: .* was kept/,
	'a drop warns if it cannot ask the other databases');
is(made(), $kept, 'and keeps the file');
sql($node, 'CREATE DATABASE last TEMPLATE template0');
like(error_of($node, 'DROP DATABASE last'), qr/^[^\n]*WARNING: .* are kept(?!.*ERROR)/s, 'as does DROP DATABASE');

done_testing();
