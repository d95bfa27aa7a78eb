# Seeded random queries give the same result with read-ahead off and on.
#
# INFER_RANDOM_QUERIES sets how many run on the tiny model; the first few also run on a real one.
use strict;
use warnings FATAL => 'all';

use ReadAheadTest;
use Test::More;

sub pick
{
	return $_[ rand @_ ];
}

# Every relation has the columns (id int, s text).  In a form, each capital letter before a "#"
# stands for a random (E)xpression, (C)ondition, (R)elation or (N)umber.
my %leaves = (
	E => [ 'a.s', 'f(a.s)', 'f(a.s || N#)', "f('k' || a.id % 3)" ],
	C => [ 'a.id % 3 > 0', "f(a.s) < '8'", "f(a.s || N#) > '4'" ],
	R => [
		'SELECT id, body AS s FROM t',
		'SELECT id, cached AS s FROM t',
		'SELECT owner_id AS id, topic AS s FROM t',
		'SELECT id, body AS s FROM part' ]);
my %branches = (
	E => [
		'f(E#)',
		'E# || E#',
		'CASE WHEN C# THEN E# ELSE E# END',
		'CASE a.id % 3 WHEN 0 THEN E# WHEN 1 THEN E# END',
		'CASE WHEN a.id % 4 > 0 THEN f(E# || 9 / (a.id % 4)) END',
		'coalesce(nullif(E#, a.s), E#)',
		"'w' || (whole(E#)).text",
		'(SELECT E#)',
		'f(E# || (SELECT name FROM u WHERE u.id = a.id % 2 + 1))',
		"f(E# || left('', 1 / (a.id - 17)))" ],
	C => [
		"E# > '5'", '(C# AND C#)', '(C# OR C#)', 'NOT (C#)',
		'E# IS NOT NULL', 'EXISTS (SELECT FROM u WHERE f(name || a.s) > label)' ],
	R => [
		'SELECT id, E# AS s FROM (R#) AS a',
		'SELECT id, E# AS s FROM (R#) AS a WHERE C#',
		'SELECT id, E# AS s FROM (R#) AS a WHERE C# AND C# LIMIT N#',
		'SELECT id, E# AS s FROM (R#) AS a ORDER BY id DESC LIMIT N# OFFSET N#',
		'SELECT id, E# AS s FROM (R#) AS a ORDER BY 2, 1',
		'SELECT * FROM (R#) AS a OFFSET 0',
		'SELECT DISTINCT ON (id) id, E# AS s FROM (R#) AS a ORDER BY id',
		'SELECT id % 5 AS id, max(E#) FILTER (WHERE C#) AS s FROM (R#) AS a GROUP BY 1',
		"SELECT id, f(min(E#)) AS s FROM (R#) AS a GROUP BY 1 HAVING f(max(s)) > '2'",
		'SELECT id, max(E#) OVER (PARTITION BY id % 3 ORDER BY id) AS s FROM (R#) AS a',
		'SELECT id, f(lag(E#) OVER (ORDER BY id)) AS s FROM (R#) AS a',
		'SELECT id, E# || b.s AS s FROM (R#) AS a JOIN (R#) AS b USING (id) WHERE C#',
		'SELECT id, f(a.s || b.s) AS s FROM (R#) AS a LEFT JOIN (R#) AS b USING (id)',
		'SELECT a.id, b.name AS s FROM (R#) AS a JOIN u AS b ON left(E#, 1) < b.label',
		'SELECT a.id, b.name AS s FROM (R#) AS a JOIN u AS b ON (E# < \'8\') = (f(b.name) < \'8\')',
		'SELECT * FROM (R#) AS a WHERE id IN (SELECT id FROM (R#) AS a WHERE C#)',
		'SELECT id, md5(r.text) AS s FROM (R#) AS a, whole(E#) AS r',
		'SELECT id, r AS s FROM (R#) AS a LEFT JOIN f(E#) AS r ON C#',
		'SELECT id, unnest(ARRAY[E#, E#]) AS s FROM (R#) AS a',
		'SELECT u.id, x.s FROM u, LATERAL (SELECT f(s || name) AS s FROM (R#) AS a LIMIT u.id) AS x',
		'(R#) UNION ALL (R#)',
		'WITH c AS MATERIALIZED (R#) SELECT id, E# AS s FROM c AS a' ]);

sub compose
{
	my ($kind, $depth) = @_;

	return 1 + int rand 9 if $kind eq 'N';
	my $form = pick(@{ $depth > 0 ? $branches{$kind} : $leaves{$kind} });

	return $form =~ s/([ECRN])#/compose("$1", $1 eq $kind ? $depth - 1 : int rand 2.3)/ger;
}

sub random_statements
{
	return join ' ', pick('', ':hash', ':merge', ':loop'), pick('', 'SET enable_hashagg = off;'),
	  'SET infer.max_in_flight = ' . pick(2, 7, 64) . ';', compose('R', 1 + int rand 3) . ';';
}

# A query that fails may meet another of its bad rows first, so only the failure is compared.
sub compare
{
	my ($node, $seeds) = @_;
	my $batched = 0;

	for my $seed (1 .. $seeds)
	{
		srand $seed;
		my $statements = random_statements();
		my ($off, $on) = off_and_on($node, $statements);
		my $reads_all = $statements !~ /LIMIT|EXISTS|JOIN| IN / && $off->{messages} eq '';
		my @compared  = (qw(rows messages left_over), $reads_all ? 'jobs' : ());

		like($off->{messages}, qr/^(ERROR:  division by zero)?$/, "seed $seed is sound")
		  and is_deeply({ %$on{@compared} }, { %$off{@compared} }, "seed $seed")
		  or diag $statements;
		$batched += $on->{width} > 1;
	}
	cmp_ok($batched, '>', $seeds / 2, 'most were batched');
	$node->stop;
	return;
}

compare(read_ahead_node('tiny', rows => 40, tiny => 1), $ENV{INFER_RANDOM_QUERIES} // 100);
compare(read_ahead_node('real', rows => 20), 8);

done_testing();
