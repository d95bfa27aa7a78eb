# Jobs and their unfinished work travel by pg_dump, and rows by logical replication.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $old = infer_node('old', models => [], init => [ allows_streaming => 'logical' ]);
my $dump = $old->basedir . '/dump';

sql($old, "SELECT infer_add_model('small', '" . test_model('135m-q8_0.gguf') . "')");
sql($old, 'CREATE ROLE worker; CREATE ROLE gone; GRANT CREATE ON SCHEMA public TO gone');
create_table($old, 20);
sql(
	$old, q{
	GRANT SELECT, UPDATE, TRIGGER ON t TO worker;
	CREATE TABLE wide (id int PRIMARY KEY, twin int) PARTITION BY HASH (id);
	CREATE TABLE wide_all PARTITION OF wide FOR VALUES WITH (MODULUS 1, REMAINDER 0);
	INSERT INTO wide SELECT generate_series(1, 1200);
	CREATE TABLE dropped (id int PRIMARY KEY, twin int);
	CREATE TABLE kept (LIKE dropped INCLUDING ALL);
	GRANT ALL ON kept TO gone;
	SET ROLE worker;
	SELECT infer_create_job('j', 't', 'answer', $$} . QUICK . q{$$)});
wait_for_jobs($old);

# From here on no runner starts, so all that follows is unfinished.
$old->append_conf('postgresql.conf', 'max_worker_processes = 1');
$old->restart;
sql(
	$old, q{
	UPDATE t SET body = 'changed ' || id WHERE id <= 5;
	INSERT INTO t VALUES (21, 'new');
	SELECT infer_submit('Hi', max_tokens => 2);
	BEGIN ISOLATION LEVEL REPEATABLE READ;
	SELECT infer_create_job('backfill', 'wide', 'twin', 'id');
	COMMIT;
	SELECT infer_create_job('no table', 'dropped', 'twin', 'id');
	SET ROLE gone;
	SELECT infer_create_job('no owner', 'kept', 'twin', 'id'), infer_submit('Bye');
	RESET ROLE;
	INSERT INTO dropped VALUES (1);
	DROP TABLE dropped;
	DROP OWNED BY gone;
	DROP ROLE gone});
is(sql($old, "SELECT pending FROM infer_jobs WHERE name = 'j'"), 6, 'work is left');
$old->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'dumped');

my $new = PostgreSQL::Test::Cluster->new('new');
$new->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$new->append_conf('postgresql.conf', "shared_preload_libraries = 'infer'");
$new->start;
sql($new, 'CREATE ROLE first; CREATE ROLE worker');
for my $section (qw(pre-data data post-data))
{
	$new->command_ok([ 'pg_restore', '--exit-on-error', "--section=$section", '--dbname=postgres', $dump ],
		"restored $section");
	wait_until($new, "bool_and(state = 'stopped') FROM infer_jobs") if $section eq 'data';
}
is(sql($new, 'SELECT name, owner FROM infer_jobs ORDER BY name'),
	"backfill|" . sql($new, 'SELECT quote_ident(current_user)') . "\nj|worker",
	'with the jobs that have a table and an owner');
is(error_of($new, 'INSERT INTO kept VALUES (1)'), '', "another's triggers do no harm");

wait_until($new, "error LIKE '%.gguf%' FROM infer_jobs WHERE name = 'j'");
wait_until($new, "error LIKE '%.gguf%' FROM infer_requests");
is(sql($new, 'SELECT max(attempts) FROM infer_job_queue'), 0, "a missing model file uses up no row's tries");
sql($new, "SELECT infer_fetch_model('small'), infer_resume_job('j')");
wait_for_jobs($new);
is(wrong_rows($new, QUICK), 0, 'the queued rows are finished');
is(sql($new, "SELECT done FROM infer_jobs WHERE name = 'j'"), 26, 'and no others');
is(sql($new, 'SELECT count(*) FROM wide WHERE twin = id'), 1200, 'so is the backfill');
is(sql($new, "SELECT text = infer_generate('Hi', max_tokens => 2), error FROM infer_requests"),
	't|', 'and the request');
is(sql($new, "SELECT infer_submit('Hi', max_tokens => 1)"), 3, 'ids go on');

# Dumps that leave something out.
sql($new, 'CREATE DATABASE partial; CREATE DATABASE bare');
for my $case ([ partial => '--exclude-table=t' ], [ bare => '--schema-only' ])
{
	my ($database, $option) = @$case;

	$old->command_ok([ 'pg_dump', $option, "--file=$dump.sql", 'postgres' ], "dumped with $option");
	$new->command_ok([ 'psql', '-X', '--set=ON_ERROR_STOP=1', "--file=$dump.sql", $database ], 'and restored');
}
$new->poll_query_until('partial', 'SELECT count(twin) = 1200 FROM wide') or die 'timed out';
is(sql($new, "SELECT state, error FROM infer_jobs WHERE name = 'j'", 'partial'),
	"stopped|the job's table was not restored", 'a job without its table is stopped, and the others run');
like(error_of($new, "SELECT infer_refresh_job('j')", 'partial'), qr/was not restored/, 'it cannot be refreshed');
sql($new, "SELECT infer_drop_job('j')", 'partial');
is(sql($new, 'SELECT count(*) FROM infer_job_queue', 'partial'), 0, 'but dropped, with its queue');
is(sql($new, "SELECT infer_drop_stray_triggers('wide')", 'partial'), 0, "a job's triggers are not stray");
is(sql($new, "SELECT infer_drop_stray_triggers('wide')", 'bare'), 3, 'those of a schema alone are');
is(error_of($new, 'ALTER TABLE wide ALTER twin TYPE bigint', 'bare'), '', 'and are out of the way then');

# The triggers are there before the rows, as they may also be in a parallel restore.
sql($old, 'CREATE DATABASE edited');
sql($old, 'CREATE EXTENSION infer', 'edited');
sql(
	$old, q{
	CREATE TABLE t (id int PRIMARY KEY, body text, answer text) PARTITION BY LIST (id);
	CREATE TABLE fifth PARTITION OF t FOR VALUES IN (5);
	CREATE TABLE rest PARTITION OF t DEFAULT;
	INSERT INTO t SELECT n, n, 'by hand' FROM generate_series(1, 3) AS n}, 'edited');
create_job($old, 'body', database => 'edited');
sql($old, 'INSERT INTO t VALUES (4, 4)', 'edited');
$old->command_ok([ 'pg_dump', "--$_-only", "--file=$dump.$_", 'edited' ], "dumped the $_") for qw(schema data);
sql($new, 'CREATE DATABASE edited');
sql($new, "\\i $dump.schema", 'edited');
my $restorer = $new->background_psql('edited');
$restorer->query("\\i $dump.data\nSELECT");
$new->poll_query_until('edited', "SELECT error ~ 'still connected' FROM infer_jobs") or die 'timed out';
is(sql($new, 'SELECT count(answer) FROM t', 'edited'), 3, 'a job waits for the end of its restore');
sql($new, "UPDATE t SET id = 5, body = 'moved' WHERE id = 3", 'edited');
$restorer->quit;
wait_for_jobs($new, 'edited');
is(sql($new, "SELECT string_agg(answer, ', ' ORDER BY id) FROM t", 'edited'),
	'by hand, by hand, 4, moved', 'and then fills only what was queued, or has changed since');

# The subscriber's table has a column more, and the restored triggers.
sql(
	$old, q{
	DROP TABLE t;
	CREATE TABLE t (id int PRIMARY KEY, body text);
	INSERT INTO t VALUES (100, 'copied');
	CREATE PUBLICATION p FOR TABLE t});
sql($new, "CREATE SUBSCRIPTION s CONNECTION '" . $old->connstr . " dbname=postgres' PUBLICATION p");
$new->wait_for_subscription_sync($old, 's');
wait_until($new, 'answer IS NOT NULL FROM t WHERE id = 100');
sql($old, "INSERT INTO t VALUES (101, 'streamed'); UPDATE t SET body = 'updated' WHERE id = 100");
$old->wait_for_catchup('s');
wait_for_jobs($new);
is(sql($new, 'SELECT count(answer) FROM t WHERE id >= 100'), 2, 'replicated rows are filled');
is(wrong_rows($new, QUICK), 0, 'from their latest inputs');

sql($new, 'DROP SUBSCRIPTION s');
is(error_of($new, 'DROP EXTENSION infer'), '', 'restored triggers go with the extension');

done_testing();
