# What the TAP tests share: a running server with infer preloaded and a model registered.
package InferTest;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;

our @EXPORT = qw(infer_node model_directory test_model);

# The absolute path of a test model: 135m-{f16,q8_0,q4_0}.gguf and minilm-{f16,q8_0}.gguf, or the
# folders SmolLM2-135M-Instruct and all-MiniLM-L6-v2.
sub test_model
{
	my ($name) = @_;
	my $folder = $ENV{INFER_TEST_MODELS} // die 'INFER_TEST_MODELS is not set: use "make test"';

	return "$folder/$name";
}

# The node's infer.model_directory.
sub model_directory
{
	my ($node) = @_;

	return $node->basedir . '/models';
}

# infer_node(NAME, conf => TEXT, models => [NAME => FILE, ...], init => [ARGUMENT, ...])
#
# Starts a UTF-8 node with the extension created in the database "postgres".  The models, by default
# small => '135m-q8_0.gguf', are linked into its model directory and added in order.  conf is
# appended to postgresql.conf, and init goes to the node's init().
sub infer_node
{
	my ($name, %options) = @_;
	my @models = @{ $options{models} // [ small => '135m-q8_0.gguf' ] };
	my $node = PostgreSQL::Test::Cluster->new($name);
	my $directory = model_directory($node);

	$node->init(extra => [ '--encoding=UTF8', '--no-locale' ], @{ $options{init} // [] });
	mkdir $directory or die "could not create $directory: $!";
	$node->append_conf('postgresql.conf', <<~"CONF");
		shared_preload_libraries = 'infer'
		infer.model_directory = '$directory'
		CONF
	$node->append_conf('postgresql.conf', $options{conf} // '');
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION infer');

	while (my ($model, $file) = splice @models, 0, 2)
	{
		-e "$directory/$file"
		  or symlink test_model($file), "$directory/$file"
		  or die "could not link $file: $!";
		$node->safe_psql('postgres', "SELECT infer_add_model('$model', '$file')");
	}
	return $node;
}

1;
