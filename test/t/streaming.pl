# The first row of infer_stream or infer_extract_all reaches the client while the rest is being
# generated.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;
use TinyModel;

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
	sql($node, 'SELECT pg_terminate_backend(pid) FROM infer_activity');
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

# Of equal logits the lowest token wins, and a comma comes before a bracket: the items never end.
TinyModel->chatting(undef, max_position_embeddings => 200_000)->add_to($node, 'tiny');

my $endless = q{'{"const": 1}', model => 'tiny', max_tokens => 190000};
streams('items in FROM', @psql, "SELECT n FROM infer_extract_all('x', $endless) AS n");
streams('items in the select list, in single-row mode',
	$client, $connection, "SELECT infer_extract_all(\$1, $endless)", 'x');
sql($node, "CREATE TABLE texts AS VALUES ('x'), (NULL)");

my $lateral = "SELECT n FROM texts, infer_extract_all(column1, $endless) AS n";
streams('items of the rows of a table', @psql, $lateral);
streams('items of the rows of a table, in single-row mode',
	$client, $connection, "$lateral WHERE column1 = \$1", 'x');

done_testing();
