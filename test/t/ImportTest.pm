# Runs "infer-engine import" and checks what it leaves in a model directory.
package ImportTest;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Temp qw(tempdir);
use IPC::Run;
use Test::More;

our @EXPORT = qw(engine entries fresh_folder import_fails import_ok run_command);

# The machine's own settings must not steer a test to any server but its mocks.
delete @ENV{ grep { /^(HF_|SSL_CERT_)|_proxy$/i } keys %ENV };

sub engine
{
	return $ENV{INFER_ENGINE} // die 'INFER_ENGINE is not set: use "make test"';
}

sub fresh_folder
{
	return tempdir(CLEANUP => 1);
}

# Hidden ones too.
sub entries
{
	my ($folder) = @_;

	opendir my $listing, $folder or return [];
	return [ sort grep { !/^\.\.?$/ } readdir $listing ];
}

# Returns the wait status, the standard output and the standard error.
sub run_command
{
	my ($out, $err);

	IPC::Run::run([@_], \undef, \$out, \$err, IPC::Run::timeout(120));
	return ($?, $out, $err);
}

# import_ok(NAME, DIRECTORY, ARGUMENT...) returns the path of the model file.
sub import_ok
{
	my ($name, $directory, @arguments) = @_;
	my ($status, $out, $err) =
	  run_command(engine(), 'import', '--directory', $directory, @arguments);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	chomp $out;
	ok($status == 0 && -f $out && !grep({ /^\./ } @{ entries($directory) }), $name) or diag($err);
	return $out;
}

# import_fails(NAME, PATTERN, ARGUMENT...) expects that error, and a directory that stays empty.
sub import_fails
{
	my ($name, $pattern, @arguments) = @_;
	my $directory = fresh_folder();
	my ($status, undef, $err) =
	  run_command(engine(), 'import', '--directory', $directory, @arguments);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	like($err, $pattern, "$name is refused");
	is_deeply([ $status >> 8, @{ entries($directory) } ], [1], "$name leaves nothing behind");
	return;
}

1;
