# infer.pin_threads reaches the kernel, and two busy engines keep to different cores.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Test::More;

my $node = infer_node(
	'threads',
	conf   => 'infer.threads = 2',
	models => [ small => '135m-q8_0.gguf', other => '135m-q4_0.gguf' ]);
my $ANSWER = 'SELECT infer_generate(' . CAPITAL . ", model => 'small', max_tokens => 4)";

# The CPUs that a thread may use, as in "0-3,8".
sub cpus_of
{
	my ($thread) = @_;
	my ($cpus) = PostgreSQL::Test::Utils::slurp_file("$thread/status") =~ /^Cpus_allowed_list:\s*(.*)/m;

	return $cpus;
}

my $all      = cpus_of('/proc/self');
my $unpinned = sql($node, $ANSWER);
my $pid      = engine_pid($node);

is(cpus_of("/proc/$pid"), $all, 'two threads are left to the kernel');

change_setting($node, 'infer.pin_threads', 'on');
is(sql($node, $ANSWER), $unpinned, 'pinning changes no answer');
isnt(engine_pid($node), $pid, 'though it takes a new engine');

SKIP:
{
	my ($first) = $all =~ /^(\d+)/;
	my $siblings = PostgreSQL::Test::Utils::slurp_file(
		"/sys/devices/system/cpu/cpu$first/topology/thread_siblings_list");

	skip 'there is only one core', 3 if $all eq $first || "$all\n" eq $siblings;

	my @pinned = grep { $_ ne $all } map { cpus_of($_) } glob '/proc/' . engine_pid($node) . '/task/*';
	is(scalar @pinned, 2, 'the threads that run steps are pinned, and no others');
	isnt($pinned[0], $pinned[1], 'each to its own core');

	my @sessions =
	  map { start_query($node, 'SELECT infer_generate(' . ENDLESS . ", model => '$_')") } qw(small other);

	# A step that began before the other engine had work has ended by then.
	wait_until($node, 'count(*) = 2 FROM infer_activity WHERE output_tokens > 0');
	my $seen = sql($node, 'SELECT array_agg(output_tokens ORDER BY model) FROM infer_activity');
	wait_until($node,
		    'bool_and(now > before + 1) FROM unnest('
		  . "ARRAY(SELECT output_tokens FROM infer_activity ORDER BY model), '$seen'::int[]) AS t(now, before)");
	is_deeply([ sort map { cpus_of('/proc/' . engine_pid($node, $_)) } qw(small other) ],
		[ sort @pinned ], 'two busy engines take a core each');

	sql($node, 'SELECT pg_cancel_backend(pid) FROM infer_activity');
	$_->quit for @sessions;
}

done_testing();
