# infer_stream's first row reaches the client while the rest is being generated.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = infer_node('streaming');
my $connection = $node->connstr('postgres');

my $client = PostgreSQL::Test::Utils::tempdir() . '/single_row';
my ($include, $lib) =
  split /\n/, (run_command([ $ENV{PG_CONFIG} // 'pg_config', '--includedir', '--libdir' ]))[0];
system_or_bail('cc', '-o', $client, 'test/pg/single_row.c', "-I$include", "-L$lib",
	"-Wl,-rpath,$lib", '-lpq');

# So few rows pass the filter that they could never fill the server's send buffer.
sub first_rows
{
	my ($prompt) = @_;

	return "SELECT n FROM infer_stream($prompt, max_tokens => 8000,
		options => '{\"ignore_eos\": true}') WHERE n <= 3";
}

sub streams
{
	my ($name, @command) = @_;
	my $output = '';
	my $run = IPC::Run::start(\@command, \undef, \$output,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	$run->pump until $output =~ /^1$/m;
	is(sql($node, 'SELECT count(*) FROM infer_activity'), 1, $name);
	sql($node, 'SELECT pg_cancel_backend(pid) FROM infer_activity');
	$run->finish;
	return;
}

my @psql = ('psql', '-XAt', '--set=FETCH_COUNT=1', $connection, '--command');
streams('psql with FETCH_COUNT', @psql, first_rows("'Count.'"));
streams('psql, with a subquery as an argument', @psql, first_rows("(SELECT 'Count.')"));
streams('single-row mode', $client, $connection, first_rows('$1'), 'Count.');
streams('single-row mode, with a subquery as an argument',
	$client, $connection, first_rows('(SELECT $1)'), 'Count.');
streams('single-row mode, with a volatile argument',
	$client, $connection, first_rows('$1, seed => (random() * 9)::int'), 'Count.');

done_testing();
