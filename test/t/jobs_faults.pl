# A job loses nothing to concurrent edits, or to the end of any of its processes.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $rows = 2000;
my $node = infer_node('main');

create_table($node, $rows);
sql(
	$node, q{
	CREATE TABLE writes (body text, answer text);
	CREATE FUNCTION note_write() RETURNS trigger LANGUAGE plpgsql
	AS $$ BEGIN INSERT INTO writes VALUES (NEW.body, NEW.answer); RETURN NULL; END $$;
	CREATE TRIGGER note_write AFTER UPDATE OF answer ON t FOR EACH ROW EXECUTE FUNCTION note_write()});

# Edits the rows that are in flight, and keeps them locked for a moment.
my $script = $node->basedir . '/edits.sql';
append_to_file(
	$script, qq{
	\\set body random(2001, 9999)
	\\set skip random(0, 63)
	BEGIN;
	UPDATE t SET body = :body WHERE id = (SELECT id FROM t WHERE answer IS NULL ORDER BY id OFFSET :skip LIMIT 1);
	SELECT pg_sleep(0.03);
	COMMIT;
	UPDATE t SET body = :body + 1 WHERE id = :skip;
});

sub start_editing
{
	return IPC::Run::start(
		[ qw(pgbench --no-vacuum --random-seed=1 --rate=10 --time=600 --file), $script, $node->connstr('postgres') ],
		'>&', \my $output);
}

# Lets the job get further, and checks that it still has work.
sub let_it_run
{
	my $done = sql($node, 'SELECT done FROM infer_jobs');

	wait_until($node, "done > $done + 64 AND EXISTS (TABLE infer_activity) FROM infer_jobs");
	return;
}

create_job($node, QUICK);
my $editor = start_editing();

# More kills in a row than a row has tries, and than a call is sent again.
let_it_run();
my $pid = 0;
for (1 .. 8)
{
	wait_until($node, "engine_pid <> $pid FROM infer_models");
	kill 'KILL', $pid = engine_pid($node) or die "could not kill the engine: $!";
}
for my $process ('infer worker', 'infer job runner', 'infer job launcher')
{
	let_it_run();
	cmp_ok(
		sql($node, "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE backend_type = '$process'"),
		'>=', 1, "terminated the $process");
}
let_it_run();
$node->stop('immediate');
$editor->finish;
$node->start;
$editor = start_editing();
let_it_run();
$editor->kill_kill;
wait_for_jobs($node);

is(sql($node, 'SELECT failed, state FROM infer_jobs'), '0|idle', 'no row has failed');
cmp_ok(sql($node, 'SELECT count(*) FROM t WHERE body <> id::text'), '>', 5, 'rows were edited');
cmp_ok(sql($node, 'SELECT count(DISTINCT answer) FROM t'), '>', $rows / 2, 'answers tell inputs apart');
is(wrong_rows($node, QUICK), 0, 'every row equals its expression');
is( sql(
		$node, 'SELECT count(*) FROM (TABLE writes EXCEPT SELECT body, answer FROM t OFFSET 0) AS earlier'
		  . ' WHERE answer <> ' . QUICK),
	0,
	'and so did every earlier write, for the input that the row then had');
is(sql($node, 'SELECT done - (SELECT count(*) FROM writes) FROM infer_jobs'), 0, 'done counts the writes');
is(join("\n", grep { /ERROR|WARNING/ && !/cut short/ } split /\n/, slurp_file($node->logfile)),
	'', 'the log has no complaint');

done_testing();
