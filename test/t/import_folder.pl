# Converting a Hugging Face folder: what the GGUF file holds, and what is refused.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename);
use File::Path     qw(make_path);
use FindBin;
use Test::More;

use lib $FindBin::RealBin;
use ImportTest;
use TinyModel;

my $LAYER = 'model.layers.0';
my $GPT4  = q{(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}}
  . q{| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+};

# A change is settings for config.json, or a function that edits the model and its files.
sub folder_with
{
	my ($change) = @_;
	my $model = TinyModel->new(ref $change eq 'HASH' ? %$change : ());

	$change->($model, $model->{files}) if ref $change eq 'CODE';
	return $model->save(fresh_folder() . '/tiny');
}

sub convert
{
	my ($name, $change, @options) = @_;

	return import_ok($name, fresh_folder(), @options, folder_with($change));
}

sub keys_of    { return (read_gguf(convert(@_)))[0] }
sub tensors_of { return (read_gguf(convert(@_)))[1] }

sub pretokenizer
{
	my ($files, @steps) = @_;

	$files->{'tokenizer.json'}{pre_tokenizer} = { type => 'Sequence', pretokenizers => \@steps };
	return;
}

my $plain = convert('a folder', {});

# Catalogs record checksums, so a change here would make infer_fetch_model() refuse their models.
is(basename($plain), 'tiny-q8_0-264a160b9fed9a6e.gguf',
	'the bytes are the same on every machine and in every release');

subtest 'keys' => sub {
	my ($keys) = read_gguf($plain);
	my %expected = (
		'general.architecture'          => 'llama',
		'llama.attention.head_count_kv' => 4,
		'llama.attention.key_length'    => 8,
		'llama.context_length'          => 512,
		'llama.rope.freq_base'          => 10000,
		'tokenizer.chat_template'       => '{{ messages }}',
		'tokenizer.ggml.add_bos_token'  => 0,
		'tokenizer.ggml.bos_token_id'   => 258,
		'tokenizer.ggml.eos_token_id'   => 259,
		'tokenizer.ggml.merges'         => [ 't h', 'th e' ],
		'tokenizer.ggml.pre'            => 'gpt-2');

	is_deeply({ %$keys{ keys %expected } }, \%expected, 'settings');
	is(
		"@{ $keys->{'tokenizer.ggml.tokens'} }[257 .. 263]",
		'the <s> <stop> <|turn|> <think> [PAD262] [PAD263]',
		'tokens');
	is("@{ $keys->{'tokenizer.ggml.token_type'} }[257 .. 263]", '1 3 3 3 4 5 5', 'their types');
};

subtest 'other spellings of the same model give the same file' => sub {
	my %spellings = (
		'BF16'                    => sub { $_[0]{dtype}  = 'BF16' },
		'shards'                  => sub { $_[0]{shards} = 3 },
		'stored RoPE frequencies' =>
		  sub { $_[0]{tensors}{"$LAYER.self_attn.rotary_emb.inv_freq"} = [4] },
		'nulls and defaults' => { head_dim => undef, rope_scaling => undef, rms_norm_eps => 1e-6 },
		'rope_parameters' => { rope_parameters => { rope_type => 'default', rope_theta => 10000 } },
		'no model_type'   => { model_type      => undef },
		'merges as pairs' =>
		  sub { $_[1]{'tokenizer.json'}{model}{merges} = [ [qw(t h)], [qw(th e)] ] },
		'a token added by the settings' => sub {
			$_[1]{'tokenizer_config.json'}{added_tokens_decoder} =
			  { 261 => pop @{ $_[1]{'tokenizer.json'}{added_tokens} } };
		},
		'special_tokens_map.json' => sub {
			$_[1]{'special_tokens_map.json'} =
			  { eos_token => { content => delete $_[1]{'tokenizer_config.json'}{eos_token} } };
		},
		'token ids in config.json' => sub {
			delete @{ $_[1]{'tokenizer_config.json'} }{qw(bos_token eos_token)};
			@{ $_[1]{'config.json'} }{qw(bos_token_id eos_token_id pad_token_id)} =
			  (258, [259], -1);
		},
		'named templates' => sub {
			$_[1]{'tokenizer_config.json'}{chat_template} = [
				{ name => 'default',  template => '{{ messages }}' },
				{ name => 'tool_use', template => 'other' } ];
		});

	is(basename(convert($_, $spellings{$_})), basename($plain), $_) for sort keys %spellings;
};

subtest 'paths' => sub {
	my $cache    = fresh_folder() . '/a cache/models--owner--tiny';
	my $snapshot = "$cache/snapshots/0123abc";

	TinyModel->new->save("$cache/blobs");
	make_path($snapshot);
	symlink "../../blobs/$_", "$snapshot/$_" or die $! for @{ entries("$cache/blobs") };
	is(basename(import_ok('a cache', fresh_folder() . '/new/model files', "$snapshot/")),
		basename($plain), 'is named after its repository');
	symlink 'gone', "$snapshot/generation_config.json" or die $!;
	import_fails('a broken link', qr/generation_config.json.*broken symbolic link/s, $snapshot);
	import_fails('the top of a cache', qr/has no file "config.json".*snapshots/s,    $cache);
};

subtest 'tensors' => sub {
	my $biased  = sub { $_[0]{tensors}{"$LAYER.self_attn.${_}_proj.bias"} = [32] for qw(k v) };
	my $copied  = sub { $_[0]{tensors}{'lm_head.weight'}                  = [ 264, 64 ] };
	my $headed  = sub { $copied->(@_); $_[0]{seed} = 1 };
	my $tensors = tensors_of('biases', $biased, '--quantize', 'f16');
	my @order   = (0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13);
	my $rows    = sub { [ unpack '(a128)12', $tensors->{"blk.0.$_[0].weight"}{data} ] };
	my $types   = sub {
		join ' ', map { $_->{type} // 'none' } @$tensors{ map { "$_.weight" } @_ };
	};

	is_deeply(
		$rows->($_),
		[ @{ [ unpack '(a128)16', $tensors->{'blk.0.attn_v.weight'}{data} ] }[@order] ],
		"the heads of $_ are interleaved") for qw(attn_q attn_k);
	is_deeply([ unpack 'f<12', $tensors->{'blk.0.attn_k.bias'}{data} ], \@order, 'and their bias');
	is_deeply([ unpack 'f<12', $tensors->{'blk.0.attn_v.bias'}{data} ], [ 0 .. 11 ],
		'but no other');

	$tensors = tensors_of('a tied head', { intermediate_size => 40 }, '--quantize', 'q4_0');
	is(
		$types->(qw(token_embd output output_norm blk.0.ffn_up blk.0.ffn_down)),
		'q8_0 none f32 q4_0 f16',
		'is Q8_0, and rows of 40 stay F16');
	$tensors = tensors_of('a separate head', $headed, '--quantize', 'Q4_0');
	is($types->(qw(token_embd output)), 'q4_0 q8_0', 'is Q8_0');
	$tensors = tensors_of('a head that repeats the embedding', $copied, '--quantize', 'q4_0');
	is($types->(qw(token_embd output)), 'q8_0 none', 'is stored once');
};

subtest 'RoPE scaling' => sub {
	my $keys    = keys_of('linear', { rope_scaling => { type => 'linear', factor => 4 } });
	my %llama3  = (rope_type => 'llama3', factor => 32, original_max_position_embeddings => 1024);
	my $tensors = tensors_of('llama3', { rope_parameters => { %llama3, rope_theta => 10000 } });

	is(join(' ', map { $keys->{"llama.rope.scaling.$_"} } qw(type factor)),
		'linear 4', 'is two keys');

	# transformers divides the four frequencies by these.
	is(
		sprintf('%.2f %.2f %.2f %.2f', unpack 'f<4', $tensors->{'rope_freqs.weight'}{data}),
		'1.00 1.00 4.26 32.00',
		'is a tensor');
};

subtest 'tokenizers' => sub {
	my $keys = keys_of(
		'as in Llama 3',
		sub {
			my (undef, $files) = @_;
			my $first = { SpecialToken => { id => '<s>' } };

			pretokenizer(
				$files,
				{ type => 'Split',     pattern   => { Regex => $GPT4 }, behavior => 'Isolated' },
				{ type => 'ByteLevel', use_regex => \0 });
			$files->{'tokenizer.json'}{model}{ignore_merges} = \1;
			$files->{'tokenizer.json'}{post_processor} =
			  { processors => [ { type => 'ByteLevel' }, { single => [$first] } ] };
			$files->{'generation_config.json'} = '{"eos_token_id": [261.0, 259, 260]}';
			$files->{'chat_template.jinja'}    = "\xef\xbb\xbfa\r\n{% broken\r\n";
		});

	is(join(' ', map { $keys->{"tokenizer.ggml.$_"} } qw(pre add_bos_token)), 'llama-bpe 1',
		'rule');
	is(join(' ', map { $keys->{"tokenizer.ggml.${_}_token_id"} } qw(eos eot eom)),
		'259 261 260', 'every token that ends generation');
	is($keys->{'tokenizer.chat_template'}, "a\n{% broken\n",
		'a template file wins, even if broken');
};

my @refusals = (
	[ qr/architecture "mamba" is not supported/, { model_type => 'mamba' } ],
	[
		qr/architecture "LlamaForTokenClassification"/,
		{ architectures => ['LlamaForTokenClassification'] } ],
	[ qr/RoPE scaling "dynamic" is not supported/, { rope_scaling => { rope_type => 'dynamic' } } ],
	[ qr/partial_rotary_factor "0.5"/,    { partial_rotary_factor => 0.5 } ],
	[ qr/activation function "gelu"/,     { hidden_act            => 'gelu' } ],
	[ qr/quantization method "awq"/,      { quantization_config   => { quant_method => 'awq' } } ],
	[ qr/It has no "hidden_size"/,        { hidden_size           => undef } ],
	[ qr/"vocab_size" is not an integer/, { vocab_size            => -3 } ],
	[ qr/"eos_token_id" is not a number/, { eos_token_id          => ['<stop>'] } ],
	[ qr/8 heads cannot share 3/,         { num_key_value_heads   => 3 } ],
	[ qr/q_proj.weight" should have 128 by 64 weights, but has 64 by 64/, { head_dim => 16 } ],
	[ qr/"model.layers.1.input_layernorm.weight" is missing/, { num_hidden_layers   => 2 } ],
	[ qr/"lm_head.weight" is missing/,                        { tie_word_embeddings => \0 } ],
	[ qr/"<think>" has id 261, but the model has only 261/,   { vocab_size          => 261 } ],
	[
		qr/cannot convert tensor "$LAYER.q_norm.weight"/,
		sub { $_[0]{tensors}{"$LAYER.q_norm.weight"} = [8] } ],
	[ qr/cannot convert tensor .* of type I32/, sub { $_[0]{dtype}         = 'I32' } ],
	[ qr/infinite, not a number, or too large/, sub { $_[0]{weight}        = 9**9**9 } ],
	[ qr/"config.json" is not valid JSON/,      sub { $_[1]{'config.json'} = '{"model_type": ' } ],
	[ qr/"config.json" is in UTF-16/,           sub { $_[1]{'config.json'} = "\xff\xfe{\0}\0" } ],
	[ qr/has no file "tokenizer.json"/,         sub { $_[1]{'tokenizer.json'} = undef } ],
	[ qr/are: .* byte_fallback/, sub { $_[1]{'tokenizer.json'}{model}{byte_fallback} = \1 } ],
	[ qr/tokenizer "Unigram"/, sub { $_[1]{'tokenizer.json'}{model}{type} = 'Unigram' } ],
	[ qr/are: NFKC ByteLevel/, sub { $_[1]{'tokenizer.json'}{normalizer} = { type => 'NFKC' } } ],
	[
		qr/are: Punctuation ByteLevel/,
		sub {
			pretokenizer($_[1], map { { type => $_ } } qw(Punctuation ByteLevel));
		}
	],
	[ qr/Two tokens have id 257/, sub { $_[1]{'tokenizer.json'}{model}{vocab}{he} = 257 } ],
	[ qr/vocab_size.*4194304/s, { vocab_size => (1 << 22) + 1 } ],
	[ qr/longer than 4096 bytes/, sub { $_[1]{'tokenizer.json'}{model}{vocab}{ 'x' x 4097 } = 262 } ],
	[
		qr/at most 256 bytes/,
		sub { push @{ $_[1]{'tokenizer.json'}{added_tokens} }, { id => 262, content => 'x' x 257, special => \1 } } ],
	[ qr/"config.json" is larger than/, sub { $_[1]{'config.json'} = ' ' x ((100 << 20) + 1) } ],
	[
		qr/more than 512 shards/,
		sub { $_[0]{shards} = 513; $_[0]{tensors}{"t$_"} = [1] for 1 .. 513 } ],
	[ qr/has no file "model.safetensors"/, sub { $_[1]{'model.safetensors'} = undef } ],
	[
		qr/has no file "part-1.safetensors"/,
		sub { $_[0]{shards} = 2; $_[1]{'part-1.safetensors'} = undef } ],
	[
		qr/"model.safetensors" is truncated/,
		sub { $_[1]{'model.safetensors'} = substr $_[0]->files->{'model.safetensors'}, 0, -1 } ],
	[
		qr/"model.safetensors" is only a Git LFS pointer/,
		sub { $_[1]{'model.safetensors'} = "version https://git-lfs.github.com/spec/v1\n" } ],
	[
		qr/"model.safetensors" is an HTML page/,
		sub { $_[1]{'model.safetensors'} = "\n<!DOCTYPE html><title>Log in</title>" } ]);

import_fails("a folder that gives $_->[0]", $_->[0], folder_with($_->[1])) for @refusals;

done_testing();
