# Each limit of docs/limits.md: what is just inside it works, and what is past it is refused with
# its SQLSTATE, a detail and a hint.  No process of the server may take more than MEMORY_CAP.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;
use TinyModel;

use constant MB => 1 << 20;
use constant MEMORY_CAP => 400 * MB;

sub cap_memory
{
	my ($pid, $bytes) = @_;

	system_or_bail('prlimit', "--pid=$pid", "--data=$bytes");
	return;
}

cap_memory($$, MEMORY_CAP);
my $node = infer_node('limits', models => [], conf => "infer.threads = 1\nlog_statement = none");

# A token for each byte, and a context of 512 or 32768.
my $short = TinyModel->chatting;
push @{ $short->{files}{'tokenizer.json'}{added_tokens} }, { id => 262, content => '#' x 256, special => \0 };
$short->add_to($node, 'short');
TinyModel->chatting(undef, max_position_embeddings => 32768)->add_to($node, 'long');

my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->query("\\set VERBOSITY verbose\nSET client_min_messages = error; SET infer.max_tokens = 1");

sub attempt
{
	my ($query) = @_;

	$session->query($query);
	return substr $session->{stderr}, 0, length $session->{stderr}, '';
}

sub refused
{
	my ($name, $query, $sqlstate, $words) = @_;

	return like(attempt($query), qr/\A[^\n]*ERROR:  $sqlstate: [^\n]*$words[^\n]*\nDETAIL:  \S.*\nHINT:  \S/s,
		"$name: refused");
}

# The query has N in the place of a size.
sub limit
{
	my ($name, $query, $inside, $past, @error) = @_;

	is(attempt($query =~ s/\bN\b/$inside/gr), '', "$name: $inside will do") if defined $inside;
	return refused($name, $query =~ s/\bN\b/$past/gr, @error);
}

sub list_of { return "(SELECT jsonb_agg($_[0]) FROM generate_series(1, N) AS n)"; }
sub nested { return "repeat('[', N) || repeat(']', N)"; }
sub options { return "SELECT infer_generate('a', max_tokens => 100, options => jsonb_build_object($_[0], 'on_length', 'close'))"; }
sub schema { return qq{SELECT infer_json('a', $_[0], 'long', max_tokens => 1000, options => '{"on_length": "close"}')}; }

limit('a request', q{SELECT infer_generate(repeat('x', N), options => '{"on_overflow": "truncate"}')},
	16 * MB - 200, 16 * MB, 54000, 'input is too long');
limit('the context', "SELECT infer_generate(repeat('x', N))", 511, 512, 54000, 'too long');
limit('the context, by far', "SELECT infer_generate(repeat('x', N))", undef, 16_000_000, 54000, 'too long');
limit('a submitted request', "SELECT infer_submit(repeat('x', N))", undef, 16 * MB, 54000, 'too long');
limit("a group's instruction", "SELECT infer_agg('a'::text, repeat('x', N))", 300, 400, 54000, 'no room');
limit('the depth of messages', qq{SELECT infer_chat(('[{"content": "a", "b": ' || ${\nested} || '}]')::jsonb)},
	198, 199, 54000, 'nested');
limit('the values in messages',
	q{SELECT infer_chat(('[{"content": "a", "b": [' || repeat('null, ', N) || 'null]}]')::jsonb)},
	499_995, 499_996, 54000, 'values');
limit('an answer', 'SELECT length(infer_detokenize(array_fill(262, ARRAY[N])))', 100_000, 250 * 4096 + 1, 54000, 'longer');

limit('the text of a schema', schema(q{'{"type": "null", "title": "' || repeat('x', N) || '"}'}),
	4 * MB - 29, 4 * MB - 28, 54001, 'too long');
limit('the depth of a schema', schema(qq{'{"type": "null", "default": ' || ${\nested} || '}'}),
	199, 200, 54001, 'nested');
limit('the values in a schema', schema(q{'{"type": "null", "default": [' || repeat('0,', N) || '0]}'}),
	499_996, 2_000_000, 54001, 'values');
limit('a chain of references',
	schema(q{jsonb_build_object('$ref', '#/$defs/1', '$defs', (SELECT jsonb_object_agg(n, CASE WHEN n = N
		THEN '{"type": "null"}' ELSE jsonb_build_object('$ref', '#/$defs/' || n + 1) END) FROM generate_series(1, N) AS n))}),
	90, 200, 22023, 'steps');
limit('alternatives',
	schema("jsonb_build_object('anyOf', " . list_of(q{jsonb_build_object('type', 'array', 'maxItems', 1,
		'minItems', 1, 'items', jsonb_build_object('const', n))}) . ')'),
	1024, 1025, 54001, 'too complex');
limit('distinct strings',
	schema(q{'{"type": "array", "items": {"type": "string"}, "uniqueItems": true, "minItems": ' || N || '}'}),
	64, 65, 54001, 'distinct');
limit('invented properties', schema(q{'{"type": "object", "minProperties": ' || N || '}'}), 64, 65, 54001, 'distinct');
limit('the text of a regex', options(q{'regex', '[' || repeat('a', N) || ']'}), 10_000, 4 * MB, 54001, 'longer');
limit('groups in a regex', options(q{'regex', repeat('(', N) || 'a' || repeat(')', N)}), 100, 101, 54001, 'too complex');
limit('states of a regex', options(q{'regex', 'a{1,' || N || '}'}), 29_000, 30_001, 54001, 'too complex');
limit('a regex that explodes', options(q{'regex', '[ab]*a[ab]{' || N || '}'}), 10, 60, 54001, 'too complex');

attempt('CREATE TYPE wide0 AS (a boolean);'
	  . join '', map { "CREATE TYPE wide$_ AS (a wide${\($_ - 1)}, b wide${\($_ - 1)});" } 1 .. 12);
refused('the parts of a type', 'SELECT infer_schema(NULL::wide12)', 54001, 'too complex');
is(attempt('SELECT length(infer_schema(NULL::wide11)::text)'), '', 'the parts of a type: 6143 will do');
attempt(
	q{SELECT format('CREATE TYPE many0 AS ENUM (%s)', string_agg(quote_literal(n), ',')) FROM generate_series(1, 2000) AS n \gexec
	} . join '', map { "CREATE TYPE many$_ AS (a many${\($_ - 1)}, b many${\($_ - 1)});" } 1 .. 12);
refused('the labels of a type', 'SELECT infer_schema(NULL::many12)', 54001, 'too complex');
is(attempt('SELECT length(infer_schema(NULL::many7)::text)'), '', 'the labels of a type: 256,000 will do');
is( attempt(
		q{SELECT format('CREATE DOMAIN listed AS int CHECK (VALUE = ANY (%1$L)) CHECK (VALUE = ANY (%1$L))', array_agg(n))
		FROM generate_series(1, 200000) AS n \gexec
		SELECT length(infer_schema(NULL::listed)::text)}),
	'',
	'two long lists of a domain are merged');
refused('the text of a type', "SELECT infer_extract('a', NULL::many9)", 54001, 'too long');
is( attempt(
		q{SELECT format('CREATE DOMAIN vast AS numeric CHECK (VALUE = ANY (%L))', '{' || repeat('1e131071,', 5000) || '0}') \gexec
		SELECT length(infer_schema(NULL::vast)::text)}),
	'',
	'and vast numbers are left to the domain');

# Generated SQL, which read-ahead searches for calls whether it has any or not.
sub series { return join $_[0], map { sprintf $_[1], $_, $_ - 1 } 1 .. $_[2]; }

attempt(q{CREATE TABLE one AS SELECT 1 AS x, text 'a' AS t;
	CREATE FUNCTION plain(t text) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'});
for my $function (qw(plain infer_count_tokens))
{
	my $chain = series(', ', 'c%d AS MATERIALIZED (SELECT a.x FROM c%2$d AS a, c%2$d AS b LIMIT 1)', 40);
	my %queries = (
		'a long CASE' => 'SELECT CASE x ' . series(' ', "WHEN %d THEN $function(t || %d)", 5000) . ' END FROM one',
		'a long OR' => 'SELECT FROM one WHERE ' . series(' OR ', "(x = %d AND $function(t) > %d)", 5000),
		'CTEs above a call' => "WITH c0 AS MATERIALIZED (SELECT $function(t) AS x FROM one), $chain TABLE c40",
		'CTEs below one' => "WITH c0 AS MATERIALIZED (TABLE one), $chain SELECT $function(x::text) FROM c40");

	is(attempt("SET jit = off; $queries{$_}"), '', "$_ with $function") for sort keys %queries;
}

limit('labels', "SELECT infer_classify('a', " . list_of('n::text') . ", model => 'long')", 2000, 2001, 54001, 'too many labels');
limit('a label', "SELECT infer_classify('a', ARRAY['b', repeat('x', N)], model => 'long')", 500, 501, 54001, 'too long');
limit('all labels', "SELECT infer_classify('a', jsonb_build_object('b', repeat('x', N)))", undef, 2 * MB, 54001, 'too long');
limit('many labels', "SELECT infer_classify('a', ARRAY(SELECT generate_series(1, N)::text))", undef, 150_000, 54001, 'too many labels');
limit('examples', "SELECT infer_generate('a', examples => " . list_of(q{'{"input": "", "output": ""}'::jsonb}) . ')',
	10_000, 10_001, 54001, 'too many examples');
limit('stop strings', options("'stop', " . list_of('n::text')), 64, 65, 22023, 'too many');
limit('a stop string', options("'stop', ARRAY[repeat('x', N)]"), 256, 257, 22023, 'out of range');
limit('verbatim fields',
	q{SELECT infer_extract('a', '{"properties": {"b": {"const": 1}}, "type": "object"}', max_tokens => 50,
		options => jsonb_build_object('verbatim', } . list_of("'b'::text") . '))',
	256, 257, 22023, 'too many');

# A template is checked when it is set, and runs in the call after that.
sub template
{
	return "BEGIN; SELECT infer_alter_model('short', jsonb_build_object('chat_template', $_[0])) \\; "
	  . qq{SELECT length(infer_render('[{"content": "a"}]')); ROLLBACK};
}

limit('a template', template("repeat('x', N)"), 256 << 10, (256 << 10) + 1, 54000, 'longer');
limit("a template's depth", template("'{{' || repeat('(', N) || 1 || repeat(')', N) || '}}'"), 20, 101, 54000, 'deeply');
limit('a name in a template', template("'{{ ' || repeat('x', N) || ' }}'"), 128, 129, 54000, 'name');
limit('arguments in a template',
	template("'{{ dict(' || (SELECT string_agg('a' || n || '=1', ',') FROM generate_series(1, N) AS n) || ') }}'"),
	24, 25, 54000, 'arguments');
limit('an integer in a template', template("'{{ 2 ** ' || N || ' }}'"), 62, 63, 54000, '64 bits');
limit("a template's recursion",
	template("'{% macro m(n) %}{{ m(n - 1) if n }}{% endmacro %}{{ m(' || N || ') }}'"), 50, 501, 54000, 'deeply');
limit("a template's range", template("'{{ range(' || N || ') | length }}'"), 100_000, 100_001, 54000, 'range');
limit("a template's work",
	template("'{% set r = range(' || N || ') %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}'"),
	500, 100_000, 54000, 'too many steps');
limit("a template's memory", template(q{'{{ ("x" * 1048576 * ' || N || ') | length }}'}), 10, 65, 54000, 'memory');

attempt('CREATE TABLE t (id int PRIMARY KEY, n int)');
limit("a job's expression", "BEGIN; SELECT infer_create_job('j', 't', 'n', rpad('1', N)); ROLLBACK",
	4 * MB, 4 * MB + 1, 54001, 'too long');
limit('pending requests',
	"BEGIN; SET LOCAL infer.max_pending_requests = 1500; SELECT count(infer_submit('a')) FROM generate_series(1, N); ROLLBACK",
	1500, 1501, 53400, 'too many pending');
limit('calls in a statement',
	'BEGIN; SET LOCAL infer.max_calls_per_statement = 300; SET LOCAL infer.max_in_flight = 256; '
	  . 'SELECT count(infer_generate(n::text)) FROM generate_series(1, N) AS n; ROLLBACK',
	300, 301, 53400, 'too many model calls');
is(sql($node, 'SELECT sum(restarts) FROM infer_stats'), 0, 'none of that has cost an engine');

# The first models are kept busy by stopping their engines.
my $file = sql($node, "SELECT file FROM infer_models WHERE name = 'short'");
sql($node, "SELECT infer_add_model('m' || n, '$file', options => jsonb_build_object('context_length', 100 + n)),
	CASE WHEN n <= 16 THEN infer_load_model('m' || n) END FROM generate_series(1, 17) AS n");
my @engines = split /\n/, sql($node, 'SELECT engine_pid FROM infer_models WHERE engine_pid IS NOT NULL');
is(scalar @engines, 16, 'idle engines make room for 16 others');
kill 'STOP', @engines;
my $busy = start_query($node, "SELECT count(infer_count_tokens('a', 'm' || n)) FROM generate_series(1, 16) AS n");
wait_until($node, 'count(*) = 16 FROM infer_activity');
refused('a 17th busy model', "SELECT infer_count_tokens('a', 'm17')", 53200, 'too many models');
kill 'CONT', @engines;
is(finish_query($busy), 16, 'the others answer');
$busy->quit;
is(attempt("SELECT infer_count_tokens('a', 'm17')"), '', 'and then it has its turn');

change_setting($node, 'infer.kv_cache_size', '1MB');
limit('the KV cache', "SELECT infer_generate(repeat('x', N), 'long')", 1000, 30_000, 53400, '');

# From here on this connection has no room to read the values.
sql($node, "CREATE TABLE huge AS SELECT body, to_jsonb(body) AS document FROM repeat('x', ${\(30 * MB)}) AS body");
$session->quit;
$session = $node->background_psql('postgres', on_error_stop => 0);
my $backend = $session->query("\\set VERBOSITY verbose\nSELECT pg_backend_pid()");
my ($used_kb) = slurp_file("/proc/$backend/status") =~ /^VmData:\s+(\d+)/m;
cap_memory($backend, $used_kb * 1024 + 16 * MB);
like(attempt('SELECT md5(body) FROM huge'), qr/53200/, 'the cap holds');
refused($_, "SELECT $_ FROM huge", 54000, 'too long')
  for 'infer_generate(body)', 'infer_chat(document)', "infer_generate('a', system_prompt => body)", "infer_if(body, 'a')";
refused($_, "SELECT $_ FROM huge", 54001, 'too long')
  for "infer_json('a', document)", "infer_classify('a', body)", "infer_generate('a', examples => document)";

is( attempt(
		q{SET client_min_messages = error;
		SELECT infer_agg(repeat('word ', 2000), 'i', jsonb_build_object('model', 'short', 'max_tokens', 1, 'chunk_tokens', 32,
			'stop', (SELECT jsonb_agg(repeat('x', 250) || n) FROM generate_series(1, 64) AS n)))}),
	'', "a row of infer_agg keeps none of its calls' requests");

# Stored, these are 100 kB; as text, a gigabyte.
sql($node, 'CREATE TABLE long_numbers AS SELECT jsonb_agg(1e131071) AS numbers FROM generate_series(1, 9000)');
refused('messages with vast numbers', 'SELECT infer_chat(numbers) FROM long_numbers', 54000, 'too long');
refused($_, "SELECT $_ FROM long_numbers", 54001, 'too long')
  for "infer_json('a', numbers)", "infer_classify('a', numbers)", "infer_generate('a', examples => numbers)";
$session->quit;

done_testing();
