# Runs a query with read-ahead off and on, and reports what the engine did for it.
package ReadAheadTest;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use InferTest;
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use TinyModel;

our @EXPORT = qw(read_ahead_node observe off_and_on);

my $VARIABLES = <<'END';
\set hash 'SET enable_nestloop = off; SET enable_mergejoin = off;'
\set merge 'SET enable_nestloop = off; SET enable_hashjoin = off;'
\set loop 'SET enable_hashjoin = off; SET enable_mergejoin = off;'
\set parallel 'SET max_parallel_workers_per_gather = 1; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;'
END

# read_ahead_node(NAME, rows => N, tiny => BOOLEAN) starts a node with read_ahead/tables.sql in it.
#
# The tiny model goes through the whole engine in microseconds; seed and config go to its
# chatting().  auto_explain, which has hooks of its own, shows the plans of cursors and functions too.
sub read_ahead_node
{
	my ($name, %options) = @_;
	my $node = infer_node(
		$name,
		$options{tiny} ? (models => []) : (),
		conf => <<~"CONF");
			shared_preload_libraries = 'auto_explain, infer'
			auto_explain.log_analyze = on
			auto_explain.log_timing = off
			auto_explain.log_verbose = on
			auto_explain.log_nested_statements = on
			auto_explain.log_level = info
			infer.max_tokens = @{[ $options{tiny} ? 6 : 1 ]}
			infer.prefix_cache = off
			infer.threads = 1
			max_parallel_workers_per_gather = 0
			jit = off
			autovacuum = off
			CONF

	TinyModel->chatting($options{seed}, %{ $options{config} // {} })->add_to($node, 'tiny')
	  if $options{tiny};
	$node->safe_psql('postgres',
		"\\set rows $options{rows}\n" . slurp_file('test/t/read_ahead/tables.sql'));
	return $node;
}

# Runs statements in a transaction that is rolled back.  Returns
#
#   rows       their output
#   messages   their errors and warnings, but for those of answers cut short
#   jobs       the requests that ran the model
#   steps      the batches that served them
#   width      the most jobs that one ReadAhead node had in flight
#   left_over  the jobs that were still wanted afterwards
#
# A last call, which is not counted, makes sure that the engine has seen those before it.
sub observe
{
	my ($node, $statements) = @_;
	my (undef, $output, $errors) = $node->psql('postgres', <<~"SQL", on_error_stop => 0);
		$VARIABLES
		SELECT requests, steps FROM infer_stats \\gset
		BEGIN; SET auto_explain.log_min_duration = 0;
		$statements
		\\if :ERROR
		\\else
		CLOSE ALL;
		\\endif
		ROLLBACK; RESET ALL; SET client_min_messages = error;
		SELECT count(*) AS left_over FROM infer_activity \\gset
		SELECT infer_logprobs('a b') AS last LIMIT 1 \\gset
		SELECT requests - :requests - 1, steps - :steps - 1, :left_over FROM infer_stats;
		SQL
	my %seen = (
		messages => join("\n",
			grep { !/cut short|reached max_tokens/ } $errors =~ /((?:ERROR|WARNING|DETAIL):.*)/g),
		width    => max(1, $errors =~ /Peak In Flight: (\d+)/g));

	@seen{qw(rows jobs steps left_over)} = $output =~ /\A(.*?)^(\d+)\|(\d+)\|(\d+)\z/ms
	  or die "the connection was lost in: $statements\n$errors";
	return \%seen;
}

sub off_and_on
{
	my ($node, $statements) = @_;

	return map { observe($node, "SET infer.read_ahead = $_;\n$statements") } qw(off on);
}

1;
