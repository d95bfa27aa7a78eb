# On a real model: a plain query is batched, and nothing that is there for speed changes an answer.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Test::More;

my $node = infer_node('same_bytes');

# The prompts share two pages of 32 tokens and nearly fill a third, so each answer needs a fourth,
# which a small cache does not have.  Odd rows are sampled.
sql(
	$node, q{
	CREATE TABLE prompts AS
	SELECT id, 'The old harbour master kept a list of every ship that came in. Each evening he read '
		'it aloud to his cat, and then he told her a story about one of them. The cat had heard '
		'most of them before, but she liked the sound of his voice and the warmth of the stove, so '
		'she never said a word. Tonight it was ship number ' || id || ', a very small one with red sails' || repeat(' too', id % 3) || '. He began:' AS body
	FROM generate_series(1, 8) AS id;
	CREATE FUNCTION answer(id int, body text) RETURNS text STABLE
	RETURN infer_generate(body, max_tokens => 14, temperature => id % 2, seed => id,
		options => '{"raw": true, "ignore_eos": true}')});

my $ALL = 'SELECT to_json(answer(id, body)) FROM prompts';

# The output of a query, and what it adds to infer_stats.
sub measure
{
	my ($query) = @_;
	my @counters = qw(requests steps prompt_tokens cached_tokens preemptions);
	my $stats    = 'SELECT ' . join(', ', @counters) . ' FROM infer_stats';
	my @before   = split /\|/, sql($node, $stats);
	my %seen     = (output => sql($node, $query));
	my @after    = split /\|/, sql($node, $stats);

	$seen{ $counters[$_] } = $after[$_] - $before[$_] for 0 .. $#counters;
	return \%seen;
}

for my $kv_type (qw(f16 q8_0 q4_0))
{
	change_setting($node, 'infer.kv_cache_size', '1GB');
	sql($node,
		qq{SELECT infer_alter_model('small', '{"kv_type": "$kv_type", "kv_recent_window": 64}')});

	# A statement for each row shares nothing: no batch, no memo and no prefix.
	my $alone = sql($node,
		join '', 'SET infer.prefix_cache = off;', map { "$ALL WHERE id = $_;" } 1 .. 8);

	my $batched = measure($ALL);
	is($batched->{output},   $alone, "$kv_type: batched");
	is($batched->{requests}, 8,      "$kv_type: in one request for each row");
	cmp_ok($batched->{steps}, '<', 8 * 14 / 3, "$kv_type: in shared steps");
	cmp_ok($batched->{cached_tokens}, '>=', 7 * 64, "$kv_type: with the prefix computed once");

	for my $settings ($kv_type eq 'f16'
		? ('read_ahead = off', 'prefix_cache = off', 'max_in_flight = 3')
		: 'max_in_flight = 3')
	{
		is(sql($node, "SET infer.$settings; $ALL"), $alone, "$kv_type: $settings");
	}

	change_setting($node, 'infer.kv_cache_size', '6MB');
	my $cramped = measure($ALL);
	is($cramped->{output}, $alone, "$kv_type: in a small cache");
	cmp_ok($cramped->{preemptions}, '>', 0, "$kv_type: which preempted jobs");
}

change_setting($node, 'infer.kv_cache_size', '1GB');
sql($node, q{SELECT infer_alter_model('small', '{"kv_type": null}')});
is(measure("$ALL LIMIT 5")->{requests}, 5, 'LIMIT 5 runs 5 jobs');

# The last token of the first answer was sampled, but never fed back.
my ($first_turn, $cached) = split /\|/, sql(
	$node, q{
	WITH turn AS (SELECT * FROM infer_complete('Name a river.', max_tokens => 6))
	SELECT turn.prompt_tokens + turn.output_tokens - 1, next.cached_tokens
	FROM turn, infer_complete(max_tokens => 1, messages => jsonb_build_array(
		jsonb_build_object('role', 'user', 'content', 'Name a river.'),
		jsonb_build_object('role', 'assistant', 'content', turn.text),
		jsonb_build_object('role', 'user', 'content', 'And another.'))) AS next});
is($cached, $first_turn, 'a second turn computes only its new tokens');

my $CACHED = q{SELECT cached_tokens FROM infer_complete('Name a lake.', max_tokens => 1)};
sql($node, 'CREATE ROLE clerk');
sql($node, 'CREATE DATABASE other');
sql($node, q{CREATE EXTENSION infer; SELECT infer_add_model('small', '135m-q8_0.gguf')}, 'other');
cmp_ok(sql($node, $CACHED), '>', 0, 'a role finds its own prefix');
is(sql($node, "SET ROLE clerk; $CACHED"), 0, 'another role does not');
is(sql($node, $CACHED, 'other'), 0, 'nor does another database');
is(sql($node, 'SELECT engine_pid FROM infer_models', 'other'),
	engine_pid($node), 'though one engine serves both');

done_testing();
