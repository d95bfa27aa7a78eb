# More than one server: shards behind postgres_fdw, and a standby that takes over.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use PostgreSQL::Test::Cluster;
use Test::More;

my @shards = map { infer_node("shard$_", init => [ allows_streaming => 1 ], conf => 'infer.threads = 1') } 0, 1;

# The coordinator needs neither the library nor a model.
my $coordinator = PostgreSQL::Test::Cluster->new('coordinator');
$coordinator->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$coordinator->start;
sql(
	$coordinator, q{
	CREATE EXTENSION postgres_fdw;
	CREATE TABLE t (id int, body text, other int, answer text) PARTITION BY HASH (id);
	CREATE TABLE replies (id int, quick text, endless text) PARTITION BY HASH (id)});

for my $n (0, 1)
{
	my $shard = $shards[$n];

	create_table($shard, 0);
	create_job($shard, QUICK);
	sql($shard,
		'CREATE VIEW replies AS SELECT id, ' . QUICK . ' AS quick, infer_generate(body || ' . ENDLESS . ') AS endless FROM t');
	sql(
		$coordinator, qq{
		CREATE SERVER shard$n FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
			host '${\ $shard->host }', port '${\ $shard->port }', dbname 'postgres', async_capable 'true');
		CREATE USER MAPPING FOR CURRENT_USER SERVER shard$n});
	sql(
		$coordinator, qq{
		CREATE FOREIGN TABLE ${_}_$n PARTITION OF $_ FOR VALUES WITH (MODULUS 2, REMAINDER $n)
			SERVER shard$n OPTIONS (table_name '$_')}) for qw(t replies);
}

sql($coordinator, 'INSERT INTO t SELECT n, n FROM generate_series(1, 24) AS n');
wait_for_jobs($_) for @shards;
for my $shard (@shards)
{
	is(sql($shard, 'SELECT requests = (SELECT count(*) FROM t) AND requests > 0 FROM infer_stats'),
		't', $shard->name . "'s engine has run its own rows");
}
sql($coordinator, "UPDATE t SET body = 'changed' WHERE id <= 4");
wait_for_jobs($_) for @shards;
is(wrong_rows($_, QUICK), 0, $_->name . ' follows updates') for @shards;
is(sql($coordinator, 'SELECT count(*) FROM t JOIN replies USING (id) WHERE answer = quick'),
	24, 'a query through the views gives the same answers');
is(sql($coordinator, 'SELECT count(DISTINCT answer) FROM t WHERE id <= 4'), 1, 'as does either shard');

my $query = start_query($coordinator, 'SELECT endless FROM replies');
wait_until($_, 'count(*) = (SELECT count(DISTINCT body) FROM t) FROM infer_activity') for @shards;
pass('one query has all rows of both shards in flight at once');
sql($coordinator, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query LIKE 'SELECT endless%'");
wait_until($_, 'NOT EXISTS (TABLE infer_activity)') for @shards;
like(finish_query($query), qr/canceling statement/, 'and its cancel reaches them');
$query->quit;
$_->stop for $coordinator, $shards[1];

# The primary is left with work that it cannot start: its standing workers take every place.
my $primary = $shards[0];
my $standby = PostgreSQL::Test::Cluster->new('standby');
$primary->backup('base');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->append_conf('postgresql.conf', "infer.model_directory = '" . model_directory($standby) . "'");
$primary->append_conf('postgresql.conf', 'max_worker_processes = 3');
$primary->restart;
$standby->start;
sql($primary, "UPDATE t SET body = 'later ' || id; SELECT infer_submit('Hi', max_tokens => 1)");
$primary->wait_for_catchup($standby);

like(error_of($standby, 'SELECT ' . QUICK . ' FROM t'), qr/could not open/, 'a standby lacks the file');
mkdir model_directory($standby);
symlink test_model('135m-q8_0.gguf'), model_directory($standby) . '/135m-q8_0.gguf' or die $!;
$query = 'SELECT ' . QUICK . ' FROM t ORDER BY id';
is(sql($standby, $query), sql($primary, $query), 'and with it answers as the primary does');
is(sql($standby, 'SELECT pending = (SELECT count(*) FROM t) FROM infer_jobs'), 't', 'it shows progress');
like(error_of($standby, $_), qr/read-only/, "but refuses $_")
  for "CALL infer_run_job('j')", "SELECT infer_submit('Hi')";

$primary->stop('immediate');
$standby->promote;
wait_for_jobs($standby);
is(wrong_rows($standby, QUICK), 0, 'once promoted it finishes the job');
is(sql($standby, 'SELECT state FROM infer_requests'), 'done', 'and the request');

done_testing();
