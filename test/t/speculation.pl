# Speculation saves steps and changes no answer, and no call fails for the sake of a draft model.
use strict;
use warnings FATAL => 'all';

use File::Copy 'copy';
use InferCalls;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;
use TinyModel;

my $node = infer_node(
	'speculation',
	conf   => 'infer.threads = 1',
	models => [ small => '135m-q8_0.gguf', large => '135m-f16.gguf', mini => 'minilm-q8_0.gguf' ]);

# The output of a query, and what it adds to a model's counters.
sub measure
{
	my ($model, $query) = @_;
	my @counters = qw(steps draft_tokens accepted_tokens);
	my $stats    = 'SELECT ' . join(', ', @counters) . " FROM infer_stats WHERE model = '$model'";
	my @before   = split /\|/, sql($node, $stats);
	my %seen     = (output => sql($node, $query));
	my @after    = split /\|/, sql($node, $stats);

	$seen{ $counters[$_] } = $after[$_] - $before[$_] for 0 .. $#counters;
	return \%seen;
}

my $echo = q{repeat('The old mill stands by the river. ', 2) || 'The old mill stands by the sea. The'};
my $calls = qq{
	SELECT infer_generate($echo, max_tokens => 16, options => '{"raw": true}');
	SELECT string_agg(piece, '|' ORDER BY n) FROM infer_stream($echo, max_tokens => 16, seed => 3,
		temperature => 0.7, options => '{"raw": true, "presence_penalty": 0.2, "stop": ["hill"]}');
	SELECT infer_generate($echo, max_tokens => 20,
		options => '{"raw": true, "regex": "( [a-z]+){6}!", "on_length": "close"}')};
my $off = measure(small => "SET infer.speculation = off; $calls");
my $on = measure(small => $calls);
is($off->{draft_tokens}, 0, 'nothing is guessed while it is off');
is($on->{output}, $off->{output}, 'the answers are the same while it is on');
cmp_ok($on->{accepted_tokens}, '>', 0, 'with some guesses accepted');
cmp_ok($on->{steps}, '<', $off->{steps}, 'in fewer steps');

sub set_draft
{
	my ($model, $draft) = @_;

	return qq{SELECT infer_alter_model('$model', '{"draft_model": "$draft"}')};
}

TinyModel->chatting(1)->add_to($node, 'tiny');
like(error_of($node, set_draft(large => 'tiny')),
	qr/another vocabulary.*264 tokens, not 49152/s, 'another vocabulary is refused');
like(
	error_of($node, q{SELECT infer_add_model('m', '135m-f16.gguf', options => '{"draft_model": "tiny"}')}),
	qr/another vocabulary/, 'when a model is added too');
like(error_of($node, set_draft(large => 'large')), qr/its own draft/,     'a model as its own draft');
like(error_of($node, set_draft(large => 'none')),  qr/does not exist/,    'an unknown one');
like(error_of($node, set_draft(large => 'mini')),  qr/cannot draft/,      'an embedding model');
like(error_of($node, set_draft(mini  => 'small')), qr/cannot have a draft/, 'one for an embedding model');
is(sql($node, 'SELECT count(draft_model) FROM infer_models'), 0, 'and none of them is kept');

# No token recurs in this text, so only a model can guess it.
my $letters = q{SELECT infer_generate('a b c d e', 'large', max_tokens => 16, options => '{"raw": true}')};
my $alone = measure(large => $letters);
my $file = model_directory($node) . '/draft.gguf';
is($alone->{draft_tokens}, 0, 'a text without repeats gives no guesses');

copy(test_model('135m-q4_0.gguf'), $file) or die $!;
sql(
	$node, q{
	CREATE ROLE team;
	CREATE ROLE outsider;
	SELECT infer_add_model('draft', 'draft.gguf', options => '{"allowed_role": "team"}');}
	  . set_draft(large => 'draft'));

sub drafts
{
	my ($name) = @_;
	my $seen = measure(large => "SET ROLE outsider; $letters");

	is($seen->{output}, $alone->{output}, "$name: the same answer");
	cmp_ok($seen->{accepted_tokens}, '>', 0, "$name: from its guesses");
	return;
}

sub goes_on
{
	my ($name, $logged, $action) = @_;
	my $offset = -s $node->logfile;

	is($action->() // sql($node, $letters), $alone->{output}, "$name: the call is answered");
	like(slurp_file($node->logfile, $offset), qr/LOG: +infer: .*without its draft.*$logged/,
		"$name: and the log says so");
	return;
}

drafts('a draft model, which the caller may not call');

# The call through another engine shows that the worker has passed the first one on.
goes_on(
	'cut short under a call',
	'can no longer be read',
	sub {
		sql($node, "SELECT infer_unload_model('large'), infer_load_model('large')");
		my $pid = engine_pid($node, 'large');

		kill 'STOP', $pid;
		my $session = start_query($node, "SET client_min_messages = error; $letters");
		wait_until($node, 'EXISTS (SELECT FROM infer_activity)');
		sql($node, "SELECT infer_count_tokens('', 'small')");
		truncate $file, 0 or die $!;
		kill 'CONT', $pid;
		my $output = finish_query($session);
		$session->quit;
		return $output;
	});
goes_on('damaged', 'GGUF', sub { return undef });
goes_on('gone', 'could not open', sub { unlink $file or die $!; return undef });
like(error_of($node, set_draft(small => 'draft')),
	qr/"draft" has no file.*infer_fetch_model/s, 'a model without its file is refused');

symlink test_model('135m-q4_0.gguf'), $file or die $!;
drafts('its file put back');
is(sql($node, 'SELECT sum(restarts) FROM infer_stats'), 0, 'no engine was lost');

my $offset = -s $node->logfile;
like(
	error_of($node, "BEGIN; SELECT infer_add_model('draft', '135m-q8_0.gguf', replace => true); ROLLBACK"),
	qr/NOTICE: +model "large" gets the new file/, 'a replacement names the models that it touches');
like(error_of($node, "BEGIN; SELECT infer_drop_model('draft'); ROLLBACK"),
	qr/NOTICE: +model "large" goes on without/, 'so does a drop');
unlike(slurp_file($node->logfile, $offset), qr/without its draft/, 'whose rollback leaves no word in the log');
sql($node, "SELECT infer_drop_model('draft')");
is(sql($node, $letters), $alone->{output}, 'dropped: the call is answered');
is(sql($node, 'SELECT count(draft_model) FROM infer_models'), 0, 'which no longer name it');

done_testing();
