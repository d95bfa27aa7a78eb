# How a model file gets into the directory, what a backend is told, and "infer-engine inspect".
use strict;
use warnings FATAL => 'all';

use Digest::SHA    qw(sha256_hex);
use File::Basename qw(basename);
use FindBin;
use POSIX qw(mkfifo);
use Test::More;

use lib $FindBin::RealBin;
use ImportTest;
use TinyModel;

my $scratch   = fresh_folder();
my $folder    = TinyModel->new->save("$scratch/tiny");
my $converted = import_ok('a conversion', fresh_folder(), $folder);
my $bytes     = read_file($converted);
my $sha256    = sha256_hex($bytes);
my $gguf      = write_file("$scratch/my model.GGUF", $bytes);
my $name      = 'my_model-' . substr($sha256, 0, 16) . '.gguf';

# The last WireImportReport, as its kind and then the fields of a result or an error.
sub report
{
	my (undef, $out) = run_command(engine(), 'import', '--report', @_);
	my $last = (unpack '(a1168)*', $out)[-1];
	my $kind = unpack 'x4 V', $last;

	return [ $kind, unpack $kind == 1 ? 'x8 Z256 Z65 Z65 Z32 Z16 x6 Q< l< x5 C' : 'x8 V Z320', $last ];
}

sub done
{
	my ($file, $created) = @_;

	return [ 1, $file, $sha256, '', 'llama', 'q8_0', length $bytes, 512, $created ];
}

sub altered
{
	my ($from, $to) = @_;

	return write_file(fresh_folder() . '/altered.gguf', $bytes =~ s/\Q$from/$to/gr);
}

subtest 'publishing' => sub {
	my $directory = fresh_folder();

	is_deeply(report('--directory', $directory, '--', $gguf), done($name, 1), 'a copy');
	ok(read_file("$directory/$name") eq $bytes, 'has the same bytes');

	my $inode = (stat "$directory/$name")[1];

	is_deeply(report('--directory', $directory, $gguf), done($name, 0), 'a second import');
	is((stat "$directory/$name")[1], $inode, 'leaves the file alone');
	write_file("$directory/$name", 'x' x length $bytes);
	import_ok('a third', $directory, '--sha256', uc $sha256, $gguf);
	ok(read_file("$directory/$name") eq $bytes, 'repairs a damaged one');

	write_file("$directory/mine.gguf", $bytes);
	is_deeply(
		report('--directory', $directory, "$directory/./mine.gguf"),
		done('mine.gguf', 0),
		'a file in the directory is used where it lies');
	is_deeply(report('--output', "$directory/out.bin", $folder), done('out.bin', 1), '--output');
	is_deeply(entries($directory), [ 'mine.gguf', $name, 'out.bin' ], 'nothing else is left');
	is(basename(import_ok('an imported file', fresh_folder(), $converted)),
		basename($converted), 'keeps its name');
	is_deeply(
		report('--directory', $directory, "$directory/mine.gguf", '--quantize', 'q3'),
		[ 2, 2, 'invalid quantization "q3"' ],
		'an error is reported');
};

subtest 'a full disk' => sub {
	for my $source ($folder, $gguf)
	{
		my $directory = fresh_folder();
		my (undef, undef, $err) = run_command('sh', '-c', 'ulimit -f 20; exec "$@"',
			'sh', engine(), 'import', '--directory', $directory, $source);

		like($err, qr/could not write file.*hint: Free some space/s, 'is named');
		is_deeply(entries($directory), [], 'and leaves nothing behind');
	}
};

subtest 'abandoned work' => sub {
	my $directory = fresh_folder();
	my ($old, $recent, $foreign) = map { "$directory/.partial-$_" } '0' x 16, '1' x 16, 'notes';

	for my $workspace ($old, $recent, $foreign)
	{
		mkdir $workspace or die $!;
		write_file("$workspace/$_", 'x') for qw(download draft);
	}
	utime 0, time - 2 * 86400, "$old/download", "$foreign/download" or die $!;
	run_command(engine(), 'import', '--directory', $directory, $gguf);
	ok(!-e $old, 'goes once it is stale');
	is_deeply(entries($recent),  ['download'],         'a recent download stays');
	is_deeply(entries($foreign), [qw(download draft)], 'other folders are not touched');
};

mkfifo("$scratch/fifo", 0600) or die $!;
like(
	(run_command(engine(), 'import', '--output', "$scratch/fifo", $gguf))[2],
	qr/is not a regular file/,
	'--output replaces only a file');
import_fails('a missing file', qr/could not open model source/, "$scratch/none.gguf");
import_fails('a FIFO',         qr/is not a regular file/,       "$scratch/fifo");
import_fails('a foreign file', qr/not a GGUF file/,             "$folder/model.safetensors");
import_fails('an empty file',  qr/not a GGUF file/, write_file("$scratch/empty", ''));
import_fails('a web page',     qr/is an HTML page/, write_file("$scratch/page",  '<html>'));
import_fails('a cut file',     qr/truncated/, write_file("$scratch/cut", substr $bytes, 0, -40));
import_fails('another architecture',  qr/architecture "mamba"/,     altered('llama', 'mamba'));
import_fails('another pre-tokenizer', qr/pre-tokenizer "gpt-9"/,    altered('gpt-2', 'gpt-9'));
import_fails('other bytes',      qr/SHA-256 is $sha256, not 0{64}/, '--sha256', '0' x 64, $folder);
import_fails('a short checksum', qr/invalid checksum/,              '--sha256', 'abc',    $gguf);

subtest 'inspect' => sub {
	my ($status, $out, $err) = run_command(engine(), 'inspect', $gguf);

	is($status, 0, 'succeeds');
	like($out, qr/^$_$/m, $_)
	  for 'architecture +llama', 'KV heads +4', 'weights +47808', 'vocabulary +264 items',
	  'tensors +11, 3 of them f32, 8 of them q8_0', 'chat template +14 bytes', 'can be run +yes';

	($status, $out) = run_command(engine(), 'inspect', altered('{{ messages', '{% messages'));
	like("$status $out", qr/^0 .*chat template +unusable: /s, 'a broken template is only noted');
	($status, $out) = run_command(engine(), 'inspect', altered('{{ messages }}', '{{ 1 | wrap }}'));
	like($out, qr/chat template +unusable: .*"wrap"/, 'as is one that fails when it is rendered');
	like((run_command(engine(), 'inspect', $folder))[2], qr/is a folder.*import/s, 'a folder');

	($status, $out, $err) = run_command(engine(), 'inspect', altered('llama', "ll\ema"));
	like(
		$out,
		qr/architecture +ll\?ma\n.*KV heads +4.*can be run +no/s,
		'describes what it refuses');
	like(
		($status >> 8) . $err,
		qr/^1.*architecture .* is not supported/,
		'and fails with the reason');
};

done_testing();
