# Has the servers of a test run another program as infer-engine.
package OtherEngine;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Basename 'dirname';
use File::Path 'make_path';
use File::Spec;
use PostgreSQL::Test::Utils;

our @EXPORT = qw(use_engine);

# Call this before making a node.  Returns the path of the program's copy.
#
# The server finds infer-engine, its libraries and its shared files relative to its own path.
sub use_engine
{
	my ($program) = @_;
	my $root = File::Spec->rel2abs(PostgreSQL::Test::Utils::tempdir());
	my ($bin, @folders) = split /\n/, (run_command([qw(pg_config --bindir --pkglibdir --sharedir)]))[0];

	make_path("$root$bin", map { dirname("$root$_") } @folders);
	symlink $_, "$root$_" or die $! for @folders;
	system_or_bail('cp', "$bin/postgres", "$bin/pg_ctl", "$root$bin");
	system_or_bail('cp', $program, "$root$bin/infer-engine");
	$ENV{PATH} = "$root$bin:$ENV{PATH}";
	return "$root$bin/infer-engine";
}

1;
