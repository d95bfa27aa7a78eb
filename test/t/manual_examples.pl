# Runs every ```sql block of the manual.  A page has a database and a session of its own, in which
# its blocks run in order.  docs/development.md says how to write a block.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;
use TinyModel;

my $node = infer_node('main', models => [], conf => 'max_worker_processes = 16');

# Whatever host a page names, it reaches this server.  These places are databases on it.
my $remote = infer_node('remote', models => [], init => [ allows_streaming => 'logical' ]);
my %REMOTE = (shard => 'app', publisher => 'shop');

sub is_available
{
	return sql($node, "SELECT count(*) FROM pg_available_extensions WHERE name = '$_[0]'");
}

sub offer_models
{
	my ($server) = @_;

	symlink test_model($_), model_directory($server) . "/$_" or die "could not link $_: $!"
	  for qw(135m-q8_0.gguf 135m-q4_0.gguf minilm-f16.gguf);
	return;
}

# The test model that stands in for a source on the hub or on disk.
sub stand_in
{
	my ($source) = @_;

	return 'minilm-f16.gguf' if $source =~ /MiniLM|embedding|bge|e5/i;
	return $source =~ /135M/ ? '135m-q4_0.gguf' : '135m-q8_0.gguf';
}

sub runnable
{
	my ($text) = @_;
	my ($host, $port) = ($remote->host, $remote->port);

	$text =~ s{'((?:hf://|/srv/)[^']*)'}{"'" . stand_in($1) . "'"}ge;
	$text =~ s{\bhost '[^']*'}{host '$host', port '$port'}g;
	$text =~ s{\bhost=[\w.-]+}{host=$host port=$port}g;

	# Free text may be cut short, but a structured answer needs room to end.
	return 'SET infer.max_tokens = ' . ($text =~ /infer_extract|infer_json|schema/ ? 200 : 8) . ";\n$text";
}

# The statements that give a page what it uses and does not create.
sub set_up
{
	my ($text) = @_;
	my %models = (small => 'hf://360M', mini => 'hf://MiniLM', large => 'hf://1.7B');
	my %uses   = (small => qr/infer/, mini => qr/infer_embed|'mini'/, large => qr/'large'/);
	my @statements;

	if ($text =~ /infer/ && $text !~ /^CREATE EXTENSION (IF NOT EXISTS )?infer\b/m)
	{
		push @statements, 'CREATE EXTENSION infer;';
		push @statements, "SELECT infer_add_model('$_', '$models{$_}');"
		  for grep { $text =~ $uses{$_} && $text !~ /infer_add_model\('$_'/ } qw(small mini large);
	}
	for my $table (split /\n\n/, slurp_file('test/t/manual/tables.sql'))
	{
		my ($name) = $table =~ /^CREATE TABLE (\w+)/ or next;

		push @statements, $table if $text =~ /\b$name\b/ && $text !~ /CREATE (TABLE|VIEW) $name\b/;
	}
	return join "\n", @statements;
}

# Each returns SQL that meets a need, or nothing if this server cannot.
my %NEEDS = (
	'pgvector'            => sub { is_available('vector')  ? '' : undef },
	'pg_cron'             => sub { is_available('pg_cron') ? '' : undef },
	'a model that thinks' => sub {
		my $model = TinyModel->chatting(undef, max_position_embeddings => 8192);

		$model->{files}{'tokenizer_config.json'}{chat_template} .= '<think>';
		$model->add_to($node, 'thinker', $_[0]);
		return 'SET infer.model = thinker;';
	});

sub run_block
{
	my ($session, $block, $database) = @_;
	my ($need)   = $block->{text} =~ /^-- Needs ([^.,]+)/m;
	my @expected = $block->{text} =~ /-- (ERROR: +.*)/g;
	my $first    = !defined $need ? '' : $NEEDS{$need} && $NEEDS{$need}->($database);

  SKIP:
	{
		skip "$block->{place} needs $need", 1 unless defined $first;

		my $output = finish_query(start_query(undef, $first . runnable($block->{text}), $session));
		my @errors = $output =~ /((?:ERROR|FATAL|PANIC|error): +.*|invalid command.*)/g;

		s/: +/: / for @errors, @expected;
		is_deeply(\@errors, \@expected, $block->{place}) or diag $output;
	}
	return;
}

# Work that the blocks left to the background has to succeed too.
sub check_background
{
	my ($server, $database, $name) = @_;

	return unless sql($server, q{SELECT count(*) FROM pg_extension WHERE extname = 'infer'}, $database);
	return unless sql($server, 'SELECT EXISTS (TABLE infer_jobs) OR EXISTS (TABLE infer_requests)', $database) eq 't';
	sql($server, q{SELECT infer_alter_job(name, mode => 'continuous') FROM infer_jobs WHERE mode = 'manual';
		SELECT infer_resume_job(name) FROM infer_jobs WHERE state = 'paused'}, $database);
	wait_for_jobs($server, $database);
	is( sql($server, q{
			SELECT message FROM infer_job_errors
			UNION ALL SELECT error FROM infer_jobs WHERE error IS NOT NULL
			UNION ALL SELECT error FROM infer_requests WHERE error IS NOT NULL}, $database),
		'', "$name: its jobs and requests succeed");
	return;
}

sub run_blocks
{
	my ($server, $database, $name, @blocks) = @_;

	sql($server, qq{CREATE DATABASE "$database"});
	sql($server, runnable(set_up(join '', map { $_->{text} } @blocks)), $database);

	my $session = $server->background_psql($database, on_error_stop => 0);

	run_block($session, $_, $database) for @blocks;
	$session->quit;
	check_background($server, $database, $name);
	return;
}

# "-- On the coordinator" and the like put a block in a database apart.
sub run_page
{
	my ($page) = @_;
	my ($database) = lc($page) =~ /([\w-]+)\.md$/;
	my (%blocks, @places);

	for my $block (code_blocks($page))
	{
		my $place = $block->{text} =~ /\A-- On (?:a|the|each) (\w+)/ ? $1 : '';

		if ($block->{language} eq 'sql')
		{
			push @places, $place unless $blocks{$place};
			push @{ $blocks{$place} }, $block;
		}
		elsif ($block->{language} eq '' && $block->{text} =~ /\A\s*(SELECT|CREATE|ALTER|CALL|GRANT)\b/)
		{
			fail("$block->{place} is SQL, but is not marked as such");
		}
	}
	for my $place (@places)
	{
		my @where = $REMOTE{$place} ? ($remote, $REMOTE{$place}) : ($node, $database . $place);

		run_blocks(@where, $page . ($place && " on the $place"), @{ $blocks{$place} });
	}
	return;
}

offer_models($_) for $node, $remote;
sql($remote, 'CREATE ROLE app LOGIN SUPERUSER');
if (is_available('pg_cron'))
{
	$node->append_conf('postgresql.conf', <<~'CONF');
		shared_preload_libraries = 'infer, pg_cron'
		cron.database_name = jobs
		cron.use_background_workers = on
		CONF
	$node->restart;
}
run_page($_) for pages();

done_testing();
