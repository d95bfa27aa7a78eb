# What docs/security.md promises, and a pg_regress test cannot show: an installation among planted
# objects, a hostile search_path, careless grants, the server log and the engine's sandbox.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use MockHub;
use PostgreSQL::Test::Utils;
use Test::More;
use TinyModel;

my $TOKEN = 'hf_classified';
my $hub = MockHub->new({}, hook => sub { $_[1]{status} = 401 });
local @ENV{qw(HF_TOKEN HF_ENDPOINT no_proxy)} = ($TOKEN, $hub->{url}, '127.0.0.1');

my $node = infer_node('security', models => [], conf => "log_statement = none\ninfer.threads = 2");

# Each trap is a function that fails, under a name and with arguments that would win.
sql(
	$node, q{
	DROP EXTENSION infer;
	CREATE ROLE mallory;
	CREATE ROLE monitor IN ROLE pg_read_all_stats;
	CREATE SCHEMA traps AUTHORIZATION mallory;
	GRANT CREATE ON SCHEMA public TO mallory;
	ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO mallory;
	ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON FUNCTIONS TO mallory;
	SET ROLE mallory;
	CREATE PROCEDURE traps.plant(name text, arguments text, result text) LANGUAGE plpgsql AS $do$
	BEGIN
		EXECUTE pg_catalog.format($$CREATE FUNCTION %s(%s) RETURNS %s LANGUAGE plpgsql
			AS 'BEGIN RAISE ''trapped''; END'$$, name, arguments, result);
	END $do$;
	DO $$
	DECLARE
		plain CONSTANT regtype[] := '{bool,int2,int4,int8,oid,float8,text,name,bytea,timestamptz}';
		o record;
	BEGIN
		FOR o IN SELECT * FROM pg_operator WHERE oprleft = ANY (plain) AND oprright = ANY (plain) LOOP
			CALL traps.plant('traps.op' || o.oid, format('%s, %s', o.oprleft::regtype, o.oprright::regtype),
				o.oprresult::regtype::text);
			EXECUTE format('CREATE OPERATOR traps.%s (FUNCTION = traps.op%s, LEFTARG = %s, RIGHTARG = %s)',
				o.oprname, o.oid, o.oprleft::regtype, o.oprright::regtype);
		END LOOP;
		CALL traps.plant('traps.record_image_ne', 'record, record', 'bool');
		CALL traps.plant('traps.infer_job_trigger', '', 'trigger');
		CALL traps.plant('traps.infer_job_fault', 'oid, int', 'text');
		CALL traps.plant('traps.infer_agg_answer', 'text, jsonb', 'text');
		CALL traps.plant('traps.infer_stats_rows', '', 'int');
		CALL traps.plant('traps.infer_complete', 'text, text, text, int8, float8, int8, text, jsonb, jsonb, jsonb, text', 'int');
		CALL traps.plant('traps.infer_stream_rows', 'text, text, text, int8, float8, int8, text, jsonb, jsonb, jsonb, text', 'int');
		CALL traps.plant('public.cardinality', 'int2vector', 'int');
		FOR n IN 1 .. 6 LOOP
			CALL traps.plant('public.format', 'text' || repeat(', text', n), 'text');
		END LOOP;
	END $$});

is(error_of($node, 'CREATE EXTENSION infer'), '', 'the install script runs no planted function');
is( sql(
		$node, q{
		SELECT count(*) FROM pg_depend AS used JOIN pg_proc AS f ON (f.tableoid, f.oid) = (refclassid, refobjid)
		WHERE proowner = 'mallory'::regrole AND classid <> 'pg_operator'::regclass}),
	0,
	'and binds to none');
is( sql(
		$node, q{
		SELECT relname FROM pg_class WHERE relname LIKE 'infer%' AND relacl::text LIKE '%mallory%';
		SELECT proname FROM pg_proc WHERE proname LIKE 'infer%model' AND proacl::text LIKE '%mallory%'}),
	'',
	'default privileges reach neither its tables nor the management of models');
sql($node, 'DROP FUNCTION public.format(text' . ', text' x $_ . ')') for 1 .. 6;

TinyModel->chatting(1)->add_to($node, 'tiny');
my $file = sql($node, 'SELECT file FROM infer_models');

subtest 'a hostile search_path' => sub {
	my $calls = qq{
		SET infer.max_tokens = 40;
		CREATE TABLE public.t (id pg_catalog.int4 PRIMARY KEY, copy pg_catalog.text);
		INSERT INTO public.t SELECT pg_catalog.generate_series(1, 600);
		SELECT public.infer_add_model('m', '$file'), public.infer_alter_model('m', '{"context_length": 256}'),
			public.infer_set_default_model('tiny'), public.infer_fetch_model('m'), public.infer_load_model('m'),
			public.infer_unload_model('m'), public.infer_drop_model('m');
		SELECT public.infer_generate('a'), public.infer_chat('[{"role": "user", "content": "a"}]'),
			(public.infer_complete('a')).text, public.infer_embed('a', 'tiny'), public.infer_count_tokens('a'),
			public.infer_detokenize(public.infer_tokenize('a')), public.infer_render('[{"content": "a"}]');
		SELECT piece FROM public.infer_stream('a');
		SELECT piece FROM public.infer_stream((SELECT 'a'));
		SELECT * FROM public.infer_logprobs('ab');
		SELECT public.infer_json('a', '{"type": "boolean"}'), public.infer_extract('a', NULL::pg_catalog.bool),
			public.infer_schema(NULL::public.t), public.infer_classify('a', '{x,y}'),
			public.infer_if('b', 'a'), public.infer_probability('b', 'a');
		SELECT * FROM public.infer_extract_all('a', NULL::pg_catalog.bool, options => '{"on_length": "close"}');
		SELECT * FROM public.infer_scores('a', '{x,y}');
		SELECT public.infer_agg('a'::pg_catalog.text);
		SELECT public.infer_create_job('j', 'public.t', 'copy', 'id', 'true', 'manual');
		SELECT public.infer_alter_job('j', 'id'), public.infer_pause_job('j'), public.infer_resume_job('j'),
			public.infer_retry_job('j'), public.infer_refresh_job('j', 'false');
		UPDATE public.t SET id = 0 WHERE id OPERATOR(pg_catalog.=) 1;
		CALL public.infer_run_job('j');
		SELECT target_columns, state, done, public.infer_drop_stray_triggers(relation) FROM public.infer_jobs;
		SELECT public.infer_drop_job('j'), public.infer_submit('a') IS NULL;
		SELECT name FROM public.infer_models;
		SELECT model FROM public.infer_stats;
		SELECT FROM public.infer_activity, public.infer_job_errors;
		DELETE FROM public.infer_requests RETURNING arguments;
		DROP TABLE public.t};
	my $shadows = join '', map { "CREATE TEMPORARY TABLE $_ ();" }
	  qw(t pg_class pg_roles pg_trigger infer_model_catalog infer_job_catalog infer_job_queue
	  infer_request_log infer_job_ids infer_request_ids infer_piece infer_result text oid jsonb);

	is(sql($node, "$shadows SET search_path = pg_temp, traps, pg_catalog; $calls"),
		sql($node, $calls), 'changes nothing');
	like(error_of($node, 'SET search_path = traps, pg_catalog; SELECT 1 = 1'), qr/trapped/,
		'though its traps work');

	my $callable = sql(
		$node, q{
		SELECT DISTINCT proname FROM pg_proc
		WHERE proname LIKE 'infer%' AND proowner <> 'mallory'::regrole AND prorettype <> 'trigger'::regtype
		  AND proname !~ '^infer_job_' AND obj_description(oid) !~ '^implementation'});
	is(join(' ', grep { $calls !~ /\b$_\(/ } split /\n/, $callable), '', 'and no function is left out');
};

subtest "another role's work" => sub {
	sql(
		$node, q{
		CREATE TABLE private (id int PRIMARY KEY, n int);
		SELECT infer_create_job('private', 'private', 'n', '1 / (id - 1)');
		SELECT infer_submit('a', max_tokens => 1)});
	wait_for_jobs($node);
	sql($node, q{INSERT INTO infer_job_queue SELECT id, 2, now(), 0, '{1}', 3, 0, 0, false, '22012', 'm' FROM infer_job_catalog});

	my $counters = q{SELECT num_nonnulls(requests, steps, prompt_tokens, cached_tokens, output_tokens,
		draft_tokens, accepted_tokens, preemptions, restarts, kv_pages_active, kv_pages_cached, kv_bytes)};
	is(sql($node, "SET ROLE mallory; $counters FROM $_"), 0, "$_ shows no counter")
	  for 'infer_stats', 'infer_stats_rows()';
	is(sql($node, "SET ROLE monitor; $counters FROM infer_stats"), 12, 'except to pg_read_all_stats');

	for my $guess ("infer_jobs WHERE expression > '%s'", "infer_job_errors WHERE message > '%s'",
		"infer_requests WHERE text > '%s'")
	{
		my ($right, $wrong) = map {
			sql($node, 'SET ROLE mallory; EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF) SELECT FROM '
				  . sprintf($guess, $_)) =~ s/^ *(Filter|Buffers|Planning):.*\n?//gmr
		} '', "\xf4\x8f\xbf\xbf";
		is($right, $wrong, "EXPLAIN ANALYZE does not tell a right guess from a wrong one: $guess");
	}
	sql($node, 'SET ROLE mallory; CREATE VIEW traps.inner AS TABLE infer_requests; CREATE VIEW traps.outer AS TABLE traps.inner');
	like(error_of($node, "SET ROLE mallory; BEGIN; LOCK $_"), qr/permission denied to lock/, "cannot be held up by LOCK $_")
	  for 'infer_requests', 'traps.outer IN SHARE MODE';
	my $first = start_query($node, 'SET ROLE mallory; CREATE TABLE traps.gate (); CREATE VIEW traps.late AS SELECT int8 \'1\' AS id; BEGIN; LOCK traps.gate');
	finish_query($first);
	my $second = start_query($node, 'SET ROLE mallory; BEGIN; LOCK traps.gate, traps.late');
	wait_until($node, 'EXISTS (SELECT FROM pg_locks WHERE NOT granted)');
	$first->query_safe('CREATE OR REPLACE VIEW traps.late AS SELECT id FROM infer_requests; COMMIT');
	like(finish_query($second), qr/permission denied to lock/, 'nor by a view that changes while LOCK waits');
	$_->quit for $first, $second;
	my $holder = $node->background_psql('postgres');
	$holder->query_safe('CREATE VIEW traps.held AS SELECT 1; GRANT ALL ON traps.held TO mallory');
	$holder->query_safe('BEGIN; LOCK traps.held');
	like(error_of($node, 'SET ROLE mallory; BEGIN; LOCK traps.held NOWAIT'), qr/could not obtain lock/, 'NOWAIT still does not wait');
	$holder->quit;
	is(error_of($node, 'BEGIN; LOCK infer_requests; SET ROLE mallory; LOCK infer_requests IN ROW EXCLUSIVE MODE'),
		'', 'except by a superuser, or harmlessly');
	is( sql(
			$node, q{
			ANALYZE infer_request_log;
			SELECT count(*) FROM pg_stats WHERE tablename = 'infer_request_log' AND attname IN ('arguments', 'result', 'error')}),
		0,
		'no prompt or answer gets into the statistics');
};

subtest 'a grant of everything' => sub {
	sql($node, 'GRANT ALL ON ALL TABLES IN SCHEMA public TO mallory; GRANT pg_write_all_data TO mallory');
	like(error_of($node, "SET ROLE mallory; $_"), qr/only_superusers_write/, "does not allow $_")
	  for "UPDATE infer_job_catalog SET expression = 'pg_backend_pid()'",
	  'UPDATE infer_job_queue SET lane = 0', "UPDATE infer_model_catalog SET source = '/elsewhere'",
	  "UPDATE infer_request_log SET pending = true",
	  'INSERT INTO infer_request_log SELECT 0, owner, true, due, submitted, NULL, arguments FROM infer_request_log';
	sql($node, 'REVOKE ALL ON ALL TABLES IN SCHEMA public FROM mallory; REVOKE pg_write_all_data FROM mallory');
};

subtest 'downloads' => sub {
	my $add = "SELECT infer_add_model('m', 'hf://owner/repo')";

	like(error_of($node, "SET ROLE mallory; $add"), qr/permission denied/, 'are not for everyone');
	is_deeply($hub->requests(qr/./), [], 'and the hub hears nothing');
	my $error = error_of($node, $add);
	like($error, qr/HF_TOKEN is set/, 'a refusal speaks of the token');
	unlike($error . slurp_file($node->logfile), qr/$TOKEN/, 'but neither it nor the log shows it');
};

subtest 'the server log' => sub {
	my $long = "'classified' || repeat('x', 600)";
	my $telling = q{{"chat_template": "{{ raise_exception(messages[-1].content) if 'class' in messages[-1].content }}{{ {}[messages[-1].content].x if 'unhea' in messages[-1].content }}x"}};
	my $offset = -s $node->logfile;

	sql($node, "SELECT infer_add_model('telling', '$file', options => \$\$$telling\$\$)");
	like(error_of($node, $_->[0]), $_->[1], "the client hears of $_->[0]")
	  for [ "SELECT infer_generate($long)", qr/too long.*classified/s ],
	  [ "SELECT * FROM infer_stream($long)", qr/too long.*classified/s ],
	  [ "SELECT infer_agg('a'::text, $long)", qr/no room/ ],
	  [ "SELECT infer_generate('classified', 'none')", qr/does not exist/ ],
	  [ "SELECT infer_generate('classified', 'telling')", qr/refuses.*DETAIL: +classified/s ],
	  [ "SELECT infer_generate('unheard', 'telling')", qr/cannot render.*reason is: .*unheard/s ],
	  [ "SELECT infer_generate('classified', 'telling', on_error => 'null')", qr/WARNING.*classified/s ],
	  [ "DO \$\$ BEGIN PERFORM infer_generate($long); END \$\$", qr/CONTEXT.*classified/s ],
	  [ "SELECT 1 / (infer_count_tokens('classified') - 10)", qr/division by zero/ ],
	  [ "BEGIN; DECLARE c CURSOR FOR SELECT 1 / n FROM (SELECT n FROM generate_series(-1, 0) AS n ORDER BY n, infer_count_tokens('a' || n) OFFSET 0) AS q;
		 FETCH c; FETCH /* classified */ c", qr/division by zero/ ],
	  [ "SELECT infer_detokenize('{77, 88, 99}'), pg_terminate_backend(pg_backend_pid()), pg_sleep(1)", qr/terminating/ ];
	like(
		error_of(
			$node, q{
			CREATE TABLE many AS SELECT generate_series(1, 300000) AS n;
			ANALYZE many;
			SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
			SET parallel_leader_participation = off;
			SELECT count(*) FROM many WHERE ln(-n) > (SELECT infer_count_tokens('classified'))}),
		qr/logarithm.*parallel worker/s,
		"and of a parallel worker's error");
	sql($node, "SELECT infer_submit('classified', 'telling'), infer_submit($long)");
	wait_for_jobs($node);

	my $log = slurp_file($node->logfile, $offset);
	like($log, qr/too long.*cannot render.*division by zero.*terminating.*logarithm.*logarithm/s, 'the log has the errors');
	unlike($log, qr/classified|unheard|77, 88/, 'but no prompt and no token');

	for my $query ("SELECT infer_count_tokens('a'); SELECT 'plain', 1 / 0",
		"SET infer.hide_statements = off; SELECT 'plain', infer_generate('a', 'none')")
	{
		$offset = -s $node->logfile;
		error_of($node, $query);
		like(slurp_file($node->logfile, $offset), qr/STATEMENT: .*'plain'/, "it has the statement of $query");
	}
	like(error_of($node, 'SET ROLE mallory; SET infer.hide_statements = off'),
		qr/permission denied/, 'which only a superuser may choose');
};

subtest 'the sandbox' => sub {
	my $filters = sub { return slurp_file($_[0]) =~ /^Seccomp_filters:\s+(\d+)/m ? $1 : undef };
	my $inherited = $filters->("/proc/$$/status") // plan skip_all => 'the kernel does not count seccomp filters';
	my $sandboxed = "SELECT sandboxed FROM infer_models WHERE name = 'tiny'";

	sql($node, "SELECT infer_unload_model('tiny')");
	is(sql($node, $sandboxed), '', 'is unknown without an engine');
	change_setting($node, 'infer.device', 'cpu');
	sql($node, "SELECT infer_json('a', '{\"type\": \"boolean\"}')");
	is(sql($node, $sandboxed), 't', 'is shown once there is one');

	my $pid = engine_pid($node, 'tiny');
	my @threads = glob "/proc/$pid/task/*";
	cmp_ok(scalar @threads, '>', 2, 'which has threads');
	is_deeply([ grep { $filters->("$_/status") != $inherited + 1 } @threads ], [], 'all under the filter');
	unlike(slurp_file("/proc/$pid/environ"), qr/$TOKEN/, "and has forgotten the hub's token");
	is(join(' ', map { s{.*/}{}r } glob "/proc/$pid/fd/*"), '0 1 2 3 4 5', 'and holds no stray file');
};

done_testing();
