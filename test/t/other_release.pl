# A program of another release, installed under a running server, is refused and does nothing.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use OtherEngine;
use PostgreSQL::Test::Utils;
use Test::More;
use TinyModel;

my $program = use_engine($ENV{INFER_ENGINE});
my $original = read_file($program);
my ($version) = (run_command([ $program, '--version' ]))[0] =~ /(\S+)$/;
my $node = infer_node('other_release', models => [ small => '135m-q4_0.gguf', draft => '135m-q4_0.gguf' ]);
my $directory = model_directory($node);
my $source = test_model('minilm-q8_0.gguf');

sub install
{
	my ($bytes) = @_;

	chmod 0755, write_file("$program.new", $bytes) or die $!;
	rename "$program.new", $program or die $!;
	return;
}

# The program's HELLO frame, with its header, holds the version that it compares.
my $header = pack 'x16 L x4', 32;
my $name = pack 'a28', $version;
my ($protocol) = map { unpack 'L' } $original =~ /\Q$header\E(....)\Q$name/s or die 'found no HELLO';

my %uses = (
	serve => "SELECT infer_generate('x', on_error => 'null')",
	import => "SELECT infer_add_model('a', '$source')",
	'check-template' => q{SELECT infer_alter_model('small', '{"chat_template": "x"}')},
	'check-draft' => q{SELECT infer_alter_model('small', '{"draft_model": "draft"}')});

sub is_refused
{
	my ($command, $its_protocol, $its_version) = @_;
	my $ours = "release $version with protocol $protocol";
	my $its = "release $its_version with protocol $its_protocol";

	install($original =~ s/\Q$header\E....\Q$name/$header . pack 'L a28', $its_protocol, $its_version/ser);
	like(
		error_of($node, "\\set VERBOSITY verbose\n$uses{$command}"),
		qr/0A000: program "infer-engine" does not match.*\Q$ours, and the program is $its.\E\nHINT: .*restart/s,
		"$command of $its");
	return;
}

is_refused($_, $protocol, '99.0') for sort keys %uses;
is_refused('serve', $protocol + 1, $version);
{
	local $ENV{INFER_LIBRARY_RELEASE} = "$version/" . ($protocol + 1);
	like(`'$ENV{INFER_ENGINE}' import --directory '$directory' '$source'`,
		qr/^\0{16}.{12}\Q$name\E\z/s, 'the program answers a library of another protocol with its HELLO');
}
is(join(' ', sort(slurp_dir($directory))), '. .. 135m-q4_0.gguf', 'no import has made a file');
is(sql($node, 'SELECT max(restarts) FROM infer_stats'), 0, 'a refusal is not tried again');

install($original);
is(sql($node, "SELECT infer_count_tokens('x')"), 1, 'the right program works without a restart');

done_testing();
