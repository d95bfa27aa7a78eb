# A runner has its owner's settings and nobody else's, and a slow row keeps no session waiting.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use Test::More;

my $node = infer_node('main', models => [], conf => "timezone = 'Europe/Oslo'\nlock_timeout = '30s'");
my $superuser = sql($node, 'SELECT current_user');

# Settings, from each place that a login takes them.
sql(
	$node, qq{
	CREATE ROLE app LOGIN;
	CREATE ROLE locked_out NOLOGIN;
	CREATE ROLE plain NOLOGIN;
	ALTER ROLE ALL SET app.everyone = 'all';
	ALTER ROLE ALL SET app.place = 'all';
	ALTER DATABASE postgres SET app.place = 'database';
	ALTER DATABASE postgres SET work_mem = '5MB';
	ALTER ROLE "$superuser" SET app.tenant = 'root';
	ALTER ROLE "$superuser" SET timezone = 'Asia/Tokyo';
	ALTER ROLE "$superuser" SET app.place = 'root';
	ALTER ROLE "$superuser" IN DATABASE postgres SET session_replication_role = replica;
	ALTER ROLE "$superuser" IN DATABASE postgres SET infer.max_in_flight = 1;
	CREATE TABLE secrets (tenant text);
	INSERT INTO secrets VALUES ('root'), ('mine');
	ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
	CREATE POLICY own ON secrets USING (tenant = current_setting('app.tenant', true));
	GRANT SELECT ON secrets TO PUBLIC});
sql(
	$node, qq{
	ALTER ROLE $_ SET app.tenant = 'outranked';
	ALTER ROLE $_ SET work_mem = '6MB';
	ALTER ROLE $_ SET default_transaction_read_only = on;
	ALTER ROLE $_ IN DATABASE postgres SET app.tenant = 'mine'}) for qw(app locked_out);

my $report = q{concat_ws(' ', (SELECT coalesce(string_agg(tenant, ','), 'none') FROM secrets), }
  . join(', ',
	map { "current_setting('$_')" }
	  qw(app.everyone app.place work_mem timezone session_replication_role infer.max_in_flight client_encoding))
  . ')';

sub report_of_job
{
	my ($role) = @_;

	sql(
		$node, qq{
		CREATE TABLE $role (id int PRIMARY KEY, report text);
		INSERT INTO $role VALUES (1);
		ALTER TABLE $role OWNER TO $role;
		SET ROLE $role;
		SELECT infer_create_job('$role', '$role', 'report', \$\$$report\$\$);
		CALL infer_run_job('$role')});
	return sql($node, "SELECT report FROM $role");
}

my $at_login = $node->safe_psql('postgres', "SELECT $report", extra_params => ['--username=app']);
is($at_login, 'mine all database 6MB Europe/Oslo origin 64 UTF8', 'what a login gets');
is(report_of_job('app'), $at_login, 'is what its job gets');
is(report_of_job('locked_out'), $at_login, 'even without LOGIN');
is(report_of_job('plain'), 'none all database 5MB Europe/Oslo origin 64 UTF8', "none is the superuser's");
sql(
	$node, q{
	ALTER TABLE secrets ADD PRIMARY KEY (tenant), ADD seen boolean;
	GRANT UPDATE, TRIGGER ON secrets TO app;
	SET ROLE app;
	SELECT infer_create_job('seen', 'secrets', 'seen', 'true');
	CALL infer_run_job('seen')});
is(sql($node, 'SELECT tenant FROM secrets WHERE seen'), 'mine', "nor does the creating session's choose the rows");
sql($node, qq{ALTER ROLE "$superuser" IN DATABASE postgres RESET ALL; DROP TABLE app, locked_out, plain, secrets});

# The queue is no cause of conflict between writers.
create_table($node, 10000);
sql($node, "UPDATE t SET answer = body; ANALYZE t");
create_job($node, 'body', mode => 'manual');
my @writers = map { $node->background_psql('postgres', on_error_stop => 0) } 0, 1;
for my $n (0, 1)
{
	my $id = 1000 + 8000 * $n;

	$writers[$n]->query_safe("BEGIN ISOLATION LEVEL SERIALIZABLE; DELETE FROM t WHERE id = $id");
}
$writers[$_]->query_safe("UPDATE t SET body = 'new' WHERE id = 1001 + 8000 * $_") for 0, 1;
is(join('', map { $_->query('COMMIT; SELECT 1') . $_->{stderr} } @writers), '11', 'SERIALIZABLE writers of other rows both commit');
$_->quit for @writers;
sql($node, "SELECT infer_drop_job('j'); DROP TABLE t");

# Row 2 sleeps for longer than the lock_timeout of any session here, and makes a value of a cancel.
sql(
	$node, q{
	CREATE FUNCTION nap(seconds int) RETURNS text LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_sleep(seconds);
		RETURN 'rested';
	EXCEPTION WHEN query_canceled THEN
		RETURN 'swallowed';
	END $$});
change_setting($node, 'infer.job_timeout', '1h');

sub start_slow_job
{
	sql($node, 'CREATE TABLE t (id int PRIMARY KEY, seconds int, answer text); INSERT INTO t VALUES (1, 0), (2, 1000)');
	create_job($node, 'nap(seconds)');
	wait_for_slow_row();
	return;
}

sub wait_for_slow_row
{
	wait_until($node, 'EXISTS (SELECT FROM ' . RUNNERS . " AND wait_event = 'PgSleep' AND xact_start < now() - interval '0.5 s')");
	return;
}

start_slow_job();
is(sql($node, 'SELECT answer FROM t WHERE id = 1 FOR UPDATE NOWAIT'), 'rested', 'a finished row is committed');
is(error_of($node, "SELECT infer_pause_job('j')"), '', 'a pause interrupts a slow row');
is(sql($node, 'SELECT attempts, answer FROM infer_job_queue, t WHERE id = 2'), '0|', 'which loses no try, and gets no value');
sql($node, "UPDATE t SET seconds = 1; SELECT infer_resume_job('j'); CALL infer_run_job('j')");
is(wrong_rows($node, "'rested'"), 0, 'slow rows that are in nobody\'s way finish');
sql($node, 'UPDATE t SET seconds = 1000');
wait_for_slow_row();
is(error_of($node, 'DROP TABLE t'), '', 'DROP TABLE interrupts one');
start_slow_job();
is(error_of($node, 'DROP EXTENSION infer'), '', 'and so does DROP EXTENSION');

done_testing();
