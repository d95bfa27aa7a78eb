# Models, templates and schemas work as people save them, and what is not a model is named.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename);
use File::Path     qw(make_path);
use ImportTest;
use InferCalls;
use InferTest;
use JSON::PP;
use Test::More;
use TinyModel;

my $BOM      = "\xef\xbb\xbf";
my $TEMPLATE = "{% for m in messages %}\n  {% if m %}\n\xc3\xa9 {{ m.content }}\n  {% endif %}\n{% endfor %}\n";
my $MESSAGES = q{'[{"role": "user", "content": "a"}]'};
my $REVERSED = JSON::PP->new->utf8->sort_by(sub { $JSON::PP::b cmp $JSON::PP::a });
my %EDITORS  = (
	'a BOM'         => sub { $BOM . $_[0] },
	'CRLF'          => sub { $_[0] =~ s/\n/\r\n/gr },
	'a BOM and CRLF' => sub { $BOM . $_[0] =~ s/\n/\r\n/gr });

sub every_file
{
	my $model = TinyModel->chatting(1);

	$model->{shards} = 2;
	$model->{files}{'chat_template.jinja'}     = $TEMPLATE;
	$model->{files}{'generation_config.json'}  = { eos_token_id => [ 259, 260 ], top_k => 5 };
	$model->{files}{'special_tokens_map.json'} = { pad_token => { content => '<s>', lstrip => \0 } };
	return $model->files;
}

# Writes the files into a folder, after $edit->(NAME, BYTES) has had each that is text.
sub saved
{
	my ($folder, $edit) = @_;
	my $files = every_file();

	make_path($folder);
	write_file("$folder/$_", /safetensors$/ ? $files->{$_} : $edit->($_, $files->{$_}))
	  for keys %$files;
	return $folder;
}

sub converted
{
	my ($name, $edit) = @_;

	return import_ok($name, fresh_folder(), saved(fresh_folder() . '/tiny', $edit));
}

sub laid_out
{
	my ($writer, $name, $bytes) = @_;

	return $name =~ /json$/ ? $writer->encode(decode_json($bytes)) : $bytes;
}

my $plain = converted('a folder', sub { $_[1] });

subtest 'a folder gives the same file' => sub {
	my %edits = (
		'keys in reverse'   => sub { laid_out($REVERSED,                     @_) },
		'escaped characters' => sub { laid_out(JSON::PP->new->ascii->pretty, @_) });

	for my $name (keys %EDITORS)
	{
		$edits{$name} = sub { $EDITORS{$name}->(laid_out(JSON::PP->new->utf8->pretty, @_)) };
	}
	is(basename(converted($_, $edits{$_})), basename($plain), "with $_") for sort keys %edits;
};

subtest 'what came in place of a file is named' => sub {
	my %impostors = (
		"version https://git-lfs.github.com/spec/v1\r\nsize 5\r\n" => 'only a Git LFS pointer',
		"$BOM\r\n<!DOCTYPE HTML PUBLIC><title>403</title>"         => 'an HTML page',
		"<!-- a proxy -->\n<html>"                                 => 'an HTML page',
		'Entry not found'                                          => "a server's error message",
		'Invalid username or password.'                            => "a server's error message",
		'<?xml version="1.0"?><Error><Code>AccessDenied</Code>'    => "a server's error message");

	for my $bytes (sort keys %impostors)
	{
		my $named = $impostors{$bytes};
		my $gguf  = write_file(fresh_folder() . '/model.gguf', $bytes);

		import_fails("a GGUF file that is $named", qr/model.gguf" is \Q$named\E\n.*hint/s, $gguf);
		like((run_command(engine(), 'run', $gguf, 'a'))[2], qr/file is \Q$named/, 'and so it is by run');
		for my $file (qw(part-1.safetensors tokenizer.json chat_template.jinja))
		{
			my $folder = saved(fresh_folder(), sub { $_[1] });

			write_file("$folder/$file", $bytes);
			import_fails("$file that is $named", qr/"$file" is \Q$named/, $folder);
		}
	}
};

subtest 'lines of JSON' => sub {
	my $line = '{"template": "{{ 1 + 1 }}", "messages": []}';
	my $file = write_file(fresh_folder() . '/in', "$BOM$line\r\n\r\n$line\r\n\r\n");

	is( (run_command('sh', '-c', 'exec "$0" render <"$1"', engine(), $file))[1],
		qq({"prompt": "2"}\n) x 2,
		'may have a BOM, CRLF and blank lines');
};

my $node = infer_node('saved_files', models => []);
my $home = $node->basedir . "/Zo\xc3\xab's files";
my $hub  = "$home/hub/models--owner--tiny";

# This file is UTF-8, and so is the client.
local $ENV{PGCLIENTENCODING} = 'UTF8';

saved("$hub/blobs", sub { $_[1] });
write_file("$hub/blobs/my model.gguf", read_file($plain));
make_path("$hub/snapshots/0123abc");
symlink "../../blobs/$_", "$hub/snapshots/0123abc/$_" or die $! for @{ entries("$hub/blobs") };
mkdir "$home/model files" or die $!;
$node->append_conf('postgresql.conf', "infer.model_directory = '" . "$home/model files" =~ s/'/''/gr . "'");
$node->restart;

# As for COPY, a path's bytes are those of the database's encoding.
my $ascii = $node->basedir . '/my hub';
symlink $hub, $ascii or die $!;

my $answer;
for my $encoding (qw(UTF8 LATIN1 SQL_ASCII))
{
	my $run = sub { sql($node, $_[0], $encoding) };
	my $snapshot = ($encoding eq 'LATIN1' ? $ascii : $hub) . '/snapshots/0123abc';
	my %sources  = (folder => $snapshot, file => "$snapshot/my model.gguf");

	sql($node, "CREATE DATABASE \"$encoding\" ENCODING '$encoding' TEMPLATE template0");
	$run->('CREATE EXTENSION infer');
	for my $name (sort keys %sources)
	{
		my $text = $run->(<<~"SQL") =~ s/^\n//r;
			SELECT infer_add_model('$name', \$\$$sources{$name}\$\$);
			SELECT infer_generate('é', model => '$name', max_tokens => 8, options => '{"regex": "[a-zé]{4}"}')
			SQL

		like($text, qr/^([a-z]|é){4}$/, "$encoding: a $name of links, at a path with spaces, answers");
		is($text, $answer //= $text, 'as the others do');
	}
	for my $name (sort keys %EDITORS)
	{
		my $schema   = $EDITORS{$name}->(qq({\n  "const": "é"\n}\n));
		my $labels   = $EDITORS{$name}->(qq([\n  "é"\n]\n));
		my $template = $EDITORS{$name}->($TEMPLATE);

		next if $encoding eq 'LATIN1' && $name =~ /BOM/;    # it has no such character
		is( $run->(<<~"SQL"), "\n[é a\n]", "$encoding: a template with $name");
			SELECT infer_alter_model('file', jsonb_build_object('chat_template', convert_from('\\x@{[ unpack 'H*', $template ]}', 'UTF8')));
			SELECT '[' || infer_render($MESSAGES, 'file') || ']'
			SQL
		is($run->("SELECT infer_json('a', convert_from('\\x@{[ unpack 'H*', $schema ]}', 'UTF8'), model => 'file')"),
			'"é"', "$encoding: a schema with $name");
		is($run->("SELECT infer_classify('a', convert_from('\\x@{[ unpack 'H*', $labels ]}', 'UTF8'), model => 'file')"),
			'é', "$encoding: labels with $name");
	}
}

write_file("$home/model files/cloned.gguf", "version https://git-lfs.github.com/spec/v1\n");
like(
	error_of($node, "SELECT infer_add_model('cloned', 'cloned.gguf')"),
	qr/is only a Git LFS pointer.*HINT:  Run "git lfs pull"/s,
	'SQL names a pointer too');

done_testing();
