# VACUUM FULL moves the rows of our tables, and must not do so under whoever is about to write one.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = infer_node('main', models => [], conf => "autovacuum = off\ninfer.job_timeout = 1h");

subtest 'a slow row' => sub {
	create_table($node, 5);
	sql(
		$node, q{
		CREATE TABLE gate (closed boolean);
		CREATE FUNCTION held_up(body text) RETURNS text LANGUAGE plpgsql AS $$
		BEGIN
			WHILE EXISTS (TABLE gate) LOOP
				PERFORM pg_sleep(0.02);
			END LOOP;
			RETURN body;
		END $$});
	create_job($node, 'held_up(body)');
	wait_for_jobs($node);
	for my $table ('infer_job_queue', 'infer_job_catalog')
	{
		sql($node, "INSERT INTO gate VALUES (true); UPDATE t SET body = '$table' WHERE id = 1");
		wait_until($node, 'EXISTS (SELECT FROM ' . RUNNERS . " AND wait_event = 'PgSleep')");
		sql($node, 'INSERT INTO t SELECT n, n FROM (SELECT max(id) + generate_series(1, 20) AS n FROM t) AS new');
		is(error_of($node, "VACUUM FULL $table"), '', "it makes way for a rewrite of $table");
		sql($node, 'DELETE FROM gate');
		wait_for_jobs($node);
		is(wrong_rows($node, 'body'), 0, 'and no row is lost');
	}
};

subtest 'the catalog, under a drop that waits' => sub {
	sql($node, "CREATE TABLE u (id int PRIMARY KEY, a int, b int, c int, d int)");
	sql($node, "SELECT infer_create_job('$_', 'u', '$_', 'id')") for qw(a b c d);
	sql($node, "SELECT infer_pause_job('$_')") for qw(a b c d);
	my $reader = $node->background_psql('postgres');
	$reader->query_safe('BEGIN; TABLE u');
	my $dropper = start_query($node, "SELECT infer_drop_job('a')");
	wait_until($node, "EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = 'u'::regclass)");
	like(error_of($node, 'VACUUM (FULL, SKIP_LOCKED) infer_job_catalog'), qr/lock not available/, 'is not rewritten');
	$reader->quit;
	finish_query($dropper);
	$dropper->quit;
	is(sql($node, "SELECT string_agg(name, '' ORDER BY name) FROM infer_jobs"), 'bcdj', 'and the right job goes');
};

unlike(slurp_file($node->logfile), qr/ERROR|after an error/, 'nothing failed unseen');

done_testing();
