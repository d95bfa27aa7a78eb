# Downloading from hf://, against mock servers on 127.0.0.1.
use strict;
use warnings FATAL => 'all';

use Digest::SHA    qw(sha256_hex);
use File::Basename qw(basename);
use FindBin;
use IPC::Run;
use Test::More;
use Time::HiRes qw(sleep);

use lib $FindBin::RealBin;
use ImportTest;
use MockHub;
use TinyModel;

my $SOURCE  = 'hf://owner/tiny';
my $WEIGHTS = 'model.safetensors';
my $files   = TinyModel->new->files;
my $expected =
  import_ok('from disk', fresh_folder(), TinyModel->new->save(fresh_folder() . '/tiny'));
my $sha256 = sha256_hex(read_file($expected));
my $hub;

$files->{'quants/small.gguf'} = read_file($expected);

sub serve
{
	my ($hook, %options) = @_;

	$hub = MockHub->new(delete $options{files} // $files, hook => $hook, %options);
	$ENV{HF_ENDPOINT} = "$hub->{url}/";
	return;
}

# Serve with a hook that sees only requests of one method for the weights.
sub serve_weights
{
	my ($method, $hook) = @_;

	return serve(sub { $hook->(@_) if "$_[0]{method} $_[0]{file}" eq "$method $WEIGHTS" });
}

sub set_status
{
	my ($response, $status, %headers) = @_;

	%$response = (status => $status, headers => \%headers, body => 'not the file');
	return;
}

sub gives_model
{
	my ($name, $directory, @arguments) = @_;
	my $path = import_ok($name, $directory // fresh_folder(), @arguments ? @arguments : $SOURCE);

	return is(basename($path), basename($expected), "$name gives the same file");
}

# Expects a failure that may leave a download to resume, and returns the directory.
sub failed
{
	my ($pattern) = @_;
	my $directory = fresh_folder();

	like((run_command(engine(), 'import', '--directory', $directory, $SOURCE))[2],
		$pattern, "$pattern");
	return $directory;
}

# The range of each request for the weights.
sub ranges
{
	return join ' ', map { /bytes=(\S+)/ ? $1 : 'all' } @{ $hub->requests(qr/^GET .*$WEIGHTS/) };
}

sub wait_until
{
	my ($condition) = @_;

	for (1 .. 3000)
	{
		return 1 if $condition->();
		sleep 0.01;
	}
	return 0;
}

# Starts a command whose download stops at byte 5000, and returns once those bytes are on disk.
sub start_stuck
{
	my ($directory, @command) = @_;

	serve_weights(GET => sub { @{ $_[1] }{qw(cut hang)} = (5000, 1) if $_[0]{nth} == 1 });

	my $process =
	  IPC::Run::start([ @command, '--directory', $directory, $SOURCE ], \undef, '>&', \my $out);

	wait_until(
		sub {
			grep { ((-s $_) || 0) == 5000 } glob "$directory/.partial-*/*";
		}) or die 'no download';
	return $process;
}

subtest 'sources' => sub {
	my $sharded = TinyModel->new;

	serve();
	gives_model('a repository');
	is_deeply(
		$hub->requests(qr{/main/}),
		['HEAD /owner/tiny/resolve/main/config.json'],
		'one request names the branch, and the rest its commit');
	gives_model('a pull request', undef, "$SOURCE\@refs/pr/1");
	is(
		basename(import_ok('a GGUF file', fresh_folder(), "$SOURCE\@main/quants/small.gguf")),
		'small-' . substr($sha256, 0, 16) . '.gguf',
		'is taken as it is');

	my (undef, $out) =
	  run_command(engine(), 'import', '--report', '--directory', fresh_folder(), $SOURCE);

	like($out, qr/$sha256\0$MockHub::COMMIT\0/, 'the commit is reported');
	import_fails('a wrong revision', qr/It has no revision "v9"/,   "$SOURCE\@v9");
	import_fails('a wrong file',     qr/could not find "big.gguf"/, "$SOURCE/big.gguf");
	import_fails('an escaping path', qr/invalid model source/,      "$SOURCE/../other/x.gguf");

	$sharded->{shards} = 3;
	serve(undef, files => $sharded->files);
	gives_model('shards');
	serve(undef, files => { 'small.gguf' => 'GGUF' });
	import_fails('a repository of GGUF files', qr{name one: hf://owner/tiny/FILE.gguf}, $SOURCE);
	serve(undef, files => TinyModel->new(model_type => 'mamba')->files);
	import_fails('another architecture', qr/architecture "mamba"/, $SOURCE);
	is_deeply($hub->requests(qr/safetensors/), [], 'before any weights are asked for');
};

subtest 'commits' => sub {
	serve(sub { set_status($_[1], 404) if $_[0]{revision} eq 'main' });
	gives_model('a pinned commit', undef, '--revision', $MockHub::COMMIT, $SOURCE);

	serve(sub { set_status($_[1], 404) if $_[0]{revision} ne 'main' });
	gives_model('a mirror that only knows branches');
	gives_model('a lost commit', undef, '--revision', 'a' x 40, '--sha256', $sha256, $SOURCE);
	import_fails('one with no checksum', qr/could not find/, '--revision', 'a' x 40, $SOURCE);

	serve_weights(HEAD => sub { $_[1]{headers}{'X-Repo-Commit'} = 'b' x 40 });
	is_deeply([ grep { !/^\./ } @{ entries(failed(qr/changed during the download/)) } ],
		[], 'no model');
};

subtest 'tokens and redirects' => sub {
	my $storage = MockHub->new($files, hook => sub { $_[1]{headers} = { ETag => 'f' x 64 } });
	my $etag    = sha256_hex($files->{$WEIGHTS});
	my $gate    = sub {
		my ($request, $response) = @_;

		return set_status($response, 401)
		  if ($request->{headers}{authorization} // '') ne 'Bearer hf_x';
		return set_status($response, 307, Location => "/owner/tiny/resolve/main/$request->{file}")
		  if $request->{file} =~ /json/ && $request->{revision} ne 'main';
		return unless $request->{file} eq $WEIGHTS;
		return set_status(
			$response, 302,
			Location        => "$storage->{url}/owner/tiny/resolve/main/$WEIGHTS",
			'X-Linked-ETag' => qq("$etag"),
			'X-Linked-Size' => length $files->{$WEIGHTS});
	};

	serve($gate);
	import_fails('no token', qr/was denied.*HF_TOKEN is not set.*spelling/s, $SOURCE);
	local $ENV{HF_TOKEN} = "hf_x\n";
	gives_model('a token');
	is_deeply(
		$storage->requests(qr/./),
		["GET /owner/tiny/resolve/main/$WEIGHTS"],
		'which the storage server never sees');
	$etag = 'e' x 64;
	serve($gate);
	import_fails('a wrong linked checksum', qr/wrong checksum/, $SOURCE);

	serve_weights(HEAD => sub { set_status($_[1], 403) });
	import_fails('a gated model', qr/accept its terms/, $SOURCE);
	serve(sub { set_status($_[1], 302, Location => '/again') });
	import_fails('a loop', qr/redirected too many times/, $SOURCE);
	$ENV{HF_TOKEN} = "hf_x\r\nHost: other";
	import_fails('a token of two lines', qr/HF_TOKEN .* white space/, $SOURCE);
};

subtest 'passing failures' => sub {
	serve_weights(
		GET => sub {
			set_status($_[1], $_[0]{nth} == 1 ? 503 : 429, 'Retry-After' => 0) if $_[0]{nth} < 4;
		});
	gives_model('a busy server');
	serve_weights(
		GET => sub { $_[1]{cut} = 1000 if $_[0]{nth} < 8; $_[1]{headers}{'Retry-After'} = 0 });
	gives_model('cut connections');
	is(ranges(), join(' ', 'all', map { "${_}000-" } 1 .. 7),
		'each resumes where the last stopped');
	serve_weights(
		GET => sub {
			@{ $_[1] }{qw(status body cut)} =
			  (200, $files->{$WEIGHTS}, $_[0]{nth} == 1 ? 999 : undef);
		});
	gives_model('a server that ignores ranges');

	local $ENV{HF_HUB_DOWNLOAD_TIMEOUT} = 1;
	serve_weights(GET => sub { @{ $_[1] }{qw(cut hang)} = (0, 1) if $_[0]{nth} == 1 });
	gives_model('a stall');
};

subtest 'lasting failures' => sub {
	serve(sub { set_status($_[1], 500, 'Retry-After' => 0) });
	import_fails('a broken server', qr/answered with status 500/, $SOURCE);
	is(scalar @{ $hub->requests(qr/./) }, 5, 'after five attempts');
	serve_weights(GET => sub { substr($_[1]{body}, -1) ^= "\1" });
	import_fails('a damaged download', qr/wrong checksum/, $SOURCE);
	serve_weights(HEAD => sub { $_[1]{headers}{'X-Linked-Size'} = '9' x 17 });
	import_fails('a file larger than the disk', qr/not enough free space/, $SOURCE);
	is(ranges(), '', 'before it is asked for');
	serve(sub { @{ $_[1] }{qw(headers body)} = ({}, '<html>Log in</html>') });
	import_fails('a login page', qr/"config.json" is an HTML page/, $SOURCE);

	serve_weights(GET =>
		  sub { $_[0]{nth} == 1 ? $_[1]{cut} = 700 : set_status($_[1], 502, 'Retry-After' => 0) });

	my $directory = failed(qr/answered with status 502/);

	write_file($_, 'x' x 700) for grep {
		-s == 700 } glob "$directory/.partial-*/*";
	serve();
	gives_model('a later import', $directory);
	is(ranges(), '700- all', 'resumes, and starts again if what it found was damaged');
};

for my $signal (qw(TERM INT KILL))
{
	my $directory = fresh_folder();
		local $SIG{INT} = 'DEFAULT';
		my $process = start_stuck($directory, engine(), 'import');

		$process->signal($signal);
		$process->finish;
		is($process->full_result, $signal eq 'KILL' ? 9 : 1 << 8, "SIG$signal stops an import");
		like("@{ entries($directory) }", qr/^\.partial-\w+$/, 'and leaves only the download');
		gives_model('the next import', $directory);
		is(ranges(), 'all 5000-', 'by resuming');
	  }

	  subtest 'two imports of a source, and the death of a backend' => sub {
		my $directory = fresh_folder();
		my $backend =
		  start_stuck($directory, 'sh', '-c', '"$@" & wait', 'sh', engine(), 'import', '--report');
		my ($out, $err) = ('', '');
		my $stuck = $hub;    # a mock serves one client at a time

		serve();

		my $second = IPC::Run::start([ engine(), 'import', '--directory', $directory, $SOURCE ],
			\undef, \$out, \$err, IPC::Run::timeout(20));

		$second->pump until $err =~ /waiting for another import/;
		$backend->signal('KILL');
		ok($second->finish, 'the second goes on once the first has lost its parent');
		is(ranges(), '5000-', 'from where that stopped');
		is_deeply(entries($directory), [ basename($expected) ], 'and only the model is left');
		$backend->finish;
	  };

	subtest 'a proxy' => sub {
		my $proxy = MockHub->new($files);

		serve();
		local $ENV{http_proxy} = $proxy->{url};
		gives_model('through it');
		ok(@{ $proxy->requests(qr/^GET \Q$hub->{url}\E.*$WEIGHTS/) }, 'the proxy is asked');
		is_deeply($hub->requests(qr/./), [], 'and the hub is not');
	};

	subtest 'TLS' => sub {
		my @tls   = map { fresh_folder() . "/$_.pem" } qw(certificate key);
		my $plain = MockHub->new($files);
		my ($status, undef, $err) = run_command(
			qw(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=mock),
			qw(-addext subjectAltName=IP:127.0.0.1 -out), $tls[0], '-keyout', $tls[1]);

		die $err if $status != 0;
		serve(undef, tls => \@tls);
		import_fails('an unknown certificate', qr/certificate.*hint: Set SSL_CERT_FILE/s, $SOURCE);
		local $ENV{SSL_CERT_FILE} = $tls[0];
		gives_model('a trusted one');
		serve(sub { set_status($_[1], 302, Location => "$plain->{url}/") }, tls => \@tls);
		import_fails('a redirect to plain HTTP', qr/insecure address/, $SOURCE);
	};

	undef $hub;
	done_testing();
