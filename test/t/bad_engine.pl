# Nothing that an engine sends is trusted.  A copy of the server runs test/pg/mock_engine.pl.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use OtherEngine;
use Test::More;

my $program = use_engine('test/pg/mock_engine.pl');
my $node = infer_node('bad_engine');
my $bystander = $node->background_psql('postgres');
is($bystander->query_safe("SELECT infer_generate('echo')"), 'echo', 'the mock is in use');

for my $fault ('short frame', 'long frame', 'unknown kind', 'short usage')
{
	like(error_of($node, "SELECT infer_generate('$fault')"), qr/sent a malformed message/, $fault);
}
like(error_of($node, "SELECT infer_generate('wild error')"),
	qr/ERROR:  \?{320}\n/, 'an error with no valid code, text or end');
is(sql($node, "SELECT infer_generate('wild slot')"), 'ignored', 'a reply to no job is dropped');
is(sql($node, "SELECT infer_generate('bad text')"), 'a?b?c', 'invalid text never becomes a value');
like(error_of($node, "SELECT infer_tokenize('odd')"), qr/malformed answer/, 'part of a token');
like(error_of($node, "SELECT * FROM infer_logprobs('a piece past the end')"),
	qr/malformed answer/, 'a length past the end');

# Each seed gives other frames, which are the right length for their kind and otherwise noise.
sql($node, q{
	CREATE TYPE mood AS ENUM ('a', 'b');
	CREATE TYPE part AS (a int, b mood[]);
	CREATE TYPE whole AS (a text, b part, c part[]);
	CREATE FUNCTION answers(call text, body text) RETURNS boolean LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE format('SELECT convert(textsend(t::text), $2, $2) FROM (SELECT %s) AS t', call) USING body, name 'UTF8';
		RETURN true;
	EXCEPTION WHEN OTHERS THEN
		RETURN CASE WHEN SQLERRM !~ '^invalid byte sequence' THEN false END;
	END $$});
for my $call (
	'infer_generate($1)', 'infer_complete($1)', 'infer_stream($1)', 'infer_tokenize($1)', 'infer_logprobs($1)',
	q{infer_json($1, '{}')}, 'infer_extract($1, NULL::whole)', 'infer_extract($1, NULL::mood[])',
	'infer_extract_all($1, NULL::part)', q{infer_classify($1, ARRAY['a', 'b'])},
	q{infer_scores($1, ARRAY['a', 'b'])}, q{infer_if('a', $1)})
{
	is( sql($node, "SELECT array_agg(DISTINCT answers(\$\$$call\$\$, 'noise ' || n)) FROM generate_series(1, 300) AS n;
			SELECT FROM infer_models, infer_stats, infer_activity"),
		'{f,t}', "noise gives $call a valid value or an error");
}

sql($node,
	"SELECT infer_add_model('m' || n, '135m-q8_0.gguf', options => jsonb_build_object('context_length', 100 + n))
	 FROM generate_series(1, 17) AS n");
is(sql($node, "SELECT count(infer_generate('x', 'm' || n)) FROM generate_series(1, 17) AS n"),
	17, 'more models than engines can be called');
is(sql($node, 'SELECT count(engine_pid) FROM infer_models'), 16, 'the idlest engines made room');

sql($node, "SELECT infer_unload_model('small')");
unlink $program or die $!;
like(error_of($node, "SELECT infer_generate('x')"), qr/could not start program.*make install/s,
	'a missing program');

is($bystander->query_safe('SELECT 1'), 1, 'the cluster stayed up');
$bystander->quit;

done_testing();
