# Each version that can be installed, once updated, equals a fresh install of the newest.
#
# Made-up later versions, in a copy of the installation, show that the comparison finds faults.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use OtherEngine;
use PostgreSQL::Test::Utils;
use Test::More;
use TinyModel;

# The copy's shared files are one link. A tree of links can take more scripts.
my ($bin, $shared) = split /\n/, (run_command([qw(pg_config --bindir --sharedir)]))[0];
my $own_shared = use_engine($ENV{INFER_ENGINE}) =~ s{\Q$bin\E/infer-engine$}{$shared}r;
unlink $own_shared or die $!;
system_or_bail('cp', '--recursive', '--symbolic-link', $shared, $own_shared);

my $node = infer_node('upgrade', models => []);
my $newest = sql($node, "SELECT default_version FROM pg_available_extensions WHERE name = 'infer'");
my $scripts = "$own_shared/extension";
my $databases = 0;

sub install
{
	my ($version) = @_;
	my $database = 'db' . ++$databases;

	sql($node, "CREATE DATABASE $database");
	sql($node, "CREATE EXTENSION infer VERSION '$version'", $database);
	return $database;
}

# Only this mode of pg_dump shows an extension's members. It adds OIDs, ages and counts, which differ.
sub definitions
{
	my ($database) = @_;
	my ($dump, $errors) =
	  run_command([ 'pg_dump', '--binary-upgrade', '--schema-only', $node->connstr($database) ]);

	die $errors if $errors ne '';
	return join "\n", grep({ !/^--|^\\|binary_upgrade_|setval|relfrozenxid|^WHERE oid = '\d+';/ } split /\n/, $dump),
	  sql(
		$node, q{
		SELECT member::regclass::text, condition
		FROM pg_extension, unnest(extconfig, extcondition) AS dumped (member, condition) ORDER BY 1},
		$database);
}

my $STATE = q{
	SELECT name, sha256 FROM infer_models;
	SELECT name, expression, state, pending FROM infer_jobs;
	SELECT id, arguments FROM infer_requests;
	SELECT infer_generate('Hi', max_tokens => 8, temperature => 1)};

# An old version's SQL must also work with this library: a DBA restarts first, and updates later.
sub check_update
{
	my ($from, $to) = @_;
	my $database = install($from);

	TinyModel->chatting(1)->add_to($node, 'tiny', $database);
	sql(
		$node, q{
		CREATE TABLE t (id int PRIMARY KEY, answer text);
		INSERT INTO t VALUES (1), (2);
		SELECT infer_create_job('j', 't', 'answer', 'infer_generate(id::text, max_tokens => 1)', mode => 'manual');
		SELECT infer_submit('Hi', max_tokens => 1)}, $database);
	my $before = sql($node, $STATE, $database);

	sql($node, "ALTER EXTENSION infer UPDATE TO '$to'", $database);
	is(sql($node, $STATE, $database), $before, "$from to $to: models, jobs and requests are kept");
	$node->safe_psql($database, "CALL infer_run_job('j')");
	is(sql($node, 'SELECT count(answer) FROM t', $database), 2, "$from to $to: the job goes on");
	sql($node, "SELECT infer_drop_job('j'); DROP TABLE t", $database);
	is_deeply([ split /\n/, definitions($database) ], [ split /\n/, definitions(install($to)) ],
		"$from to $to: equals a fresh install");
	return;
}

my @released = map { m{/infer--([^-]+)\.sql$} } glob "$scripts/infer--*.sql";
ok(grep({ $_ eq $newest } @released), 'the newest version has a script of its own');
is( sql(
		$node, qq{
		SELECT string_agg(source, ' ') FROM pg_extension_update_paths('infer')
		WHERE target = '$newest' AND path IS NULL}),
	'',
	'and every other version leads to it');
check_update($_, $newest) for grep { $_ ne $newest } @released;

my %steps = (
	function => 'CREATE FUNCTION infer_next() RETURNS int LANGUAGE sql RETURN 1;',
	comment => "COMMENT ON VIEW infer_stats IS 'new';",
	privilege => 'REVOKE SELECT ON infer_activity FROM PUBLIC;',
	dumping => q{SELECT pg_catalog.pg_extension_config_dump('infer_job_queue', 'WHERE lane < 2');});
my $all_steps = join "\n", @steps{ sort keys %steps };

write_file("$scripts/infer--next.sql", read_file("$scripts/infer--$newest.sql") . $all_steps);
write_file("$scripts/infer--$newest--next.sql", $all_steps);
check_update($newest, 'next');

my $fresh = definitions(install('next'));
for my $forgotten (sort keys %steps)
{
	my $database = install($newest);

	write_file("$scripts/infer--$newest--next.sql", $all_steps =~ s/\Q$steps{$forgotten}//r);
	sql($node, "ALTER EXTENSION infer UPDATE TO 'next'", $database);
	ok(definitions($database) ne $fresh, "an update that forgets a $forgotten step is found out");
}

done_testing();
