# Whatever one role does with its jobs and requests, the server stays up and others get their turn.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;
use TinyModel;

use constant MB => 1 << 20;

my $node = infer_node('main', models => [], conf => "infer.max_job_runners = 1\nlog_statement = none");
TinyModel->chatting->add_to($node, 'tiny');
sql($node, 'CREATE ROLE alice; CREATE ROLE bob; GRANT CREATE ON SCHEMA public TO PUBLIC');

sub as_bob { return sql($node, "SET ROLE bob; $_[0]"); }

sub peak_bytes
{
	return (slurp_file("/proc/$_[0]/status") =~ /^VmHWM:\s+(\d+)/m)[0] * 1024;
}

sub alice_gets_a_turn
{
	my $id = sql($node, "SET ROLE alice; SELECT infer_submit('a', max_tokens => 1)");

	wait_until($node, "state = 'done' FROM infer_requests WHERE id = $id");
	return;
}

subtest 'a job that drops its own trigger' => sub {
	as_bob(
		q{
		CREATE TABLE t (id int PRIMARY KEY, answer text);
		CREATE FUNCTION sabotage(id int) RETURNS text LANGUAGE plpgsql AS $$
		BEGIN
			IF id = 1 THEN
				EXECUTE format('DROP TRIGGER %I ON t', (SELECT tgname FROM pg_trigger WHERE tgname ~ '^infer.*update'));
			END IF;
			RETURN 1 / (2 - id);
		END $$;
		SELECT infer_create_job('j', 't', 'answer', 'sabotage(id)');
		SELECT replace(pg_get_triggerdef(oid), tgname, 'decoy') FROM pg_trigger WHERE tgname ~ '^infer.*insert' \gexec
		ALTER TABLE t ENABLE ALWAYS TRIGGER decoy;
		INSERT INTO t VALUES (0), (1), (2)});
	wait_until($node, 'error IS NOT NULL FROM infer_jobs');
	like(sql($node, 'SELECT error FROM infer_jobs'), qr/lacks one of the job's triggers/, 'is stopped');
	as_bob('DROP TABLE t');
};

subtest 'a key that may be null' => sub {
	as_bob(
		q{
		CREATE TABLE t (id int NOT NULL UNIQUE, answer text);
		SELECT infer_create_job('j', 't', 'answer', 'id');
		ALTER TABLE t ALTER id DROP NOT NULL;
		INSERT INTO t VALUES (1), (NULL);
		SELECT infer_refresh_job('j')});
	wait_until($node, 'error IS NOT NULL FROM infer_jobs');
	like(sql($node, 'SELECT pending, error FROM infer_jobs'), qr/^1\|.*no longer has the key/, 'stops its job');
	as_bob("SELECT infer_drop_job('j')");
	like(
		error_of($node, "ALTER TABLE t ADD NOT NULL id NOT VALID; SELECT infer_create_job('j', 't', 'answer', 'id')"),
		qr/has no key/, 'even if new rows are checked')
	  if sql($node, 'SHOW server_version_num') >= 180000;
	as_bob('DROP TABLE t');
};

subtest "a trigger whose function is gone, with a job's number" => sub {
	as_bob(
		q{
		CREATE TABLE t (id int PRIMARY KEY, answer text);
		SELECT infer_create_job('j', 't', 'answer', 'id');
		CREATE FUNCTION fleeting() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'});
	my $job = sql($node, "SELECT id FROM infer_job_catalog WHERE relation::oid = 't'::regclass");

	# Some releases of PostgreSQL let two sessions bring this about.
	sql($node, "CREATE TRIGGER a AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION fleeting($job);
		DELETE FROM pg_depend WHERE refobjid = 'fleeting'::regproc; DROP FUNCTION fleeting");
	like(error_of($node, 'INSERT INTO t VALUES (1)'), qr/cache lookup failed/, 'fails a write as it would without the job');
	is(error_of($node, "SELECT infer_refresh_job('j'), infer_drop_job('j'); DROP TABLE t"), '', 'and the job can be managed');
};

subtest 'a job that pauses itself' => sub {
	as_bob(
		q{
		CREATE TABLE t (id int PRIMARY KEY, answer text);
		SELECT infer_create_job('j', 't', 'answer', $$infer_pause_job('j')::text$$);
		INSERT INTO t VALUES (1)});
	wait_until($node, 'attempts > 0 FROM infer_job_queue');
	like(sql($node, 'SELECT message FROM infer_job_queue'), qr/cannot be changed by its own SQL/, 'fails its row');
	as_bob("SELECT infer_drop_job('j'); DROP TABLE t");
};

subtest "a key that changes type under a runner's plan" => sub {
	as_bob(
		q{
		CREATE TABLE t (id numeric PRIMARY KEY, answer text);
		SELECT infer_create_job('j', 't', 'answer', 'id');
		INSERT INTO t VALUES (1);
		CALL infer_run_job('j');
		DO $$
		DECLARE
			old record;
			again text := '';
		BEGIN
			FOR old IN SELECT oid, tgname FROM pg_trigger WHERE tgrelid = 't'::regclass LOOP
				again := format('%s %s; ALTER TABLE t ENABLE ALWAYS TRIGGER %I;', again, pg_get_triggerdef(old.oid), old.tgname);
				EXECUTE format('DROP TRIGGER %I ON t', old.tgname);
			END LOOP;
			ALTER TABLE t ALTER id TYPE bigint;
			EXECUTE again;
			INSERT INTO t VALUES (2);
		END $$});
	wait_for_jobs($node);
	is(wrong_rows($node, 'id::text'), 0, 'is followed');
	as_bob('DROP TABLE t');
};

subtest "a DBA's indexes" => sub {
	sql(
		$node, q{
		CREATE INDEX by_reason ON infer_request_log (((result).finish_reason));
		CREATE INDEX unfinished ON infer_request_log (submitted) WHERE pending;
		CREATE INDEX summary ON infer_request_log USING brin (finished)});
	alice_gets_a_turn();
	is(sql($node, "SET enable_seqscan = off; SELECT count(*) FROM infer_request_log WHERE $_->[0]"), $_->[1], "find $_->[0]")
	  for [ "(result).finish_reason = 'length'", 1 ], [ 'pending AND submitted < now()', 0 ], [ 'finished < now()', 1 ];
};

subtest 'slow rows' => sub {
	as_bob(
		q{
		CREATE TABLE t (id int PRIMARY KEY, answer text);
		INSERT INTO t SELECT generate_series(1, 64);
		SELECT infer_create_job('j', 't', 'answer', 'pg_sleep(1)::text')});
	wait_until($node, 'EXISTS (SELECT FROM ' . RUNNERS . " AND wait_event = 'PgSleep')");
	is(sql($node, 'SELECT usename FROM ' . RUNNERS . " AND wait_event = 'PgSleep'"), 'bob', 'show whose they are');
	alice_gets_a_turn();
	cmp_ok(sql($node, 'SELECT count(answer) FROM t'), '<', 32, 'are left for the next turn');

	change_setting($node, 'infer.max_job_runners', 0);
	wait_until($node, 'NOT EXISTS (SELECT FROM ' . RUNNERS . ')');
	my $done = sql($node, 'SELECT done FROM infer_jobs');
	is(sql($node, "SELECT infer_retry_job('j'), pg_sleep(1.5); SELECT done FROM infer_jobs"), "|\n$done", 'can be halted');
	change_setting($node, 'infer.max_job_runners', 1);
	wait_until($node, "done > $done FROM infer_jobs");
	as_bob('DROP TABLE t');
};

subtest 'code that ignores every cancel' => sub {
	change_setting($node, 'infer.job_timeout', '200ms');
	as_bob(
		q{
		CREATE TABLE t (id int PRIMARY KEY, answer text);
		INSERT INTO t VALUES (1);
		CREATE FUNCTION linger() RETURNS text LANGUAGE plpgsql AS $$
		BEGIN
			LOOP
				BEGIN PERFORM pg_sleep(1000); EXCEPTION WHEN query_canceled THEN END;
			END LOOP;
		END $$;
		SELECT infer_create_job('j', 't', 'answer', 'linger()')});
	wait_until($node, 'EXISTS (SELECT FROM ' . RUNNERS . " AND wait_event = 'PgSleep')");
	alice_gets_a_turn();
	like(slurp_file($node->logfile), qr/job "j" has ended its runner by ignoring a cancel/, 'loses its runner');
	as_bob("SELECT infer_drop_job('j'); DROP TABLE t");
	change_setting($node, 'infer.job_timeout', '1min');
};

subtest 'large requests' => sub {
	sql($node, "SELECT infer_load_model('tiny')");
	my $engine = engine_pid($node, 'tiny');

	kill 'STOP', $engine;
	as_bob("SELECT count(infer_submit(n || repeat('x', 10000000), max_tokens => 1)) FROM generate_series(1, 30) AS n");
	wait_until($node, 'EXISTS (TABLE infer_activity)');
	wait_until($node, 'EXISTS (SELECT FROM ' . RUNNERS . " AND state = 'idle' AND state_change < now() - interval '0.5 s')");
	cmp_ok(peak_bytes(sql($node, 'SELECT DISTINCT pid FROM infer_activity')), '<', 250 * MB, 'are not all taken up at once');
	kill 'CONT', $engine;
	wait_for_jobs($node);
	is(as_bob("SELECT count(*) FROM infer_requests WHERE error ~ 'too long'"), 30, 'and each gets its answer');
};

subtest "another role's large jobs" => sub {
	as_bob(
		qq{
		CREATE TABLE t$_ (id int PRIMARY KEY, n int);
		SELECT infer_create_job('j$_', 't$_', 'n', rpad('1', 4000000), rpad('true', 4000000), 'manual')}) for 1 .. 12;
	my $session = $node->background_psql('postgres');
	my $backend = $session->query_safe('SELECT pg_backend_pid()');

	$session->query_safe("CREATE TABLE t (id int PRIMARY KEY, n int); SELECT infer_create_job('j', 't', 'n', '1')");
	cmp_ok(peak_bytes($backend), '<', 80 * MB, 'are not read');
	$session->quit;
};

unlike(slurp_file($node->logfile), qr/terminated by signal/, 'no process has crashed');

done_testing();
