# Reads the README and the pages of docs/.
package Manual;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Utils;

our @EXPORT = qw(pages code_blocks);

sub pages
{
	my @pages = glob 'docs/*.md';

	die 'found no pages' unless @pages;
	return ('README.md', @pages);
}

# Each fenced block of a page, as {language, text, place}.
sub code_blocks
{
	my ($page) = @_;
	my $text = slurp_file($page);
	my @blocks;

	while ($text =~ /^ *```(\w*)\n(.*?)^ *```$/msg)
	{
		my $line = 1 + substr($text, 0, $-[0]) =~ tr/\n//;

		push @blocks, { language => $1, text => $2, place => "$page:$line" };
	}
	return @blocks;
}

1;
