# The options "thinking" and "date", and a model with a SentencePiece tokenizer, through SQL.
use strict;
use warnings FATAL => 'all';

use InferTest;
use Test::More;
use TinyModel;

my $node = infer_node('prompts');

sub value { return $node->safe_psql('postgres', $_[0]) }

sub fails
{
	my ($query, $message) = @_;
	my (undef, undef, $error) = $node->psql('postgres', "SELECT $query");

	return like($error, $message, "$query fails");
}

my $HI = q{'[{"role": "user", "content": "hi"}]'};

fails(q{infer_generate('hi', options => '{"thinking": true}')}, qr/cannot think/);
fails(q{infer_generate('hi', options => '{"thinking": "yes"}')}, qr/"thinking"/);
fails(q{infer_generate('hi', options => '{"thinking": 9, "raw": true}')}, qr/"raw" together/);
fails(q{infer_if('x', 'hi', options => '{"thinking": true}')}, qr/does not apply/);
fails(qq{infer_render($HI, options => '{"date": "$_"}')}, qr/YYYY-MM-DD/)
  for qw(today 2025-02-29 2025-13-01 2025-01-011 0000-01-01);

value(<<'SQL');
SELECT infer_alter_model('small', jsonb_build_object('chat_template', $$
{{- strftime_now('%F') }}<|im_start|>user
{{ messages[-1].content }}<|im_end|>
<|im_start|>assistant
{% if not enable_thinking %}<think></think>{% endif %}$$))
SQL

like(value("SELECT infer_render($HI)"), qr{^2024-07-26.*<think></think>$}s, 'the defaults');
like(
	value(qq{SELECT infer_render($HI, options => '{"thinking": true, "date": "2024-02-29"}')}),
	qr{^2024-02-29.*assistant\n<think>$}s,
	'a date, and thinking');

# The same answer comes of writing the model's thought into a raw prompt.
my $QUIET    = 'SET client_min_messages = error';
my $THINKING = q{'Name a river.', max_tokens => 6, options => '{"thinking": 4, "ignore_eos": true}'};
my $answer   = value(<<'SQL');
SET client_min_messages = error;
SELECT infer_generate(prompt || infer_generate(prompt, max_tokens => 4, options => raw) ||
                      E'\n</think>\n\n', max_tokens => 6, options => raw)
FROM infer_render('[{"role": "user", "content": "Name a river."}]',
                  options => '{"thinking": true}') AS prompt,
     CAST('{"raw": true, "ignore_eos": true}' AS jsonb) AS raw
SQL

isnt($answer, '', 'there is an answer');
is(value("$QUIET; SELECT infer_generate($THINKING)"), $answer, 'the thought is left out');
is(value("$QUIET; SELECT string_agg(piece, '' ORDER BY n) FROM infer_stream($THINKING)"),
	$answer, 'of a stream too');
is( value(<<'SQL'), 't|t', 'a schema applies after it');
SELECT text IN ('true', 'false'), output_tokens > 8
FROM infer_complete('Is the Nile long?', schema => '{"type": "boolean"}',
                    options => '{"thinking": 8}')
SQL

my $tiny = TinyModel->chatting(1, vocab_size => 480, bos_token_id => 1, eos_token_id => 2);

$tiny->{tensors}{'model.embed_tokens.weight'} = [ 480, 64 ];
$tiny->{files}{'tokenizer.json'} = undef;
$tiny->{files}{'tokenizer.model'} =
  read_file('test/fixtures/tokenizers/sentencepiece/tokenizer.model');
$tiny->add_to($node, 'pieces');
value(q{SELECT infer_set_default_model('pieces')});

is( value(<<'SQL'), 't', 'SentencePiece gives a text back');
SELECT bool_and(infer_detokenize(infer_tokenize(t)) = t)
FROM unnest(ARRAY['the', ' the  model ', E'\n', U&'\+01F600 <s>']) AS t
SQL
is(value(q{SELECT infer_tokenize('<s></s>') && '{0,1,2}'}), 'f', 'and makes no control token of it');
is( value(<<'SQL'), 't', 'its answers fit their pattern');
SELECT bool_and(infer_generate('hi', temperature => 9, seed => n,
                               options => '{"regex": "(the|[0-9]) [a-z]{3}"}') ~ '^(the|[0-9]) [a-z]{3}$')
FROM generate_series(1, 100) AS n
SQL

done_testing();
