# Schedules, with pg_cron.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use Test::More;

my $node = infer_node('main');

plan skip_all => 'this server has no pg_cron'
  unless sql($node, "SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_cron'");

$node->append_conf('postgresql.conf', "shared_preload_libraries = 'infer, pg_cron'");
$node->restart;
sql($node, 'CREATE EXTENSION pg_cron');
create_table($node, 5);
create_job($node, QUICK, mode => 'manual');

# Its shortest period is a minute, so the command runs at the server's start.
sub run_from_cron
{
	my ($command) = @_;

	sql(
		$node, qq{
		BEGIN;
		TRUNCATE cron.job_run_details;
		SELECT cron.schedule('nightly', '\@reboot', \$command\$$command\$command\$);
		UPDATE cron.job SET nodename = '${\ $node->host }', nodeport = ${\ $node->port };
		COMMIT});
	$node->restart;
	wait_until($node, "status IN ('succeeded', 'failed') FROM cron.job_run_details");
	return sql($node, 'SELECT status, return_message FROM cron.job_run_details');
}

for my $workers (qw(off on))
{
	my $how = "with cron.use_background_workers $workers";

	$node->append_conf('postgresql.conf', "cron.use_background_workers = $workers");
	sql($node, "UPDATE t SET body = body || '$workers'");
	is(sql($node, 'SELECT pending FROM infer_jobs'), 5, "$how: rows wait");
	like(run_from_cron("CALL infer_run_job('j')"), qr/^succeeded/, "$how: a CALL");
	is(wrong_rows($node, QUICK), 0, "$how: has filled them when it returns");

	sql($node, "UPDATE t SET answer = 'edited'");
	like(run_from_cron(q{DO $$ BEGIN PERFORM infer_refresh_job('j'); CALL infer_run_job('j'); END $$}),
		qr/^succeeded/, "$how: a refresh and a CALL");
	is(wrong_rows($node, QUICK), 0, "$how: have filled them again");
}
$node->append_conf('postgresql.conf', 'cron.use_background_workers = off');
like(run_from_cron("SELECT infer_refresh_job('j'); CALL infer_run_job('j')"),
	qr/^failed.*DO block/s, 'two statements are refused, with the remedy');

done_testing();
