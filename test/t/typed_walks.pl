# Whatever the grammar of a SQL type allows casts to that type.
#
# A random model walks through the masks: when hot it takes any token that they allow, and when cold
# it repeats a few, which finds the runs of nines and zeros.  Each walk is made twice, for the type
# and for its schema, and PostgreSQL's own jsonb_populate_record says what the value must be.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Test::More;
use TinyModel;

use constant WALKS => 120;

my $node = infer_node('walks', models => [], conf => 'infer.threads = 1');

TinyModel->chatting(1, max_position_embeddings => 2048)->add_to($node, 'tiny');
sql($node, <<~'SQL');
	CREATE EXTENSION citext;
	CREATE TYPE mood AS ENUM ('sad', 'sadder', 'a "good" one', 'très\bien', '');
	CREATE DOMAIN stars AS smallint NOT NULL CHECK (VALUE BETWEEN 1 AND 5);
	CREATE DOMAIN share AS real CHECK (VALUE > 0 AND VALUE < 0.1);
	CREATE DOMAIN mass AS real CHECK (VALUE > 0);
	CREATE DOMAIN odds AS float8 CHECK (VALUE > -1 AND VALUE < 0);
	CREATE DOMAIN price AS numeric(4, 2) CHECK (VALUE > 0.005 AND VALUE <= 20);
	CREATE DOMAIN size AS varchar(2) CHECK (VALUE IN ('s', 'xl', 'too long'));
	CREATE DOMAIN code AS text CHECK (VALUE <> '' AND length(VALUE) < 4);
	CREATE DOMAIN pair AS stars[] CHECK (cardinality(VALUE) = 2);
	CREATE TYPE visit AS (day date, "a ""b""" mood, stars stars);
	CREATE TABLE guest (name varchar(3) NOT NULL, visits visit[], last visit);
	SQL

# Returns the number of distinct values, and the documents whose value is wrong.
sub walk
{
	my ($type, $settings) = @_;
	my $arguments = q{temperature => heat, seed => n, max_tokens => 150,
		options => '{"on_length": "close"}'};
	my $least = { real => '1e-45', float8 => '4e-324' }->{$type};

	# PostgreSQL refuses a float that is too small to hold, which we read as zero.
	my $document =
	  defined $least
	  ? qq{CASE WHEN abs((document -> 'v')::numeric) < $least THEN '{"v": 0}' ELSE document END}
	  : 'document';

	return split /\|/, sql($node, <<~"SQL"), 2;
		$settings;
		BEGIN;
		CREATE TABLE crate (v $type NOT NULL);
		CREATE TABLE walks AS
		SELECT infer_extract(n::text, NULL::crate, $arguments) AS value,
		       infer_extract(n::text, infer_schema(NULL::crate), $arguments) AS document
		FROM generate_series(1, @{[WALKS]}) AS n,
		     LATERAL (SELECT CASE n % 3 WHEN 0 THEN 2 ELSE 100 END) AS h (heat);
		SELECT count(DISTINCT value::text),
		       string_agg(document::text, ' ')
		           FILTER (WHERE value::text IS DISTINCT FROM
		                         jsonb_populate_record(NULL::crate, $document)::text)
		FROM walks;
		SQL
}

# A type, and the fewest distinct values that show that the walks do wander.
my @types = (
	[ boolean => 2 ], [ mood => 5 ], [ stars => 5 ], [ size => 2 ], [ pair => 15 ],
	map { [ $_ => 30 ] } (
		qw(smallint integer bigint real float8 numeric), 'numeric(3)',
		'numeric(5, 2)', 'numeric(2, -3)', 'numeric(2, 4)', 'numeric(30, 15)',
		qw(text citext varchar(1) varchar(5) char(3) uuid json jsonb),
		qw(date time time(0) timetz timestamp timestamp(0) timestamptz interval),
		'interval day to second(0)',
		qw(share mass odds price code integer[] varchar(2)[] visit guest)));

my @settings = (
	q{SET DateStyle = 'ISO, MDY'},
	q{SET DateStyle = 'German, DMY'; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kabul'},
	q{SET DateStyle = 'ISO, YMD'});

for my $case (@types)
{
	my ($type, $fewest) = @$case;

	for my $settings (@settings[ 0 .. ($type =~ /date|time|interval/ ? $#settings : 0) ])
	{
		my ($distinct, $wrong) = eval { walk($type, $settings) };

		is($@ || $wrong, '', "$type: every walk casts");
		cmp_ok($distinct // 0, '>=', $fewest, "$type: the walks differ");
	}
}

done_testing();
