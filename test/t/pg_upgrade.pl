# pg_upgrade carries models, jobs, queues and requests.  Both clusters are of this server's version.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $old = infer_node('old', conf => 'infer.max_job_runners = 0');
create_table($old, 3);
create_job($old, QUICK);
sql($old, 'SELECT infer_submit(' . CAPITAL . ')');
$old->stop;

my $new = infer_node('new', models => [], conf => "infer.model_directory = '" . model_directory($old) . "'");
sql($new, 'DROP EXTENSION infer');
$new->stop;

my $programs = $new->config_data('--bindir');
command_ok(
	[
		'pg_upgrade', '--no-sync', '--old-bindir', $programs, '--new-bindir', $programs,
		'--old-datadir', $old->data_dir, '--new-datadir', $new->data_dir,
		'--old-port', $old->port, '--new-port', $new->port, '--socketdir', $new->host ],
	'pg_upgrade');

$new->start;
sql($new, "INSERT INTO t VALUES (4, 'new')");
wait_for_jobs($new);
is(wrong_rows($new, QUICK), 0, 'the job fills queued rows and new ones');
like(sql($new, 'SELECT text FROM infer_requests'), qr/Paris/, 'the request is answered');
is(sql($new, "SELECT infer_submit('a')"), 2, 'ids go on');
like(error_of($new, "CREATE ROLE plain; SET ROLE plain; SELECT infer_drop_model('small')"),
	qr/permission denied/, 'privileges are kept');
is(sql($new, "DROP EXTENSION infer; SELECT count(*) FROM pg_trigger WHERE tgrelid = 't'::regclass"),
	0, 'and the triggers still go with the extension');

done_testing();
