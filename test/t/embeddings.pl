# infer_embed, and labels by an embedding model.  test/oracle/make_embeddings.py makes the fixture.

use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use PostgreSQL::Test::Utils;
use Test::More;

use constant TRUNCATE => q{options => '{"on_overflow": "truncate"}'};
use constant LABELS => q{ARRAY['billing', 'delivery', 'log_in']};

my $node = infer_node('main', models => [ mini => 'minilm-f16.gguf' ]);
my $fixture = slurp_file('test/fixtures/embeddings.json');

sub query { return sql($node, $_[0]); }
sub counter { return query("SELECT $_[0] FROM infer_stats WHERE model = 'mini'"); }

query(<<~"SQL");
	CREATE TABLE cases AS
		SELECT * FROM jsonb_to_recordset(\$fixture\$$fixture\$fixture\$) AS c(text text, vector real[]);
	CREATE FUNCTION dot(real[], real[]) RETURNS float8
		RETURN (SELECT sum(a::float8 * b) FROM unnest(\$1, \$2) AS v (a, b));
	CREATE TABLE notes AS
		SELECT n AS id, repeat('Parcel ' || n || ' is late. ', 1 + n % 7) AS body
		FROM generate_series(1, 100) AS n;
	SQL

subtest 'vectors' => sub {
	is( query(
			'SELECT count(*) FROM cases, infer_embed(text, ' . TRUNCATE . ') AS v
			 WHERE dot(v, vector) > 0.999 AND abs(dot(v, v) - 1) < 1e-6'),
		4, "they are transformers', and of unit length");
	is(query('SELECT infer_embed(NULL) IS NULL'), 't', 'NULL gives NULL');
	like(
		error_of($node, 'SELECT infer_embed(text) FROM cases'),
		qr/too long for the model's context.*512 tokens.*on_overflow/s,
		'a long text is refused');
	is(query(q{SELECT count(infer_embed(text, on_error => 'null')) FROM cases}),
		3, 'or gives NULL');
	is(query(q{SELECT infer_embed('a' || repeat(' ', 100000) || 'b') = infer_embed('a b')}),
		't', 'tokens count, and bytes do not');
	is( query(
			q{SELECT infer_embed(repeat(rpad('embeddings', 97), 999), } . TRUNCATE . q{)
				   = infer_embed(repeat('embeddings ', 999), } . TRUNCATE . ')'),
		't', 'and a text that is read in parts keeps its words whole');
};

subtest 'batches' => sub {
	my $digest = q{SELECT md5(string_agg(infer_embed(body)::text, '' ORDER BY id)) FROM notes};
	my $before = counter('steps');
	my $batched = query($digest);

	cmp_ok(counter('steps') - $before, '<', 70, 'rows share steps');
	is(query("SET infer.read_ahead = off; $digest"), $batched, 'the bits are those of lone rows');
};

subtest 'labels' => sub {
	my $classify = sub { query("SELECT infer_classify('$_[0]', $_[1], model => 'mini')") };

	is($classify->('I was charged twice.', LABELS), 'billing', 'the nearest label');
	is($classify->('I forgot my password.', LABELS), 'log_in', 'is read as words');
	is($classify->('Where is my parcel?', q{'{"a": "payments", "b": "shipping"}'}),
		'b', 'with its description');

	query(<<~'SQL');
		CREATE TABLE examples (input text, output text);
		INSERT INTO examples VALUES
			('The courier lost it.', 'b'), ('My parcel is late.', 'b'), ('Refund me.', 'a');
		CREATE VIEW cosines AS
			SELECT label, dot(sum, infer_embed('No box came.')) / sqrt(dot(sum, sum)) AS cosine
			FROM (SELECT label, array_agg(total ORDER BY i) AS sum
				  FROM (SELECT output AS label, i, sum(x) AS total
						FROM (TABLE examples UNION VALUES ('a', 'a'), ('b', 'b')) AS samples,
							 unnest(infer_embed(input)) WITH ORDINALITY AS v (x, i)
						GROUP BY 1, 2) AS totals
				  GROUP BY 1) AS sums;
		SQL
	is( query(<<~'SQL'), 2, 'scores are a softmax over the cosines with the mean of the examples');
		SELECT count(*)
		FROM infer_scores('No box came.', '{a,b}', model => 'mini',
						  examples => (SELECT jsonb_agg(e) FROM examples AS e))
		JOIN (SELECT label, exp(20 * cosine) / sum(exp(20 * cosine)) OVER () AS wanted
			  FROM cosines) AS c USING (label)
		WHERE abs(probability / wanted - 1) < 1e-4
		SQL
};

subtest 'each kind of model has its default' => sub {
	like(
		error_of($node, q{SELECT infer_generate('Hi')}),
		qr/no default model.*"mini" is for embedding/s,
		'an embedding model is none for generation');

	symlink test_model('135m-q8_0.gguf'), model_directory($node) . '/small.gguf' or die $!;
	symlink test_model('minilm-q8_0.gguf'), model_directory($node) . '/other.gguf' or die $!;
	query(q{SELECT infer_add_model('small', 'small.gguf'), infer_add_model('other', 'other.gguf')});

	my $models = 'SELECT name, kind, dimensions FROM infer_models WHERE is_default ORDER BY name';
	is(query($models), "mini|embedding|384\nsmall|generation|576", 'the first of each');
	query(q{SELECT infer_set_default_model('other')});
	is(query($models), "other|embedding|384\nsmall|generation|576", 'changing one leaves the other');
	is(query(q{SET infer.embedding_model = small; SELECT cardinality(infer_embed('Hi'))}),
		576, 'the setting goes first, and a model for generation can embed');
};

subtest 'what an embedding model cannot do' => sub {
	for my $call (q{infer_generate('Hi'}, q{infer_if('It rains', 'Hi'}, q{infer_logprobs('Hi'},
		q{infer_extract('Hi', NULL::int})
	{
		like(error_of($node, "SELECT $call, model => 'mini')"),
			qr/embedding model cannot.*Use it with infer_embed/s, "$call)");
	}
	like(error_of($node, q{SELECT infer_classify('Hi', '{a,b}', 'By mood', model => 'mini')}),
		qr/takes no instruction/, 'an instruction is not ignored');
	like(error_of($node, q{SELECT infer_embed('Hi', options => '{"raw": true}')}),
		qr/does not apply/, 'nor is "raw"');
};

subtest 'in a job' => sub {
	my $has_pgvector = query(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'});
	my $type = $has_pgvector ? 'vector(384)' : 'real[]';

	query('CREATE EXTENSION vector') if $has_pgvector;
	query(<<~"SQL");
		ALTER TABLE notes ADD PRIMARY KEY (id), ADD embedding $type;
		SET infer.embedding_model = mini;
		SELECT infer_create_job('j', 'notes', 'embedding', 'infer_embed(body)');
		INSERT INTO notes VALUES (0, 'My card was declined.');
		SQL
	wait_for_jobs($node);
	is(query(qq{SELECT count(*) FROM notes WHERE embedding = infer_embed(body, 'mini')::$type}),
		101, "a column of $type is filled, by the model that was the default");
  SKIP:
	{
		skip 'pgvector is not installed', 1 unless $has_pgvector;
		is(query(q{SELECT id FROM notes ORDER BY embedding <=> infer_embed('payment', 'mini')::vector LIMIT 1}),
			0, 'pgvector finds the nearest');
	}
};

done_testing();
