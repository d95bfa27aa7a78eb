# A Hugging Face folder with a tiny llama model in it, and a reader for the GGUF files made from it.
package TinyModel;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Path qw(make_path);
use JSON::PP;
use List::Util qw(product);

our @EXPORT = qw(read_file read_gguf write_file);

my $JSON = JSON::PP->new->utf8->canonical;

sub read_file
{
	my ($path) = @_;

	open my $file, '<:raw', $path or die "could not read $path: $!";
	local $/;
	return scalar <$file>;
}

sub write_file
{
	my ($path, $bytes) = @_;

	open my $file, '>:raw', $path or die "could not write $path: $!";
	print {$file} $bytes;
	close $file or die "could not write $path: $!";
	return $path;
}

# Tokens 0 to 255 are bytes, 256 and 257 are merges, 258 to 261 are added, and 262 and 263 pad.
sub tokenizer
{
	my $spare  = 256;
	my @tokens = map { chr(chr =~ /[!-~\xa1-\xac\xae-\xff]/ ? $_ : $spare++) } 0 .. 255;
	my @added  = ([ '<s>', 1 ], [ '<stop>', 1 ], [ '<|turn|>', 0 ], [ '<think>', 0 ]);
	my $id     = 258;

	push @tokens, 'th', 'the';
	return {
		model => {
			type   => 'BPE',
			vocab  => { map { $tokens[$_] => 0 + $_ } 0 .. $#tokens },
			merges => [ 't h', 'th e' ], },
		added_tokens => [ map { { id => $id++, content => $_->[0], special => \$_->[1] } } @added ],
		normalizer   => undef,
		pre_tokenizer => { type => 'ByteLevel', add_prefix_space => \0, use_regex => \1 }, };
}

# Change {files} (a hash is JSON), {tensors} (name => shape), {dtype} or {shards}, then call files().
sub new
{
	my ($class, %config) = @_;
	my $ffn   = $config{intermediate_size} //= 96;
	my %layer = (
		'input_layernorm'          => [64],
		'post_attention_layernorm' => [64],
		'self_attn.q_proj'         => [ 64,   64 ],
		'self_attn.k_proj'         => [ 32,   64 ],
		'self_attn.v_proj'         => [ 32,   64 ],
		'self_attn.o_proj'         => [ 64,   64 ],
		'mlp.gate_proj'            => [ $ffn, 64 ],
		'mlp.up_proj'              => [ $ffn, 64 ],
		'mlp.down_proj'            => [ 64,   $ffn ]);

	return bless {
		dtype   => 'F32',
		shards  => 1,
		tensors => {
			'model.embed_tokens.weight' => [ 264, 64 ],
			'model.norm.weight'         => [64],
			map { ("model.layers.0.$_.weight" => $layer{$_}) } keys %layer },
		files => {
			'config.json' => {
				model_type              => 'llama',
				architectures           => ['LlamaForCausalLM'],
				num_hidden_layers       => 1,
				hidden_size             => 64,
				num_attention_heads     => 8,
				num_key_value_heads     => 4,
				vocab_size              => 264,
				max_position_embeddings => 512,
				%config },
			'tokenizer.json'        => tokenizer(),
			'tokenizer_config.json' =>
			  { bos_token => '<s>', eos_token => '<stop>', chat_template => '{{ messages }}' }, },
	}, $class;
}

# A model that reads every message.  With a seed its weights are random; without one its logits are
# all equal, so that what it samples depends only on the prompt.
sub chatting
{
	my ($class, $seed, %config) = @_;
	my $self = $class->new(%config);

	@$self{qw(seed weight)} = ($seed, 0.01);
	$self->{files}{'tokenizer_config.json'}{chat_template} =
	  '{% for message in messages %}{{ message.content }}{% endfor %}';
	return $self;
}

# Every weight in row i is i mod 128, which each type holds exactly.  A vector is one column.
sub weights
{
	my ($self, $shape) = @_;
	my ($rows, @rest)  = @$shape;
	my $floats =
	  defined $self->{seed}
	  ? pack('f<*', map { rand(2) - 1 } 1 .. product(@$shape))
	  : join '', map { pack('f<', $self->{weight} // $_ % 128) x product(@rest) } 0 .. $rows - 1;

	return $self->{dtype} eq 'BF16' ? join('', unpack '(x2 a2)*', $floats) : $floats;
}

sub safetensors
{
	my ($self, @names) = @_;
	my %header = (__metadata__ => { format => 'pt' });
	my $data   = '';

	srand $self->{seed} if defined $self->{seed};
	for my $name (@names)
	{
		my $begin = length $data;

		$data .= $self->weights($self->{tensors}{$name});
		$header{$name} = {
			dtype        => $self->{dtype},
			shape        => [ map { 0 + $_ } @{ $self->{tensors}{$name} } ],
			data_offsets => [ $begin, length $data ] };
	}
	return pack('Q</a', $JSON->encode(\%header)) . $data;
}

# File name => bytes.  An entry of {files} overrides a generated file, or removes it if undefined.
sub files
{
	my ($self) = @_;
	my @names = sort keys %{ $self->{tensors} };
	my %shard_of =
	  map { $names[$_] => 'part-' . $_ % $self->{shards} . '.safetensors' } 0 .. $#names;
	my %files;

	if ($self->{shards} == 1)
	{
		$files{'model.safetensors'} = $self->safetensors(@names);
	}
	else
	{
		for my $shard (values %shard_of)
		{
			$files{$shard} //= $self->safetensors(grep { $shard_of{$_} eq $shard } @names);
		}
		$files{'model.safetensors.index.json'} = { weight_map => \%shard_of };
	}
	%files = (%files, %{ $self->{files} });
	return {
		map  { $_ => ref $files{$_} ? $JSON->encode($files{$_}) : $files{$_} }
		grep { defined $files{$_} } keys %files };
}

sub save
{
	my ($self, $folder) = @_;
	my $files = $self->files;

	make_path($folder);
	write_file("$folder/$_", $files->{$_}) for keys %$files;
	return $folder;
}

# Adds it to a database of a running node.
sub add_to
{
	my ($self, $node, $name, $database) = @_;
	my $folder = $self->save($node->basedir . "/$name");

	$node->safe_psql($database // 'postgres',
		"SET client_min_messages = error; SELECT infer_add_model('$name', '$folder')");
	return;
}

# Returns key => value, and tensor name => {type, shape, data}; data runs to the end of the file.
sub read_gguf
{
	my $bytes   = read_file(shift);
	my %formats = (4 => 'V',   5 => 'l<',  6 => 'f<',   7 => 'C', 8 => 'Q</a');
	my %types   = (0 => 'f32', 1 => 'f16', 2 => 'q4_0', 8 => 'q8_0');
	my $at      = 8;
	my $take    = sub {
		my @values = unpack "\@$at $_[0] .", $bytes;

		$at = pop @values;
		return wantarray ? @values : $values[0];
	};
	my ($ntensors, $nkeys) = $take->('Q< Q<');
	my (%keys, %tensors);

	for (1 .. $nkeys)
	{
		my ($key,  $type)  = $take->('Q</a V');
		my ($item, $count) = $type == 9 ? $take->('V Q<') : ();

		$keys{$key} =
		  $type == 9 ? [ $take->("($formats{$item})$count") ] : $take->($formats{$type});
	}
	for (1 .. $ntensors)
	{
		my ($name, @shape)  = $take->('Q</a V/Q<');
		my ($type, $offset) = $take->('V Q<');

		$tensors{$name} = { type => $types{$type}, shape => \@shape, offset => $offset };
	}
	$_->{data} = substr $bytes, $at + -$at % 32 + $_->{offset} for values %tensors;
	return (\%keys, \%tensors);
}

1;
