# Text is converted from and to the database's encoding.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Test::More;

my $node = infer_node('encodings');

# This file is UTF-8, and so is the client.
local $ENV{PGCLIENTENCODING} = 'UTF8';

for my $encoding (qw(LATIN1 WIN1252 EUC_JP SQL_ASCII))
{
	sql($node, "CREATE DATABASE \"$encoding\" ENCODING '$encoding' TEMPLATE template0");
	sql($node, "CREATE EXTENSION infer; SELECT infer_add_model('small', '135m-q8_0.gguf')",
		$encoding);
}

sub agrees_with_utf8
{
	my ($encoding, $query, $name) = @_;

	is(sql($node, $query, $encoding), sql($node, $query), "$encoding: $name");
	return;
}

my %words = (LATIN1 => 'café', WIN1252 => '5€', EUC_JP => '日本語', SQL_ASCII => 'café');
for my $encoding (sort keys %words)
{
	my $word = $words{$encoding};

	agrees_with_utf8($encoding, "SELECT infer_tokenize('$word')", 'input');
	is( sql($node,
			"SELECT infer_detokenize(infer_tokenize(s)) = s FROM repeat('a$word', 2000) AS s",
			$encoding),
		't',
		"$encoding: a long text comes back the same");
	is(sql($node, "SELECT string_agg(piece, '' ORDER BY n) FROM infer_logprobs('I $word')", $encoding),
		"I $word", "$encoding: the pieces of infer_logprobs join to its input");
	agrees_with_utf8($encoding,
		qq{SELECT infer_render('[{"role": "user", "content": "$word"}]')}, 'messages');
}

is(sql($node, "SELECT string_agg(piece, '' ORDER BY n) FROM infer_logprobs(repeat('I 😀 日本', 99))"),
	'I 😀 日本' x 99, 'UTF8: the pieces of infer_logprobs join to its input');
like(sql($node, "SELECT string_agg(piece, '|' ORDER BY n) FROM infer_logprobs('😀')"),
	qr/^\|+😀$/, 'a character is in the piece of the token that completes it');

my $go_on = q{'café café café café café café', max_tokens => 6};
my $stop = qq{SELECT text, finish_reason FROM infer_complete($go_on,
	options => '{"raw": true, "stop": ["ñ", "é"]}')};
is(sql($node, $stop, 'LATIN1'), ' caf|stop', 'LATIN1: stop strings');
like(
	sql($node,
		qq{SELECT string_agg(piece, '') FROM infer_stream($go_on, options => '{"raw": true}')},
		'LATIN1'),
	qr/^ café café/,
	'LATIN1: a stream');

my $tokens = sql($node, "SELECT infer_tokenize('“café” — 日本…')");
my (undef, $text, $warning) = $node->psql('LATIN1', "SELECT infer_detokenize('$tokens')");
is($text, '"café" - ??...', 'a character that the encoding lacks is replaced');
like($warning, qr/WARNING:  1 answer had characters that encoding "LATIN1" lacks/, 'with a warning');

for my $case ([ SQL_ASCII => '\xe9' ], [ WIN1252 => '\x81' ])
{
	my ($encoding, $byte) = @$case;
	local $ENV{PGCLIENTENCODING} = $encoding;

	like(error_of($node, "SELECT infer_generate(E'caf$byte')", $encoding),
		qr/input cannot be converted to UTF-8/, "$encoding: a byte that is no character");
	is(sql($node, "SELECT infer_generate(E'caf$byte', on_error => 'null') IS NULL", $encoding),
		't', "$encoding: fails only its row");
}

# Typed answers.  The schemas leave the model no choice.
for my $encoding (sort keys %words)
{
	my $word = $words{$encoding};
	my $types = qq{BEGIN; CREATE TYPE word AS ENUM ('$word'); CREATE TABLE words ("$word" word NOT NULL)};

	is(sql($node, "$types; SELECT * FROM infer_extract('x', NULL::words)", $encoding),
		$word, "$encoding: names of fields and labels of enums");
	agrees_with_utf8($encoding, "SELECT * FROM infer_scores('$word', '{$word,tea}')", 'labels');
	is( sql($node,
			qq{SELECT infer_json('a $word', '{"const": ["$word", "tea"]}', options => '{"verbatim": true}')},
			$encoding),
		qq{["$word", null]},
		"$encoding: verbatim");
}

my $lacking = q{'x', '{"const": "\u65e5"}'};
like(error_of($node, "SELECT infer_json($lacking)", 'LATIN1'),
	qr/character that encoding "LATIN1" lacks/, 'a structured answer is not altered');
is(sql($node, "SELECT infer_json($lacking, on_error => 'null') IS NULL", 'LATIN1'),
	't', 'and fails only its row');
is(sql($node, "SELECT infer_json($lacking)", $_), '"日"', "$_ has that character")
  for qw(EUC_JP SQL_ASCII);
like(
	error_of($node, <<~'SQL', 'SQL_ASCII'),
		CREATE DOMAIN letter AS varchar(1) NOT NULL CHECK (VALUE = 'é'); CREATE TYPE initial AS (l letter);
		SELECT infer_extract('x', NULL::initial);
		SQL
	qr/answer does not fit initial.l\nDETAIL:  It is too long in encoding "SQL_ASCII"/,
	'SQL_ASCII counts the bytes of a varchar');

done_testing();
