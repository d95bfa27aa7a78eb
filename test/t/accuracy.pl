# Log-probabilities and greedy text through SQL, against transformers in f32.
# test/oracle/make_logprobs.py makes the fixture.

use strict;
use warnings FATAL => 'all';

use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;

my %tolerance = (f16 => 0.005, q8_0 => 0.09);

my $node =
  infer_node('main', models => [ map { $_ => "135m-$_.gguf" } sort keys %tolerance ]);
my $fixture = slurp_file('test/fixtures/logprobs.json');

$node->safe_psql('postgres', <<~"SQL");
	CREATE TABLE fixture AS SELECT \$fixture\$$fixture\$fixture\$::jsonb AS doc;
	CREATE VIEW cases AS
		SELECT c.* FROM fixture,
			jsonb_to_recordset(doc->'cases') AS c(name text, text text, tokens int[], logprobs float8[]);
	CREATE VIEW greedy AS
		SELECT g.* FROM fixture,
			jsonb_to_recordset(doc->'greedy') AS g(prompt text, max_tokens bigint, text text);
	SQL

sub query { return $node->safe_psql('postgres', $_[0]); }

for my $model (sort keys %tolerance)
{
	query(<<~"SQL");
		CREATE TABLE $model AS
		SELECT name, n, token, logprob, abs(logprob - logprobs[n]) AS error
		FROM cases, infer_logprobs(text, model => '$model')
		SQL

	is( query(<<~"SQL"), '', "$model: the tokens are transformers'");
		SELECT name FROM cases c
		WHERE tokens IS DISTINCT FROM ARRAY(SELECT token FROM $model WHERE name = c.name ORDER BY n)
		SQL
	is(query("SELECT count(*) FROM $model WHERE (logprob IS NULL) <> (n = 1)"),
		0, "$model: every token but the first has a log-probability");

	for my $part (
		[ 'in paragraphs', "name <> 'long'" ],
		[ 'in a long text', "name = 'long'" ],
		[ 'past 4,000 tokens', 'n > 4000' ])
	{
		my ($where, $condition) = @$part;
		my $error = query("SELECT avg(error) FROM $model WHERE $condition");

		cmp_ok($error, '<=', $tolerance{$model},
			sprintf('%s: the mean error %s is %.4f', $model, $where, $error));
	}
}

for my $prompt (split /\n/, query('SELECT prompt FROM greedy'))
{
	my $row = "FROM greedy WHERE prompt = \$prompt\$$prompt\$prompt\$";

	is( query(
			"SELECT to_json(infer_generate(prompt, model => 'f16', max_tokens => max_tokens)) $row"),
		query("SELECT to_json(text) $row"),
		"greedy text: $prompt");
}

done_testing();
