# A stand-in for huggingface.co on 127.0.0.1, which serves one repository and misbehaves on demand.
package MockHub;

use strict;
use warnings FATAL => 'all';

use Digest::SHA qw(sha1_hex sha256_hex);
use File::Temp  qw(tempdir);
use IO::Socket::INET;
use IPC::Open2;
use POSIX       qw(_exit);
use Time::HiRes qw(sleep);

our $COMMIT = 'c0' x 20;

# MockHub->new(FILES, hook => CODE, tls => [CERTIFICATE, KEY])
#
# The hook is given each request {method, file, revision, headers, nth} and the usual response
# {status, headers, body}, which it may change; nth counts requests of that method and file from 1.
# With {cut} the connection closes after that many bytes of the body, and with {hang} it then waits.
sub new
{
	my ($class, $files, %options) = @_;
	my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 8) or die "listen: $!";
	my $address  = '127.0.0.1:' . $listener->sockport;
	my $self     = bless {
		%options,
		files => $files,
		url   => ($options{tls} ? 'https' : 'http') . "://$address",
		log   => tempdir(CLEANUP => 1) . '/log', }, $class;

	# Core Perl has no TLS, so openssl listens in our place and relays through pipes.
	if (my $tls = $options{tls})
	{
		close $listener;
		$self->{relay} =
		  open2(my $in, my $out, 'sh', '-c', 'exec openssl s_server "$@" 2>/dev/null',
			'sh', '-quiet', '-accept', $address, '-cert', $tls->[0], '-key', $tls->[1]);
		$self->spawn(sub { $self->answer($in, $out) until eof $in });
		sleep 0.02 until IO::Socket::INET->new($address) || waitpid($self->{relay}, POSIX::WNOHANG);
	}
	else
	{
		$self->spawn(
			sub {
				while (my $client = $listener->accept) { $self->answer($client, $client) }
			});
	}
	return $self;
}

sub spawn
{
	my ($self, $serve) = @_;

	$self->{pid} = fork // die "fork: $!";
	return if $self->{pid};
	local $SIG{PIPE} = 'IGNORE';
	alarm 300;    # in case the test is killed
	eval { $serve->(); 1 } or warn $@;
	_exit(0);
}

sub DESTROY
{
	my ($self) = @_;
	local $?;

	for my $pid (grep { defined } @$self{qw(pid relay)})
	{
		kill 'KILL', $pid;
		waitpid $pid, 0;
	}
	return;
}

# A line for each request so far that matches: method, target, range and authorization.
sub requests
{
	my ($self, $pattern) = @_;

	open my $log, '<', $self->{log} or return [];
	chomp(my @lines = <$log>);
	return [ grep { /$pattern/ } @lines ];
}

sub usual_response
{
	my ($self, $request) = @_;
	my $body = $self->{files}{ $request->{file} };
	my ($from) = ($request->{headers}{range} // '') =~ /^bytes=(\d+)-$/;

	return { status => 404, headers => { 'X-Error-Code' => 'RevisionNotFound' }, body => '' }
	  unless $request->{revision} =~ /^(main|refs%2Fpr%2F1|$COMMIT)$/;
	return { status => 404, headers => { 'X-Error-Code' => 'EntryNotFound' }, body => '' }
	  unless defined $body;

	my $etag    = $request->{file} =~ /\.json$/ ? sha1_hex($body) : sha256_hex($body);
	my %headers = (ETag => qq("$etag"), 'X-Repo-Commit' => $COMMIT);

	$headers{'Content-Range'} = sprintf 'bytes %d-%d/%d', $from, length($body) - 1, length $body
	  if $from;
	return { status => $from ? 206 : 200, headers => \%headers, body => substr $body, $from // 0 };
}

sub read_request
{
	my ($self,     $in)     = @_;
	my ($method,   $target) = split ' ', <$in> // return;
	my ($revision, $file)   = $target =~ m{/owner/tiny/resolve/([^/]+)/(.+)$};
	my %headers;

	while ((<$in> // '') =~ /^([^:]+): (.*)\r$/)
	{
		$headers{ lc $1 } = $2;
	}
	open my $log, '>>', $self->{log} or die "could not write $self->{log}: $!";
	print {$log} join(' ', $method, $target, grep { defined } @headers{qw(range authorization)}),
	  "\n";
	close $log;
	$file //= '';
	return {
		method   => $method,
		file     => $file,
		revision => $revision // '',
		headers  => \%headers,
		nth      => ++$self->{seen}{"$method $file"} };
}

sub answer
{
	my ($self, $in, $out) = @_;
	my $request  = $self->read_request($in) // return;
	my $response = $self->usual_response($request);

	$self->{hook}->($request, $response) if $self->{hook};

	my $body = $response->{body};
	my %headers =
	  ('Content-Length' => length $body, Connection => 'close', %{ $response->{headers} });

	$body = $request->{method} eq 'HEAD' ? '' : substr $body, 0, $response->{cut} // length $body;
	print {$out} "HTTP/1.1 $response->{status} Mock\r\n",
	  (map { "$_: $headers{$_}\r\n" } sort keys %headers), "\r\n", $body;
	$out->flush;
	readline $in if $response->{hang};    # until the client leaves
	return;
}

1;
