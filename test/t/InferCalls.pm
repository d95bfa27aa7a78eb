# Helpers for TAP tests that watch calls while they run.
package InferCalls;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';

our @EXPORT = qw(CAPITAL ENDLESS sql error_of wait_until start_query start_endless finish_query
  engine_pid is_running change_setting);

# The test model answers this with "Paris", and stops.
use constant CAPITAL => q{'What is the capital of France? Answer in one sentence.'};

# Arguments for a call that outlasts any test.
use constant ENDLESS => q{'Count.', max_tokens => 8000, options => '{"ignore_eos": true}'};

sub sql
{
	my ($node, $query, $database) = @_;

	return $node->safe_psql($database // 'postgres', "SET client_min_messages = error; $query");
}

# What a query writes to psql's standard error.
sub error_of
{
	my ($node, $query, $database) = @_;
	my (undef, undef, $stderr) = $node->psql($database // 'postgres', $query);

	return $stderr;
}

sub wait_until
{
	my ($node, $condition) = @_;

	$node->poll_query_until('postgres', "SELECT $condition") or die "timed out: $condition";
	return;
}

# Sends a query to a new connection, or to the one given, and does not wait for its result.
sub start_query
{
	my ($node, $query, $session) = @_;

	$session //= $node->background_psql('postgres', on_error_stop => 0);
	$session->query_until(qr/started\n/, "\\echo started\n$query;\n");
	return $session;
}

# Returns once the engine is generating for it.
sub start_endless
{
	my ($node, $query) = @_;
	my $session = start_query($node, $query // 'SELECT infer_generate(' . ENDLESS . ')');

	wait_until($node, "EXISTS (SELECT FROM infer_activity WHERE state = 'decode')");
	return $session;
}

# Waits for a started query.  Returns its output, followed by any errors.
sub finish_query
{
	my ($session) = @_;
	my $output = $session->query('');
	my $errors = $session->{stderr};

	$session->{stderr} = '';
	return $output . $errors;
}

sub engine_pid
{
	my ($node, $model) = @_;

	$model //= 'small';
	return sql($node, "SELECT engine_pid FROM infer_models WHERE name = '$model'");
}

sub is_running
{
	my ($pid) = @_;

	return -e "/proc/$pid";
}

sub change_setting
{
	my ($node, $name, $value) = @_;

	sql($node, "ALTER SYSTEM SET $name = '$value'; SELECT pg_reload_conf()");
	wait_until($node, "current_setting('$name') = '$value'");
	return;
}

1;
