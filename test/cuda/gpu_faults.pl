# A GPU that is missing, small, wrong, failing or stuck gives a clear error, and the cluster stays up.
use strict;
use warnings FATAL => 'all';

use EmulatedGpu;
use InferCalls;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = gpu_node('faults');
my $call = q{'Once', max_tokens => 6, options => '{"raw": true, "regex": "[a-z]{6}"}'};
my $ask  = "SELECT infer_generate($call)";

sub reload_with
{
	sql($node, "SELECT infer_unload_model('small')");
	emulate($_[0]);
	return;
}

sub error
{
	return error_of($node, "\\set VERBOSITY verbose\n" . ($_[0] // $ask));
}

sub restarts
{
	return sql($node, 'SELECT restarts FROM infer_stats');
}

add_family($node, 'small', 'smollm3', '{}');
like(error("ALTER SYSTEM SET infer.device = '$_'"), qr/22023.*Use auto, cpu, cuda/s, "device $_")
  for 'gpu', 'cuda:one';
like(error(qq{SELECT infer_alter_model('small', '{"gpu_layers": $_}')}), qr/22023/, "gpu_layers $_")
  for -1, 1.5, '"all"';

emulate('devices=0');
my $answer = sql($node, $ask);
is(placement($node, 'small'), 'cpu|0', 'auto uses the CPU if there is no card');
ok(!$node->log_contains('runs on the CPU'), 'and says nothing');

my @unfit = (
	[ 'capability=7', '55000', 'is too old' ],
	[ 'miscounts=1',  '58000', "failed its self-check: the GPU's results differ" ],
	[ 'memory=64',    '53200', '0 of its 4 layers would fit' ],
	[ 'fail=cuInit',  '58000', 'cuInit gave error 999' ],
	[ 'fail=cuModuleLoadData error=222', '58000', 'cuModuleLoadData gave error 222' ],
	[ 'fail=cuMemHostAlloc error=2',     '53200', 'out of memory in the CUDA driver' ],
	[ 'fail=cuMemGetInfo',               '58000', 'cuMemGetInfo gave error' ],
	[ 'fail=cuMemAlloc after=70',        '58000', 'the CUDA driver failed' ]);

for my $case (@unfit)
{
	my ($settings, undef, $words) = @$case;
	my $offset = -s $node->logfile;

	reload_with($settings);
	is(sql($node, $ask) . placement($node, 'small'), "${answer}cpu|0", "auto with $settings");
	ok($node->log_contains(qr/runs on the CPU: .*\Q$words/, $offset), 'logs why');
}

change_setting($node, 'infer.device', 'cuda');
for my $case (@unfit, [ 'devices=0', '55000', 'no GPU with number 0' ])
{
	my ($settings, $sqlstate, $words) = @$case;

	reload_with($settings);
	like(error(), qr/ERROR:  $sqlstate.*\Q$words\E.*HINT/s, "cuda with $settings");
}

change_setting($node, 'infer.device', 'cuda:1');
reload_with('');
like(error(), qr/no GPU with number 1.*finds 1/s, 'a card that is not there');
reload_with('devices=2');
is(sql($node, $ask) . placement($node, 'small'), "${answer}cuda:1|4", 'the second card');
change_setting($node, 'infer.device', 'auto');

# A layer of the real model is large enough to show in megabytes, and loading it runs nothing.
symlink InferTest::test_model('135m-q4_0.gguf'), InferTest::model_directory($node) . '/real.gguf'
  or die $!;
sql($node, q{SELECT infer_add_model('real', 'real.gguf', options => '{"gpu_layers": 3}')});
my $load = "SELECT infer_load_model('real')";

reload_with('memory=64');
my ($three) = error($load) =~ /That takes (\d+) MB/;
emulate("memory=$three");
sql($node, q{SELECT infer_alter_model('real', '{"gpu_layers": 20}')});
like(error($load), qr/53200.*for 20 of.*3 of its 30 layers would fit.*gpu_layers to 3/s,
	'too many layers are refused, even by auto');
sql($node, q{SELECT infer_alter_model('real', '{"gpu_layers": null}')});
sql($node, $load);
is(placement($node, 'real'), 'cuda:0+cpu|3', 'by default it takes as many as fit');
ok($node->log_contains(qr/"real.gguf" takes 3 of its 30 layers to GPU 0/), 'and the log says so');
emulate('');
$node->restart;
sql($node, $load);
is(placement($node, 'real'), 'cuda:0+cpu|3', 'it keeps that number after a restart with more room');
emulate('memory=' . ($three - 2));
like(error("SELECT infer_unload_model('real'); $load"), qr/2 of its 30 layers would fit/,
	'or less');

sql($node, qq{SELECT infer_alter_model('real', '{"gpu_layers": 0}'); $load});
sql($node, qq{SELECT infer_alter_model('real', '{"gpu_layers": null}'); $load});
is(placement($node, 'real'), 'cuda:0+cpu|2', 'a load with the option set makes it choose again');
truncate $_, 5 or die $! for glob $node->data_dir . '/pg_stat_tmp/infer-split-*';
emulate("memory=$three");
sql($node, "SELECT infer_unload_model('real'); $load");
is(placement($node, 'real'), 'cuda:0+cpu|3', 'and so does a damaged record');
sql($node, "SELECT infer_drop_model('real')");

emulate('');
is(sql($node, $ask) . placement($node, 'small'), "${answer}cuda:0|4", 'auto uses a sound card');

# A restart of the cluster would end this connection.
my $bystander = $node->background_psql('postgres');

for my $function (qw(cuMemcpyHtoDAsync cuMemcpyDtoHAsync cuMemcpyDtoDAsync cuLaunchKernel),
	qw(cuStreamSynchronize cuStreamBeginCapture cuStreamEndCapture cuGraphInstantiate cuGraphLaunch))
{
	my $before = restarts();
	my $offset = -s $node->logfile;

	# A first step makes the engine read the settings, and leaves a page to be copied.
	reload_with('');
	sql($node, "SELECT infer_load_model('small')");
	emulate("fail=$function once=1");
	sql($node, q{SELECT infer_generate('Once', max_tokens => 1, options => '{"raw": true}')});
	is(sql($node, $ask), $answer, "a job outlives a failure of $function");
	is(restarts(), $before + 1, 'the engine was restarted');
	ok($node->log_contains(qr/lost its GPU.*$function gave error/, $offset), 'and the log says why');
}

my $stream = "SELECT count(*) FROM infer_stream($call)" =~ s/"regex": "[^"]*"/"ignore_eos": true/r;
$stream =~ s/max_tokens => 6/max_tokens => 100/;
emulate('fail=cuStreamSynchronize after=30 once=1 error=700');
like(error($stream), qr/38000.*lost its GPU.*error 700/s, 'a stream that has begun fails');

sql($node, $ask);
my $engine = engine_pid($node);
change_setting($node, 'infer.stall_timeout', '2s');
emulate('hang=cuStreamSynchronize after=30 once=1');
like(error($stream), qr/stopped responding/, 'a driver that hangs');
ok(!is_running($engine), 'costs the engine');
change_setting($node, 'infer.stall_timeout', '1min');
is($bystander->query_safe($ask), $answer, 'and nothing else');
$bystander->quit;

SKIP:
{
	skip 'this machine has a driver', 2 if `PATH=\$PATH:/sbin ldconfig -p` =~ /libcuda\.so\.1/;
	delete $ENV{LD_LIBRARY_PATH};
	$node->restart;
	is(sql($node, $ask) . placement($node, 'small'), "${answer}cpu|0", 'auto without a driver');
	change_setting($node, 'infer.device', 'cuda');
	like(error(), qr/55000.*could not load the CUDA driver.*libcuda/s, 'cuda without a driver');
}

done_testing();
