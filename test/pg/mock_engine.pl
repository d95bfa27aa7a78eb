#!/usr/bin/env perl
# Stands in for "infer-engine serve", to commit the faults that a real engine should not.
#
# It echoes each input, unless the input names a fault.  Every other command goes to the real program.
use strict;
use warnings FATAL => 'all';

use constant { HELLO => 0, BEGIN_JOB => 1, MORE => 2, CANCEL => 3, SHARE => 4, READY => 5, STATUS => 6 };
use constant { OUTPUT => 7, DONE => 8, FAILED => 9 };
use constant { HEADER => 'Q L S S L L', PAYLOAD_BYTES => 8000 };

exec $ENV{INFER_ENGINE}, @ARGV if $ARGV[0] ne 'serve';
open my $socket, '+<&=', 3 or die "no socket: $!";

# A job is [id, client, slot].
sub send_frame
{
	my ($job, $kind, $payload) = @_;

	syswrite $socket, pack(HEADER, @$job, $kind, length $payload, 0) . $payload;
	return;
}

my $engine = [ 0, 0, 0 ];
my ($kv_limit, $is_stuck, @held) = (0, 0);
my (%requests, %sizes);
my %faults = (
	'short frame' => sub { syswrite $socket, 'x' },
	'long frame' => sub { send_frame($_[0], OUTPUT, 'x' x (2 * PAYLOAD_BYTES)) },
	'unknown kind' => sub { send_frame($_[0], 99, '') },
	'short usage' => sub { send_frame($_[0], DONE, 'x') },
	'wild error' => sub { send_frame($_[0], FAILED, pack('L', 1 << 30) . "\xff" x 1152) },
	'wild slot' => sub {
		send_frame([ $_[0][0], 1 << 31, 65535 ], OUTPUT, 'stray');
		echo($_[0], 'ignored');
	},
	'bad text' => sub { echo($_[0], "a\xffb\0c") },
	'never ends' => sub { send_frame($_[0], OUTPUT, 'piece') },
	'count large' => sub { echo($_[0], scalar grep { $_ > 1 << 20 } values %sizes) },
	'crash' => sub { kill 'KILL', $$ },
	'hang' => sub { kill 'STOP', $$ },
	'crash once in the answer' => sub {
		return echo($_[0], 'whole') if !mkdir 'crashed';
		send_frame($_[0], OUTPUT, 'half');
		kill 'KILL', $$;
	},
	'stuck steps' => sub { $is_stuck = 1 });

sub send_status
{
	send_frame($engine, STATUS, pack('x64 Q x32', $kv_limit)) if !$is_stuck;
	return;
}

sub echo
{
	my ($job, $text) = @_;

	send_frame($job, OUTPUT, $_) for unpack '(a' . PAYLOAD_BYTES . ')*', $text;
	send_frame($job, DONE, pack('l4', 0, 1, 0, 1));
	return;
}

sub any_of { return $_[ rand @_ ]; }

sub random_bytes
{
	return pack 'C*', map { any_of((0) x 4, 1, 255, rand 256) } 1 .. $_[0];
}

# Often of the wrong type for its place.
sub random_json
{
	my ($depth) = @_;

	return any_of(('null') x 6, 'true', '1', '-1e400', '"a"', '"\u00e9\ud83d"', '"\u0000"', '[]', '{}')
	  if rand(3) < $depth + 0.5;
	return '[' . random_json($depth + 1) . ']' if rand() < 0.3;
	return '{' . join(',', map { "\"$_\":" . random_json($depth + 2) } qw(a b c value)) . '}';
}

sub send_noise
{
	my ($job, $seed) = @_;

	srand $seed;
	send_frame($engine, STATUS, random_bytes(104) . pack('Q L S', @$job) . random_bytes(18)) if rand() < 0.2;
	send_frame($job, OUTPUT, any_of(pack('l', rand(5) - 2), random_bytes(4 * int rand 5), random_bytes(rand 40),
		random_json(0), random_json(0) . "\x1e"))
	  for 1 .. any_of(0, 1, 1, 1, 3);
	send_frame($job, rand() < 0.9 ? (DONE, random_bytes(16)) : (FAILED, pack('L', rand 15) . random_bytes(1152)));
	send_status();
	return;
}

# The input is the last thing in a request without other fields, and never holds 0x00 or 0xff.
sub answer
{
	my ($job, $request) = @_;
	my $input = $request =~ s/.*[\0\xff]//sr;

	return $faults{$input}->($job) if $faults{$input};
	return $faults{$1}->($job) if $input =~ /^(crash|never ends) \.\.\./;
	return send_noise($job, $1) if $request =~ /noise (\d+)/;
	return push @held, [ $job, $input ] if $input =~ /^slow/;
	return echo($job, $input);
}

# Slow jobs end once nothing has come for a while, so they share the fate of those that follow them.
sub next_frame
{
	vec(my $readable = '', fileno $socket, 1) = 1;
	if (@held && !select $readable, undef, undef, 0.02)
	{
		echo(@$_) for splice @held;
	}
	sysread $socket, my $frame, 2 * PAYLOAD_BYTES or return;
	return $frame;
}

send_frame($engine, HELLO, pack('L a28', reverse split m{/}, $ENV{INFER_LIBRARY_RELEASE}));
send_frame($engine, READY, "\0" x 1172);

while (defined(my $frame = next_frame()))
{
	my ($id, $client, $slot, $kind, undef, $total, $payload) = unpack HEADER . ' a*', $frame;

	$kv_limit = unpack 'Q', $payload if $kind == SHARE;
	send_status() if $kind == SHARE || $kind == CANCEL;
	next if $kind != BEGIN_JOB && $kind != MORE;
	$sizes{$id} //= $total;
	$requests{$id} .= $payload;
	answer([ $id, $client, $slot ], delete $requests{$id}) if length $requests{$id} == $sizes{$id};
}
