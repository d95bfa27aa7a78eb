# Requests that are slow to prepare, end to end.  test_lanes.c has their order.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Test::More;

my $node = infer_node('slow_requests', conf => 'infer.stall_timeout = 2s');
my $large = "SELECT infer_count_tokens(repeat('a', 15000000))";
my $typed = q{SELECT infer_json('Is ice cold?', '{"type": "boolean"}'), infer_if('Ice', 'is cold'),
	infer_tokenize('a small request')};
my $alone = sql($node, $typed);
my $engine = engine_pid($node);

my $count = sql($node, $large);
cmp_ok($count, '>', 0, 'a large request is answered, though the engine takes no step meanwhile');

# This connection never runs out of large requests.
my $hog = start_query($node,
	"SELECT sum(infer_count_tokens(repeat('a', 15000000 - n))) FROM generate_series(1, 100000) AS n");
wait_until($node, 'EXISTS (SELECT FROM infer_activity)');
is(sql($node, $typed), $alone, 'small requests get the same answers beside large ones');

my $session = start_endless($node);
sql($node, "SELECT pg_cancel_backend(pid) FROM infer_activity WHERE state = 'decode'");
like(finish_query($session), qr/canceling statement/, 'a generation is cancelled beside them');
wait_until($node, 'kv_pages_active = 0 FROM infer_stats');
$session->quit;

sql($node,
	"SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ~ '^SELECT sum'");
like(finish_query($hog), qr/canceling statement/, 'and so are they');
is($hog->query("SELECT infer_count_tokens('a')"), 1, 'which leaves their connection usable');
$hog->quit;

is(engine_pid($node), $engine, 'the engine never passed for stalled');

done_testing();
