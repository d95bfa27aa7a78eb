# Jobs that read generated columns: stored ones, and from PostgreSQL 18 on virtual ones too.
use strict;
use warnings FATAL => 'all';

use InferCalls;
use InferJobs;
use InferTest;
use Test::More;

my $node = infer_node('main', models => []);
my $has_virtual = sql($node, 'SHOW server_version_num') >= 180000;

sub answer_after
{
	my ($statement) = @_;

	sql($node, "$statement; CALL infer_run_job('j')");
	return sql($node, 'SELECT answer FROM t');
}

sql(
	$node, q{
	CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql
	AS 'BEGIN NEW.body = trim(NEW.body); RETURN NEW; END'});

for my $kind ('STORED', $has_virtual ? 'VIRTUAL' : ())
{
	sql(
		$node, qq{
		CREATE TABLE t (id int PRIMARY KEY, body text, answer text,
		                loud text GENERATED ALWAYS AS (upper(body)) $kind);
		CREATE TRIGGER tidy BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION tidy()});
	create_job($node, q{'[' || loud || ']'}, mode => 'manual');

	is(answer_after("INSERT INTO t VALUES (1, ' a ')"),
		'[A]', "$kind: a change that the job's own write causes is followed");
	is(answer_after("UPDATE t SET body = 'b'"), '[B]', "$kind: and so is a user's");
	sql($node, "SELECT infer_drop_job('j'); DROP TABLE t");
}

done_testing();
