# The SQL reference has all that the catalog has, and no page names what the product lacks.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferTest;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;

my $node      = infer_node('main', models => []);
my $reference = slurp_file('docs/sql.md');

sub rows { return map { [ split /\|/, $_, -1 ] } split /\n/, sql($node, $_[0]) }

sub column { return map { $_->[0] } rows($_[0]) }

sub none_of
{
	my ($what, @found) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(join(', ', @found), '', $what);
}

# The text under a heading of the reference, up to the next heading of its level.
sub section
{
	my ($heading) = @_;

	return $reference =~ /^(#+) \Q$heading\E\n(.*?)(?=^\1 |\z)/ms ? $2 : die "no section $heading";
}

sql(
	$node, q{
	CREATE VIEW members AS
	SELECT classid, objid, type, identity, substring(identity FROM 'infer_\w+') AS name
	FROM pg_depend, pg_identify_object(classid, objid, 0)
	WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'infer')
	  AND identity NOT LIKE '%[]' AND objid NOT IN (SELECT reltype FROM pg_class WHERE relkind <> 'c')});

my @objects  = column('SELECT DISTINCT name FROM members');
my @settings = column(q{SELECT name FROM pg_settings WHERE name LIKE 'infer.%'});
my %internal = map { $_ => 1 } section('Internal objects') =~ /`(infer_\w+)`/g;

cmp_ok(scalar @objects, '>', 40, 'the catalog is read');
none_of('every object is named', grep { $reference !~ /`(CALL )?$_\b/ } @objects);
none_of('every object has a comment',
	column('SELECT identity FROM members WHERE obj_description(objid, classid::regclass::name) IS NULL'));

subtest 'signatures' => sub {
	my @usual = section('The usual arguments') =~ /^\| `(\w+) \w+` \|/mg;
	my %arguments;

	for (rows(q{
		SELECT DISTINCT proname, argument
		FROM members JOIN pg_proc ON oid = objid AND classid = 'pg_proc'::regclass,
		     unnest(proargnames[:pronargs]) AS argument
		ORDER BY 1, 2}))
	{
		push @{ $arguments{ $_->[0] } }, $_->[1];
	}
	for my $function (grep { !$internal{$_} } sort keys %arguments)
	{
		my ($list) = $reference =~ /`(?:CALL )?$function\(([^`]*)\)`/;
		my @named  = map { /…/ ? @usual : /(\w+)/ } split /,/, $list // '';

		is(join(' ', sort @named), "@{ $arguments{$function} }", $function);
	}
};

subtest 'columns' => sub {
	for (rows(q{
		SELECT relname, string_agg(attname, ' ')
		FROM members JOIN pg_class AS c ON c.oid = objid AND relkind = 'v'
		JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
		GROUP BY 1}))
	{
		my ($view, $columns) = @$_;
		my ($row) = section('Views') =~ /^\| \[?`$view`(.*)/m;

		none_of($view, grep { ($row // '') !~ /`$_`/ } split ' ', $columns);
	}
};

subtest 'settings' => sub {
	my %who = (user => 'anyone', superuser => 'superuser', sighup => 'configuration file',
		postmaster => 'restart');

	for (rows(q{SELECT name, context, boot_val, unit FROM pg_settings WHERE name LIKE 'infer.%'}))
	{
		my ($name, $context, $boot, $unit) = @$_;
		my ($default, $who) = section('Settings') =~ /^\| `\Q$name\E` \| `?([^ `]+)[^|]*\| ([^,|]*?)(?:,| \|)/m;
		my $as_number = $unit =~ /B$/ ? 'pg_size_bytes' : $unit && 'interval';

		is($who, $who{$context}, "who sets $name");
		next unless defined $default;
		$default = '' if $default eq 'empty';
		ok( $as_number
			? sql($node, qq{SELECT "$as_number"('$default') = "$as_number"('$boot$unit')}) eq 't'
			: $default eq $boot,
			"the default of $name");
	}
};

my $programs = slurp_file($ENV{INFER_ENGINE})
  . slurp_file(sql($node, q{SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'}) . '/infer.so');
my ($troubles) = slurp_file('docs/operations.md') =~ /^\| Message \|(.*?)\n\n/ms or die 'no messages';

none_of('the messages under Troubleshooting are real',
	grep { index($programs, $_) < 0 } $troubles =~ /^\| `([^`]+)`/mg);

my %known = map { $_ => 1 } @objects, @settings;

# That one page names the tests' own functions too.
for my $page (grep { $_ ne 'docs/development.md' } pages())
{
	my $text = slurp_file($page);

	# Not a file's name, and not a function or a role that the page itself creates.
	none_of("$page names nothing else",
		grep { !$known{$_} && !/^infer\.(so|control|c|h)$/ && $text !~ /CREATE \w+ $_\b/ }
		  $text =~ /(?<![\w.\/-])(infer[_.][a-z_]*[a-z])\b/g);
}

done_testing();
