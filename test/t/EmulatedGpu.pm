# A server whose engines find the emulator in place of NVIDIA's driver.
package EmulatedGpu;

use strict;
use warnings FATAL => 'all';

use Cwd 'abs_path';
use Exporter 'import';
use InferCalls;
use InferTest;
use PostgreSQL::Test::Utils;
use TinyModel qw(write_file);

our @EXPORT = qw(gpu_node families add_family emulate emulator_count placement);

my $FOLDER = $ENV{INFER_TEST_CUDA} // die 'INFER_TEST_CUDA is not set: use "make test-cuda"';
my $TEMPORARY = abs_path(PostgreSQL::Test::Utils::tempdir());

# Takes what infer_node does.
sub gpu_node
{
	my ($name, %options) = @_;

	$ENV{LD_LIBRARY_PATH} = $FOLDER;
	$ENV{CUDA_EMULATOR}   = "$TEMPORARY/settings";
	emulate('');
	return infer_node($name, models => [], conf => "infer.threads = 1\n", %options);
}

# The names of the small random models.
sub families
{
	return map { m{([^/]+)\.gguf$} } glob "$FOLDER/*.gguf";
}

sub add_family
{
	my ($node, $name, $family, $options) = @_;
	my $link = model_directory($node) . "/$family.gguf";

	-e $link or symlink "$FOLDER/$family.gguf", $link or die "could not link $family: $!";
	sql($node, "SELECT infer_add_model('$name', '$family.gguf', options => '$options')");
	return;
}

# Settings as in test/cuda/emulator/emulator.h.  A running engine reads them after its next step.
sub emulate
{
	write_file("$TEMPORARY/next", "counts=$TEMPORARY/counts $_[0]");
	rename "$TEMPORARY/next", "$TEMPORARY/settings" or die "could not rename the settings: $!";
	return;
}

# Of the engine that last waited for its GPU.
sub emulator_count
{
	my %counts = split ' ', slurp_file("$TEMPORARY/counts");

	return $counts{ $_[0] };
}

sub placement
{
	my ($node, $name) = @_;

	return sql($node, "SELECT device, gpu_layers FROM infer_models WHERE name = '$name'");
}

1;
