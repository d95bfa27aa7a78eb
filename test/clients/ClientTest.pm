# A server that the role "app" reaches over TCP with a password, directly or through PgBouncer.
package ClientTest;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use InferCalls;
use InferTest;
use IO::Socket::INET;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Time::HiRes qw(sleep);
use TinyModel;

our @EXPORT = qw(client_node start_pooler conninfo jdbc_url start_client output_of);

$ENV{$_} or die qq{$_ is not set: use "make test-clients"} for qw(JDBC_JAR PGBOUNCER PSYCOPG_PYTHON);

# Other users of the machine can reach a TCP port.
open my $random, '<:raw', '/dev/urandom' or die "could not open /dev/urandom: $!";
read $random, my $bytes, 16;
my $PASSWORD = unpack 'H*', $bytes;
my @poolers;

# Its default model is "small".  The answers of "endless" cost little, and go on until max_tokens.
sub client_node
{
	my $node = infer_node('clients', conf => "listen_addresses = '127.0.0.1'");

	TinyModel->chatting(undef, max_position_embeddings => 1_000_000)->add_to($node, 'endless');
	sql($node, "CREATE ROLE app LOGIN PASSWORD '$PASSWORD'; GRANT CREATE ON SCHEMA public TO app");
	write_file($node->data_dir . '/pg_hba.conf',
		"local all all trust\nhost all app 127.0.0.1/32 scram-sha-256\n");
	$node->restart;
	$ENV{PGPASSWORD} = $PASSWORD;
	return $node;
}

# Runs examples/pgbouncer.ini on free ports, with any other settings given.  Returns its port.
sub start_pooler
{
	my ($node, %settings) = @_;
	my $port   = PostgreSQL::Test::Cluster::get_free_port();
	my $folder = PostgreSQL::Test::Utils::tempdir();
	my $config = read_file('examples/pgbouncer.ini');

	%settings = (%settings, listen_port => $port, auth_file => "$folder/userlist.txt");
	$config =~ s/ port=5432$/ port=${\ $node->port }/m or die 'the example names no server';
	$config =~ s/^$_ = .*\n//m for keys %settings;
	$config .= "$_ = $settings{$_}\n" for keys %settings;
	write_file($settings{auth_file}, qq{"app" "$PASSWORD"\n});

	my $pooler = IPC::Run::start([ $ENV{PGBOUNCER}, write_file("$folder/ini", $config) ],
		\undef, '&>', "$PostgreSQL::Test::Utils::log_path/pgbouncer-$port.log");
	push @poolers, $pooler;
	until (IO::Socket::INET->new("127.0.0.1:$port"))
	{
		$pooler->reap_nb;
		die 'PgBouncer did not start' unless $pooler->pumpable;
		sleep 0.02;
	}
	return $port;
}

END
{
	local $?;
	$_->kill_kill(grace => 1) for @poolers;
}

sub conninfo
{
	my ($port) = @_;

	return "host=127.0.0.1 port=$port dbname=postgres user=app";
}

sub jdbc_url
{
	my ($port) = @_;

	return "jdbc:postgresql://127.0.0.1:$port/postgres?user=app&password=$PASSWORD&prepareThreshold=0";
}

# Starts a program, and returns {run, output}.  The output has its errors too.
sub start_client
{
	my (@command) = @_;
	my $client = { output => '' };

	$client->{run} = IPC::Run::start(\@command, \undef, '&>', \$client->{output},
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	return $client;
}

sub output_of
{
	my $client = start_client(@_);

	$client->{run}->finish;
	return $client->{output};
}

1;
