# Many connections share one engine, and several engines share one KV cache.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Test::More;

my $node = infer_node(
	'concurrency',
	conf => 'max_connections = 50',
	models => [ small => '135m-q8_0.gguf', other => '135m-q4_0.gguf' ]);

sub story
{
	my ($number, $model, $tokens) = @_;

	return "SELECT md5(infer_generate('Tell a story about $number cats.', '$model',
		max_tokens => $tokens, temperature => 1, options => '{\"ignore_eos\": true}'))";
}

sub start_quietly
{
	my ($query) = @_;

	return start_query($node, "SET client_min_messages = error; $query");
}

sub finish_all
{
	my @sessions = @_;
	my @answers = map { finish_query($_) } @sessions;

	$_->quit for @sessions;
	return \@answers;
}

# The engine is held until all 32 are waiting.
my @alone = map { sql($node, story($_, 'small', 8)) } 0 .. 7;
my $engine = engine_pid($node);
my $steps = sql($node, "SELECT steps FROM infer_stats WHERE model = 'small'");
kill 'STOP', $engine;
my @sessions = map { start_quietly(story($_ % 8, 'small', 8)) } 0 .. 31;
wait_until($node, 'count(DISTINCT pid) = 32 FROM infer_activity');
kill 'CONT', $engine;
is_deeply(finish_all(@sessions), [ (@alone) x 4 ], '32 connections get the answers that one gets');
is(engine_pid($node), $engine, 'from one engine');
cmp_ok(sql($node, "SELECT steps - $steps FROM infer_stats WHERE model = 'small'"),
	'<', 32 * 8 / 2, 'in shared steps');

# A token takes 22.5 kB, so this cache holds one of these jobs and not two.
my @jobs = map { story($_, $_ % 2 ? 'small' : 'other', 50) } 1 .. 4;
@alone = map { sql($node, $_) } @jobs;
change_setting($node, 'infer.kv_cache_size', '3MB');
wait_until($node, 'count(engine_pid) = 0 FROM infer_models');

my $watcher = start_query(
	$node, q{
	DO $$
	DECLARE peak numeric := 0; both_busy boolean := false;
	BEGIN
		WHILE NOT both_busy OR EXISTS (SELECT FROM infer_activity) LOOP
			both_busy := both_busy OR (SELECT count(DISTINCT model) = 2 FROM infer_activity);
			peak := greatest(peak, (SELECT sum(kv_bytes) FROM infer_stats));
			PERFORM pg_sleep(0.005);
		END LOOP;
		RAISE NOTICE 'peak %', peak;
	END $$});
is_deeply(finish_all(map { start_quietly($_) } @jobs),
	\@alone, 'two models under one small cache give the same answers');
my ($peak) = finish_all($watcher)->[0] =~ /peak (\d+)/;
ok($peak > 1 << 20 && $peak <= 3 << 20, "and stay within it together ($peak bytes)");

like(
	error_of($node, "SELECT infer_generate(repeat('word ', 1000))"),
	qr/infer\.kv_cache_size/,
	'a job that could never fit is refused, with the setting to raise');
is(sql($node, "SELECT infer_generate(repeat('word ', 1000), on_error => 'null') IS NULL"),
	't', 'which fails only its row');

cmp_ok(sql($node, 'SELECT sum(kv_bytes) FROM infer_stats'), '>', 0, 'idle engines keep a cache');
change_setting($node, 'infer.kv_idle_release', '100ms');
wait_until($node, 'sum(kv_bytes) = 0 FROM infer_stats');
is(sql($node, 'SELECT count(engine_pid) FROM infer_models'), 2, 'and give it back while loaded');

done_testing();
