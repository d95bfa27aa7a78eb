# The functions for typed answers batch, share their prompt's prefix, and agree with each other.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use List::Util qw(uniq);
use ReadAheadTest;
use Test::More;

use constant { ROWS => 40, PREFIX_BYTES => 600 };

my $node = read_ahead_node(
	'typed',
	rows   => ROWS,
	tiny   => 1,
	seed   => 1,
	config => { max_position_embeddings => 2048 });

sql($node, <<~'SQL');
	CREATE TYPE fact AS (word varchar(2), n smallint);
	CREATE TYPE letter AS ENUM ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h');
	CREATE DOMAIN even AS smallint NOT NULL CHECK (VALUE % 2 = 0);
	CREATE TYPE picky AS (n even);
	SQL

# A token of the tiny model is a byte.
my $prefix = "repeat('x', @{[PREFIX_BYTES]})";
my $common = "system_prompt => $prefix";
my $hot = qq{$common, temperature => 100, max_tokens => 60, options => '{"on_length": "close"}'};
my $schema = q{'{"type": "string", "maxLength": 3}'};
my $user = q{jsonb_build_array(jsonb_build_object('role', 'user', 'content', body))};

my %queries = (
	'infer_json' => "SELECT infer_json(body, $schema, $hot) FROM t",
	'infer_chat with a schema' => "SELECT infer_chat($user, schema => $schema, $hot) FROM t",
	'infer_complete with a schema' =>
	  "SELECT r.text FROM t, infer_complete(body, schema => $schema, $hot) AS r",
	'a regex' => qq{SELECT infer_generate(body, $common, temperature => 100,
		options => '{"regex": "[a-z]{4}"}') FROM t},
	'infer_extract of a schema' => "SELECT infer_extract(body, $schema, $hot) FROM t",
	'infer_extract in FROM' => "SELECT v.* FROM t, infer_extract(body, NULL::fact, $hot) AS v",
	'infer_extract, expanded' => "SELECT (infer_extract(body, NULL::fact, $hot)).* FROM t",
	'infer_extract with rows that fail' =>
	  "SELECT infer_extract(body, NULL::picky, on_error => 'null', $hot) FROM t",
	'infer_extract with examples' => qq{SELECT infer_extract(body, NULL::smallint, temperature => 100,
		max_tokens => 60, examples => '[{"input": "@{[ 'x' x PREFIX_BYTES ]}", "output": 1}]') FROM t},
	'infer_extract_all in FROM' =>
	  "SELECT v.* FROM t, infer_extract_all(body, NULL::fact, $hot) AS v",
	'infer_extract_all in a left join' =>
	  "SELECT v FROM t LEFT JOIN infer_extract_all(body, $schema, $hot) AS v ON true",
	'infer_extract_all in the select list' =>
	  "SELECT infer_extract_all(body, NULL::fact, $hot) FROM t",
	'infer_classify' => "SELECT infer_classify(body, NULL::letter, $prefix) FROM t",
	'infer_scores' => "SELECT s.* FROM t, infer_scores(body, '{a,b,c}', $prefix) AS s",
	'infer_if' => "SELECT infer_if('It is so', body, $common) FROM t",
	'infer_probability' =>
	  "SELECT infer_probability('It is so', body, $common) FROM t ORDER BY 1",
	'infer_agg' => qq{SELECT infer_agg(body, 'Why?',
		'{"system_prompt": "@{[ 'x' x PREFIX_BYTES ]}", "temperature": 100}') FROM t GROUP BY id ORDER BY id},
);

# Returns the rows, and the prompt tokens for each row of t that no cache served.
sub with_prefix_cache
{
	my ($query) = @_;
	my $computed = 'SELECT prompt_tokens - cached_tokens FROM infer_stats';

	sql($node, "SELECT infer_unload_model('tiny')");
	my $before = sql($node, $computed);
	my $rows = sql($node, "SET infer.prefix_cache = on; $query");
	return ("$rows\n", (sql($node, $computed) - $before) / ROWS);
}

for my $name (sort keys %queries)
{
	my ($off, $on) = off_and_on($node, "$queries{$name};");
	my ($cached_rows, $computed) = with_prefix_cache($queries{$name});

	subtest $name => sub {
		unlike($on->{messages}, qr/ERROR/, 'runs');
		cmp_ok(scalar uniq(split /\n/, $on->{rows}), '>', 1, 'the rows differ from each other');
		is($on->{rows}, $off->{rows}, 'read-ahead changes no row');
		is($on->{messages}, $off->{messages}, 'nor any message');
		is($on->{jobs}, ROWS, 'one job for each row');
		cmp_ok($on->{width}, '>=', ROWS / 2, 'the jobs run together');
		is($cached_rows, $on->{rows}, 'the prefix cache changes no row');
		cmp_ok($computed, '<', PREFIX_BYTES / 4, 'the prefix is shared');
	};
}

# Labels that start alike, and that start with one another, give the search something to prune.
is(sql($node, <<~'SQL'), 't|t|t', 'infer_classify is the top of infer_scores, which sum to 1');
	SET infer.prefix_cache = on;
	WITH sets AS (
	    SELECT s, array_agg(DISTINCT translate(left(md5(s || '/' || i), 1 + i % 4),
	                                           '0123456789abcdef', 'aaaaabbbbbcccccd')) AS labels
	    FROM generate_series(1, 20) AS s, generate_series(1, 3 * s) AS i GROUP BY s),
	scored AS (
	    SELECT labels, body, sum(probability) AS total, (array_agg(label ORDER BY place))[1] AS top
	    FROM sets, t, infer_scores(body, labels) WITH ORDINALITY AS r (label, probability, place)
	    WHERE id <= 15 GROUP BY labels, body)
	SELECT bool_and(infer_classify(body, labels) = top), bool_and(abs(total - 1) < 1e-9),
	       count(DISTINCT top) > 10
	FROM scored;
	SQL

is(sql($node, <<~'SQL'), 't|t|t', 'verbatim takes just the strings that are not in the input');
	SET infer.max_tokens = 60;
	CREATE TYPE initials AS (checked varchar(1), unchecked varchar(1));
	SELECT bool_and(kept IS NOT DISTINCT FROM
	                (CASE WHEN strpos(lower(input), lower(nullif(free.checked, ''))) > 0 THEN free.checked END,
	                 free.unchecked)::initials),
	       bool_or(kept.checked <> ''), bool_or(kept.checked IS NULL AND free.checked <> '')
	FROM generate_series(1, 200) AS n, concat('abcdefgHIJKLMN', n) AS input,
	     infer_extract(input, NULL::initials, temperature => 100) AS free,
	     infer_extract(input, NULL::initials, temperature => 100,
	                   options => '{"verbatim": ["checked"]}') AS kept;
	SQL

# Sampling noise is keyed by the prompt, so equal answers mean equal prompts.
is(sql($node, <<~'SQL'), 't|t', 'a type that is no row is asked for as one field, in examples too');
	SET infer.max_tokens = 2000;
	CREATE TABLE lone (value date NOT NULL);
	SELECT bool_and(infer_extract(body, NULL::date, temperature => 100,
	                              examples => '[{"input": "x", "output": "2024-02-29"}]') =
	                (infer_extract(body, NULL::lone, temperature => 100,
	                               examples => '[{"input": "x", "output": {"value": "2024-02-29"}}]')).value),
	       bool_and(ARRAY(SELECT infer_extract_all(body, NULL::date, temperature => 100,
	                             examples => '[{"input": "x", "output": ["2024-02-29"]}]')) =
	                ARRAY(SELECT value FROM infer_extract_all(body, NULL::lone, temperature => 100,
	                             examples => '[{"input": "x", "output": [{"value": "2024-02-29"}]}]')))
	FROM t;
	SQL

# A group that is many times the context: its chunks run together, in several stages.  An answer
# takes many steps, or the tiny model could finish each chunk before the next is counted.
my $staged = q{SELECT infer_agg(repeat(body, 4), 'Why?',
	'{"chunk_tokens": 100, "temperature": 100, "max_tokens": 24, "ignore_eos": true}' ORDER BY id) FROM big;};
my ($serial, $together) =
  map { observe($node, "SET infer.max_in_flight = $_; $staged") } 1, 64;

unlike($together->{messages}, qr/ERROR/, 'infer_agg takes a group past the context');
is($together->{rows}, $serial->{rows}, 'its answer does not depend on the jobs in flight');
cmp_ok($together->{jobs}, '>', sql($node, 'SELECT sum(4 * length(body)) / 100 FROM big'),
	'it runs a job for each chunk');
cmp_ok($together->{steps}, '<', $serial->{steps}, 'its chunks share steps');

# A background job fills a column for each field.
sql($node, <<~"SQL");
	ALTER TABLE t ADD word varchar(2), ADD number smallint, ADD letter letter;
	SELECT infer_create_job('facts', 't', ARRAY['word', 'number'],
	                        \$\$infer_extract(body, NULL::fact, $hot)\$\$);
	SELECT infer_create_job('letters', 't', 'letter', 'infer_classify(body, NULL::letter)');
	INSERT INTO t (id, body) VALUES (0, 'a new row');
	CALL infer_run_job('facts');
	CALL infer_run_job('letters');
	SQL
is(sql($node, <<~"SQL"), 't|t|t', 'jobs fill columns as the same calls in a query would');
	SELECT bool_and((t.word, number) IS NOT DISTINCT FROM (v.word, v.n)), count(number) > 0,
	       bool_and(letter IS NOT DISTINCT FROM infer_classify(body, NULL::letter))
	FROM t, infer_extract(body, NULL::fact, $hot) AS v;
	SQL

done_testing();
