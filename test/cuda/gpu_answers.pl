# Through SQL, a model on the emulated GPU gives the CPU's answers: whole, split and overflowing.
use strict;
use warnings FATAL => 'all';

use EmulatedGpu;
use InferCalls;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = gpu_node('answers', models => [ real => '135m-f16.gguf' ]);

sub alter
{
	return sql($node, "SELECT infer_alter_model('$_[0]', '$_[1]')");
}

sub answers
{
	my ($name) = @_;
	my $model = "model => '$name'";

	return sql($node, "SELECT infer_embed(repeat('text ', n), $model) FROM generate_series(1, 7, 3) n")
	  if sql($node, "SELECT kind FROM infer_models WHERE name = '$name'") eq 'embedding';
	return sql($node, <<~"SQL");
		SELECT array_agg(logprob) FROM infer_logprobs('The same bits on every device, to the last.', $model);
		SELECT infer_generate('Row ' || n, $model, max_tokens => 4, temperature => n,
		                      options => '{"raw": true, "top_k": 30, "regex": "[a-z]{4}"}')
		FROM generate_series(0, 1) n
		SQL
}

change_setting($node, 'infer.device', 'cuda');

# One of each architecture, and the variants that differ in more than their constants.
for my $family (qw(llama mistral qwen2 qwen3 qwen3-embedding gemma3-capped phi2 phi3-long smollm3),
	qw(granite gpt2 bert))
{
	add_family($node, $family, $family, '{"gpu_layers": 0}');
	my $expected = answers($family);

	is(placement($node, $family), 'cpu|0', "$family: no layers on the GPU");
	alter($family, '{"gpu_layers": null}');
	is(answers($family), $expected, "$family: whole");
	like(placement($node, $family), qr/^cuda:0\|[24]$/, "$family: all of it is on the GPU");
	alter($family, '{"gpu_layers": 1}');
	is(answers($family), $expected, "$family: split");
	is(placement($node, $family), 'cuda:0+cpu|1', "$family: the view shows the split");
	sql($node, "SELECT infer_drop_model('$family')");
}

# The GPU gets the least memory that will do, which holds fewer tokens than these prompts have.
add_family($node, 'tight', 'phi2', '{"gpu_layers": 0}');
my $scan = q{SELECT infer_generate(repeat(md5(n::text), 6), model => 'tight', max_tokens => 2,
                                   options => '{"raw": true, "regex": "[a-z]{2}"}')
             FROM generate_series(1, %d) n};
my $expected = sql($node, sprintf $scan, 12);

alter('tight', '{"gpu_layers": 2}');
emulate('memory=64');
my ($least) = error_of($node, "SELECT infer_load_model('tight')") =~ /That takes (\d+) MB/;
emulate("memory=$least");
sql($node, "SELECT infer_load_model('tight')");
my $downloaded = emulator_count('bytes_down');
is(sql($node, sprintf $scan, 12), $expected, 'a scan that overflows the GPU');
cmp_ok(emulator_count('bytes_down') - $downloaded, '>', 100_000, 'pages went to the host');

my $cached   = sql($node, "SELECT cached_tokens FROM infer_stats WHERE model = 'tight'");
my $uploaded = emulator_count('bytes_up');
is(sql($node, sprintf $scan, 1), $expected =~ s/\n.*//sr, 'its first row again');
is(sql($node, "SELECT cached_tokens - $cached FROM infer_stats WHERE model = 'tight'"),
	191, 'is a hit');
cmp_ok(emulator_count('bytes_up') - $uploaded, '>', 100_000, 'whose pages came back');

# Its own file serves as its draft, which does not fit beside it until there is more memory.
sub load_with_draft
{
	my $offset = -s $node->logfile;

	sql($node, "SELECT infer_unload_model('tight')");
	is(sql($node, sprintf $scan, 1), $expected =~ s/\n.*//sr, 'the same answer with a draft model');
	return slurp_file($node->logfile, $offset);
}

add_family($node, 'draft', 'phi2', '{}');
alter('tight', '{"draft_model": "draft"}');
like(load_with_draft(), qr/without its draft.*not enough GPU memory/, 'which is left out');
emulate('');
unlike(load_with_draft(), qr/without its draft/, 'unless there is room');

# The tolerance is that of accuracy.pl, and the fixture holds transformers' values.
my $fixture = slurp_file('test/fixtures/logprobs.json');
my $compare = <<~"SQL";
	SELECT avg(abs(logprob - (c->'logprobs'->>(n - 1))::float8)), count(*), array_agg(logprob)
	FROM jsonb_path_query_first(\$json\$$fixture\$json\$, '\$.cases[0]') c,
	     infer_logprobs(split_part(c->>'text', '.', 1), model => 'real')
	SQL
my $on_gpu = sql($node, $compare);
my ($error, $ntokens) = split /\|/, $on_gpu;

is(placement($node, 'real'), 'cuda:0|30', 'SmolLM2-135M is on the GPU');
cmp_ok($error, '<=', 0.005, sprintf('its mean error over %d tokens is %.4f', $ntokens, $error));
change_setting($node, 'infer.device', 'cpu');
is(sql($node, $compare), $on_gpu, "its log-probabilities are the CPU's");
is(placement($node, 'real'), 'cpu|0', 'the setting moved it to the CPU');

done_testing();
