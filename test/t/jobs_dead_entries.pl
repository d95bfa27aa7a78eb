# A scan of a queue that meets dead entries keeps its notes on them until it ends.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Test::More;

# glibc then overwrites what is freed, so a backend that uses it again fails at once.
local $ENV{MALLOC_PERTURB_} = 165;
my $node = infer_node('main', models => [], conf => 'autovacuum = off');

sql(
	$node, q{
	CREATE TABLE t (id int PRIMARY KEY, twice int);
	SELECT infer_create_job('j', 't', 'twice', '2 * id', mode => 'manual');
	SELECT infer_pause_job('j')});

# In one transaction, so that no other scan finds the dead entry first.
is( sql(
		$node, q{
	BEGIN;
	SAVEPOINT before_insert;
	INSERT INTO t VALUES (1);
	ROLLBACK TO before_insert;
	INSERT INTO t VALUES (2), (3);
	DO $$ BEGIN PERFORM infer_drop_job('j'); END $$;
	COMMIT;
	SELECT count(*) FROM infer_job_queue}),
	0, 'a queue with a dead entry is cleared');

done_testing();
