# Each shape in read_ahead/shapes.sql gives the same result with read-ahead off and on, and is
# batched if it says so.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use ReadAheadTest;
use Test::More;

my $node = read_ahead_node('shapes', rows => 200, tiny => 1);

sub faults
{
	my ($statements, $kind, $jobs, $message) = @_;
	my ($off, $on) = off_and_on($node, $statements);
	my $most_jobs = $off->{jobs} * ($kind eq 'growing' ? 2 : 1);
	my @faults;

	push @faults, 'the rows differ' if $on->{rows} ne $off->{rows};
	push @faults, "off: $off->{messages}\non: $on->{messages}"
	  if $on->{messages} ne $off->{messages}
	  || (defined $message ? index($on->{messages}, $message) < 0 : $on->{messages} =~ /ERROR/);
	push @faults, "$on->{left_over} jobs are left" if $on->{left_over};
	push @faults, 'off is batched' if $off->{width} > 1;
	return @faults if $kind eq 'wasteful';

	push @faults, "the width is $on->{width}" if ($on->{width} == 1) != ($kind eq 'single');
	push @faults, "$on->{jobs} jobs, and $off->{jobs} when off"
	  if $on->{jobs} > $most_jobs || $on->{jobs} != ($jobs // $on->{jobs});
	return @faults;
}

my (undef, @shapes) = split /^-- (.+): (batched|growing|single|wasteful)(?: (\d+))?(?: \/(.+)\/)?\n/m,
  slurp_file('test/t/read_ahead/shapes.sql');

while (my ($name, $kind, $jobs, $message, $statements) = splice @shapes, 0, 5)
{
	is(join("\n", faults($statements, $kind, $jobs, $message)), '', "$name: $kind");
}

done_testing();
