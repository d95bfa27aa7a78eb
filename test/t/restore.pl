# Models travel by pg_dump and by replication, and their files by infer_fetch_model.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = infer_node('primary', models => [], init => [ allows_streaming => 1 ]);
my $source = $primary->basedir . '/source.gguf';
my $ask = 'SELECT infer_generate(' . CAPITAL . ')';
my $catalog = 'SELECT * FROM infer_model_catalog ORDER BY name';

symlink test_model('135m-q8_0.gguf'), $source or die $!;
sql(
	$primary, qq{
	CREATE ROLE team;
	SELECT infer_add_model('first', '$source', options => '{"allowed_role": "team", "chat_template": "x"}');
	SELECT infer_add_model('small', '$source', options => '{"context_length": 512, "kv_type": "q8_0", "draft_model": "first"}');
	SELECT infer_set_default_model('small');
	CREATE VIEW greeting AS SELECT piece FROM infer_stream('Hi');
	CREATE ROLE owner LOGIN;
	ALTER DATABASE postgres OWNER TO owner;
	ALTER VIEW greeting OWNER TO owner});
my $answer = sql($primary, $ask);
like($answer, qr/Paris/, 'the primary answers');

my $dump = $primary->basedir . '/dump';
$primary->command_ok([ 'pg_dump', '--username=owner', '--format=custom', "--file=$dump", 'postgres' ],
	"the database's owner can dump it");

# Its model directory is the default one.
my $fresh = PostgreSQL::Test::Cluster->new('fresh');
$fresh->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$fresh->start;
$fresh->command_ok([ 'pg_restore', '--exit-on-error', '--no-owner', '--dbname=postgres', $dump ],
	'it restores without the library preloaded, the files or the roles');
is(sql($fresh, $catalog), sql($primary, $catalog), 'with the same models');
is(sql($fresh, 'SELECT count(*) FROM infer_models'), 2, 'which can be listed');
for my $query (
	$ask, 'TABLE greeting', 'TABLE infer_activity',
	"SELECT infer_add_model('m', '$source')",
	"SELECT infer_drop_model('small')",
	map { "SELECT infer_${_}_model('small')" } qw(fetch load unload))
{
	like(error_of($fresh, $query), qr/not preloaded.*shared_preload_libraries/s,
		'not preloaded: ' . substr($query, 0, 25));
}

$fresh->append_conf('postgresql.conf', "shared_preload_libraries = 'infer'");
$fresh->restart;
like(error_of($fresh, $ask), qr/infer_fetch_model/, 'a call says how to get the missing file');
sql($fresh, "SELECT infer_fetch_model('small')");
is(sql($fresh, $ask), $answer, 'and then gives the same answer');
$fresh->stop;

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
my $directory = model_directory($standby);
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->append_conf('postgresql.conf', "infer.model_directory = '$directory'");
$standby->start;

unlink $source or die $!;
symlink test_model('135m-q4_0.gguf'), $source or die $!;
like(error_of($standby, "SELECT infer_fetch_model('small')"),
	qr/ERROR: .*SHA-256/s, 'a source that gives other bytes is refused');
is(sql($standby, "SELECT count(*) FROM pg_ls_dir('$directory')"), 0, 'and leaves no file');

unlink $source or die $!;
symlink test_model('135m-q8_0.gguf'), $source or die $!;
sql($standby, "SELECT infer_fetch_model('small')");
is(sql($standby, $ask), $answer, 'a standby fetches the file and answers');
like(error_of($standby, "SELECT infer_drop_model('small')"), qr/read-only/, 'but changes no model');

done_testing();
