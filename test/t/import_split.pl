# A split GGUF file becomes one file, from a path and from hf://, or is refused by the part's name.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename);
use FindBin;
use Test::More;

use lib $FindBin::RealBin;
use ImportTest;
use InferTest;
use MockHub;
use TinyModel;

my %TYPES     = (f32 => [ 0, 4 ], f16 => [ 1, 2 ], q8_0 => [ 8, 34 / 32 ]);
my $ALIGNMENT = 64;
my $whole =
  import_ok('a model', fresh_folder(), TinyModel->new(seed => 1)->save(fresh_folder() . '/tiny'));
my ($keys, $tensors) = read_gguf($whole);
my @names = sort keys %$tensors;

sub padded
{
	return $_[0] . "\0" x (-length($_[0]) % $ALIGNMENT);
}

sub data_of
{
	my ($tensor) = @_;
	my ($columns, $rows) = @{ $tensor->{shape} };

	return substr $tensor->{data}, 0, $columns * ($rows // 1) * $TYPES{ $tensor->{type} }[1];
}

# The first part has the whole file's keys, which end where its table of tensors begins.
sub part
{
	my ($number, $count, @own) = @_;
	my $bytes = read_file($whole);
	my $model = substr $bytes, 24, index($bytes, pack 'Q</a', 'token_embd.weight') - 24;
	my ($table, $data) = ('', '');

	for my $name (@own)
	{
		my $tensor = $tensors->{$name};

		$table .= pack('Q</a V/Q<', $name, @{ $tensor->{shape} })
		  . pack('V Q<', $TYPES{ $tensor->{type} }[0], length $data);
		$data .= padded(data_of($tensor));
	}
	return padded(
		pack('a4 V Q< Q<', 'GGUF', 3, 0 + @own, 4 + ($number ? 0 : keys %$keys))
		  . ($number ? '' : $model)
		  . pack('(Q</a V v)2', 'split.no', 2, $number, 'split.count', 2, $count)
		  . pack('(Q</a V V)2', 'split.tensors.count', 5, 0 + @names, 'general.alignment', 4,
			$ALIGNMENT)
		  . $table) . $data;
}

# File name => bytes, given each part's tensors.
sub parts
{
	my @shares = @_;

	return {
		map {
			sprintf('tiny-%05d-of-%05d.gguf', $_ + 1, 0 + @shares) =>
			  part($_, 0 + @shares, @{ $shares[$_] })
		} 0 .. $#shares };
}

# Returns the path of the first.
sub save
{
	my ($files, $folder) = (@_, fresh_folder());

	chmod 0755, $folder or die $!;
	return (map { write_file("$folder/$_", $files->{$_}) } sort keys %$files)[0];
}

my $three = parts([], [ @names[ 0 .. 4 ] ], [ @names[ 5 .. $#names ] ]);
my ($FIRST, $SECOND, $THIRD) = sort keys %$three;
my $joined = import_ok('three parts', fresh_folder(), save($three));

sub changed
{
	my %files = (%$three, @_);

	return { map { $_ => $files{$_} } grep { defined $files{$_} } keys %files };
}

subtest 'the result' => sub {
	my ($new_keys, $new_tensors) = read_gguf($joined);
	my $two = parts([ reverse @names[ 3 .. $#names ] ], [ @names[ 0 .. 2 ] ]);

	like(basename($joined), qr/^tiny-[0-9a-f]{16}\.gguf$/, 'is named after the model');
	is_deeply($new_keys, $keys, 'has its keys');
	ok(data_of($new_tensors->{$_}) eq data_of($tensors->{$_}), $_) for @names;
	is(basename(import_ok('two parts', fresh_folder(), save($two))),
		basename($joined), 'does not depend on the cuts');
};

subtest 'faults' => sub {
	my $other = parts([], [ @names[ 0 .. 4 ] ], [ @names[ 6 .. $#names ] ]);
	my $twice = parts([], [ @names[ 0 .. 4 ] ], [ @names[ 4 .. $#names ] ]);

	import_fails('a missing part', qr/part 3 .*"$THIRD", is missing/, save(changed($THIRD, undef)));
	import_fails('a later part', qr/is part 2 of 3.*-00001-of-00003/s, save(changed($FIRST, undef)));
	import_fails(
		'a renamed part',
		qr/other parts.*does not end in/s,
		save(changed($FIRST => undef, 'a.gguf' => $three->{$FIRST})));
	import_fails(
		'a cut part',
		qr/truncated \(part 2\)/,
		save(changed($SECOND => substr $three->{$SECOND}, 0, -100)));
	import_fails('a wrong part', qr/named as part 2 of 3/, save(changed($SECOND, $three->{$THIRD})));
	import_fails('a lost tensor',     qr/should hold 11 tensors, but hold 10/, save($other));
	import_fails('a repeated tensor', qr/"$names[4]" occurs twice/,            save($twice));
};

subtest 'inspect' => sub {
	my ($status, $out, $err) = run_command(engine(), 'inspect', save($three));

	like("$status $out", qr/^0 .*parts +3\n.*tensors +11,.*can be run +yes/s, 'sees all the parts');
	($status, $out, $err) = run_command(engine(), 'inspect', save(changed($SECOND, undef)));
	like("$out$err", qr/architecture +llama.*can be run +no.*"$SECOND", is missing/s, 'or says why not');
};

my $hub = MockHub->new(
	{
		(map { ("q8/$_" => $three->{$_}) } keys %$three),
		(map { ("some/$_" => $three->{$_}) } $FIRST, $SECOND) });
$ENV{HF_ENDPOINT} = $hub->{url};
import_fails('a part that the hub lacks', qr/"$THIRD", is missing/, "hf://owner/tiny/some/$FIRST");

subtest 'through SQL' => sub {
	my $node    = infer_node('split', models => []);
	my %sources = (
		whole     => save({ 'whole.gguf' => read_file($whole) }),
		path      => save($three),
		hub       => "hf://owner/tiny/q8/$FIRST",
		directory => basename(save($three, model_directory($node))));
	my %scores;

	for my $name (sort keys %sources)
	{
		$node->safe_psql('postgres', "SELECT infer_add_model('$name', '$sources{$name}')");
		$scores{$name} = $node->safe_psql('postgres',
			"SELECT logprob FROM infer_logprobs('hello there', model => '$name') ORDER BY n");
	}
	like($scores{whole}, qr/^-\d/m, 'the whole file runs');
	is($scores{$_}, $scores{whole}, "and so do the parts, from the $_") for qw(path hub directory);
	is(grep({ /^tiny-[0-9a-f]{16}/ } @{ entries(model_directory($node)) }), 1, 'as one file');
	$node->stop;
};

undef $hub;
done_testing();
