# Each program in examples/ gives what psql gives, directly and through PgBouncer.  Those that
# stream print while the engine is still generating.
use strict;
use warnings FATAL => 'all';

use lib 'test/clients';

use ClientTest;
use InferCalls;
use JSON::PP;
use PostgreSQL::Test::Utils;
use Test::More;

my $node    = client_node();
my %ports   = (direct => $node->port, pooled => start_pooler($node));
my $classes = PostgreSQL::Test::Utils::tempdir();

system_or_bail('javac', '-Xlint:all', '-Werror', '-d', $classes, glob 'examples/*.java');

sub command
{
	my ($example, $port) = @_;

	return $example =~ /^(\w+)\.java$/
	  ? ('java', '-Dfile.encoding=UTF-8', '-cp', "$ENV{JDBC_JAR}:$classes", $1, jdbc_url($port))
	  : ($ENV{PSYCOPG_PYTHON}, "examples/$example", conninfo($port));
}

# What the clients call, and how long it may be, is the role's setting.
sub use_model
{
	my ($model, $max_tokens) = @_;

	sql(
		$node, qq{
		ALTER ROLE app SET infer.model = $model;
		ALTER ROLE app SET infer.max_tokens = $max_tokens;
		ALTER ROLE app SET client_min_messages = error;
		SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'app'});
	return;
}

sub quoted { return "'" . ($_[0] =~ s/'/''/gr) . "'" }

sub reply { return sql($node, "SELECT infer_generate(${\ quoted($_[0]) }, max_tokens => 12)") }

sub label
{
	return sql($node, "SELECT infer_classify(${\ quoted($_[0]) }, '{billing,delivery,login}')");
}

# Turns the lines of asynchronous.py into a line for each answer.
sub assembled
{
	my @answers;

	$answers[ $_->[0] ] .= $_->[1] for map { decode_json($_) } split /\n/, $_[0];
	return join '', map { "$_\n" } @answers;
}

my @messages = ("I can't sign in.", 'My parcel, "the big one", is 100% late?');
my @replies  = map { reply($_) . "\n" } @messages;
my $facts    = sql(
	$node, qq{SELECT infer_extract(${\ quoted($messages[0]) },
	'{"type": "object", "properties": {"urgent": {"type": "boolean"}}, "required": ["urgent"]}')});
my $plain = $replies[0] . join('', map { label($_) . ": $_\n" } @messages) . "$facts\n";

my %examples = (
	'plain.py'        => { inputs => \@messages,        expected => $plain },
	'Plain.java'      => { inputs => \@messages,        expected => $plain },
	'streaming.py'    => { inputs => [ $messages[0] ], expected => $replies[0], begun => qr/./s },
	'Streaming.java'  => { inputs => [ $messages[0] ], expected => $replies[0], begun => qr/./s },
	'asynchronous.py' => {
		inputs   => \@messages,
		expected => join('', @replies),
		filter   => \&assembled,
		begun    => qr/\A(?=.*^\[0, )(?=.*^\[1, )/ms });

is_deeply([ sort keys %examples ], [ sort map { s{.*/}{}r } glob 'examples/*.{py,java}' ],
	'every example is tested');

use_model('small', 12);
for my $route (sort keys %ports)
{
	for my $name (sort keys %examples)
	{
		my $example = $examples{$name};
		my $output  = output_of(command($name, $ports{$route}), @{ $example->{inputs} });

		$output = $example->{filter}->($output) if $example->{filter};
		is($output, $example->{expected}, "$name, $route");
	}
}

# A client that waited for the last row would print nothing for hours.
use_model('endless', 900_000);
for my $route (sort keys %ports)
{
	for my $name (grep { $examples{$_}{begun} } sort keys %examples)
	{
		my $inputs = $examples{$name}{inputs};
		my $client = start_client(command($name, $ports{$route}), @$inputs);

		$client->{run}->pump until $client->{output} =~ $examples{$name}{begun};
		is(sql($node, "SELECT count(*) FROM infer_activity WHERE state = 'decode'"),
			scalar @$inputs, "$name, $route: pieces arrive before the statement ends");
		$client->{run}->kill_kill;
		wait_until($node, 'NOT EXISTS (TABLE infer_activity)');
	}
}

done_testing();
