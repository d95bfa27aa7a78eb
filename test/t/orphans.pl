# An engine that no model names any more stops, and no other does.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Test::More;

my $node = infer_node('orphans', conf => 'infer.idle_unload = 0');

sub add
{
	my ($name, $context) = @_;

	return qq{SELECT infer_add_model('$name', '135m-q8_0.gguf', replace => true,
		options => '{"context_length": $context}')};
}

sub load
{
	my ($name) = @_;

	sql($node, "SELECT infer_count_tokens('a', '$name')");
	return engine_pid($node, $name);
}

sub stops
{
	my ($engine, $name) = @_;

	$engine =~ /^\d+$/ or die "$name: no engine ran";
	ok($node->poll_query_until('postgres', "SELECT pg_stat_file('/proc/$engine', true) IS NULL"), $name);
	return;
}

my $kept = load('small');
sql($node, "SELECT infer_add_model('twin', '135m-q8_0.gguf')");
sql($node, "SELECT infer_drop_model('twin')");
sql($node, "BEGIN; SELECT infer_drop_model('small'); ROLLBACK");
sql($node, "BEGIN; SAVEPOINT s; SELECT infer_drop_model('small'); ROLLBACK TO s; COMMIT");
sql($node, qq{SELECT infer_alter_model('small', '{"chat_template": "x"}')});

for my $change (
	q{SELECT infer_alter_model('a', '{"context_length": 128}')},
	q{SELECT infer_alter_model('a', '{"kv_type": "q8_0"}')},
	add('a', 256), "SELECT infer_drop_model('a')")
{
	sql($node, add('a', 64));
	my $engine = load('a');

	sql($node, $change);
	stops($engine, $change =~ s/\s+/ /gr);
}

my $output = sql($node,
	'BEGIN; ' . add('a', 64) . "; SELECT infer_load_model('a');
	 SELECT engine_pid FROM infer_models WHERE name = 'a'; ROLLBACK");
stops($output =~ s/\s//gr, 'an add that rolls back');

# The key was an orphan's, and must not stay one.
sql($node, add('a', 64));
my $adopted = load('a');

sql($node, add('b', 8192));
my $session = start_endless($node, 'SELECT infer_generate(' . ENDLESS . ", model => 'b')");
my $busy = engine_pid($node, 'b');
sql($node, add('c', 32));
my $idle = load('c');
sql($node, "SELECT infer_drop_model('b'), infer_drop_model('c')");
stops($idle, 'an idle orphan stops');
ok(is_running($busy), 'while a busy one goes on');
sql($node, 'SELECT pg_cancel_backend(pid) FROM infer_activity');
like(finish_query($session), qr/canceling statement/, 'with its call');
$session->quit;
stops($busy, 'until that ends');

is(engine_pid($node), $kept, 'an engine that kept a model ran throughout');
is(engine_pid($node, 'a'), $adopted, 'as did one whose key got a model again');

done_testing();
