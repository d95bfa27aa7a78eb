# Helpers for TAP tests of jobs.
package InferJobs;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use InferCalls;

our @EXPORT = qw(QUICK RUNNERS create_table create_job wait_for_jobs wrong_rows);

# A cheap call of the model.  It is sampled, so that different inputs seldom get the same answer.
use constant QUICK =>
  q{infer_generate(body, max_tokens => 1, temperature => 2, options => '{"raw": true}')};

use constant RUNNERS => q{pg_stat_activity WHERE backend_type = 'infer job runner'};

# Makes the table "t", with a different body in each row.
sub create_table
{
	my ($node, $rows, $database) = @_;

	sql(
		$node, qq{
		CREATE TABLE t (id int PRIMARY KEY, body text, other int, answer text);
		INSERT INTO t SELECT n, n FROM generate_series(1, $rows) AS n}, $database);
	return;
}

# Makes the job "j", which fills t.answer.
sub create_job
{
	my ($node, $expression, %options) = @_;
	my $mode = $options{mode} // 'continuous';

	sql($node, "SELECT infer_create_job('j', 't', 'answer', \$\$$expression\$\$, mode => '$mode')",
		$options{database});
	return;
}

# Waits until no job and no request has work left.
sub wait_for_jobs
{
	my ($node, $database) = @_;

	$node->poll_query_until(
		$database // 'postgres', q{
		SELECT NOT EXISTS (SELECT FROM infer_jobs WHERE pending > 0)
		   AND NOT EXISTS (SELECT FROM infer_requests WHERE state = 'pending')})
	  or die 'timed out: ' . sql($node, 'TABLE infer_jobs', $database);
	return;
}

# Counts the rows of "t" that differ from the expression, evaluated afresh by a plain query.
sub wrong_rows
{
	my ($node, $expression, $database) = @_;

	return sql($node, "SELECT count(*) FROM t WHERE answer IS DISTINCT FROM $expression", $database);
}

1;
