# An index goes to another tablespace, database and cluster, and the engine lets go of the old.
use strict;
use warnings FATAL => 'all';

use EngineServer qw($QUERY eventually);
use IndexServer;
use PostgreSQL::Test::Utils;
use Test::More;

my $server = IndexServer->create('moves', []);
my $expected = $server->answer('off');
my $held = 'SELECT coalesce(sum(host_bytes), 0) FROM bwd.memory_objects';

# Tablespaces, under a session that has read the index where it was.
my $session = $server->background_psql('postgres');
$session->query_safe("SET bwd.offload = require; $QUERY");
$server->sql(q{CREATE TABLESPACE elsewhere LOCATION '} . PostgreSQL::Test::Utils::tempdir() . q{'});
for my $move (
	'ALTER INDEX t_bwd SET TABLESPACE elsewhere',
	'ALTER TABLE t SET TABLESPACE elsewhere',
	'BEGIN; ALTER INDEX t_bwd SET TABLESPACE pg_default; DELETE FROM t; ROLLBACK',
	'REINDEX (TABLESPACE pg_default, CONCURRENTLY) INDEX t_bwd',
	'ALTER TABLE t SET TABLESPACE pg_default')
{
	$server->sql($move);
	is($session->query_safe($QUERY), $expected, $move);
}
$session->quit;

# Databases
$server->sql('CREATE DATABASE wal_log TEMPLATE postgres STRATEGY wal_log OID 50000');
$server->sql('CREATE DATABASE file_copy TEMPLATE postgres STRATEGY file_copy');
$server->sql('ALTER DATABASE file_copy SET TABLESPACE elsewhere');
for my $database (qw(wal_log file_copy))
{
	is($server->safe_psql($database, "SET bwd.offload = require; $QUERY"),
		$expected, "a copy by $database answers");
	cmp_ok($server->safe_psql($database, $held), '>', 0, 'and shows what the engine holds for it');
	$server->sql("DROP DATABASE $database");
}
$server->sql('DROP TABLESPACE elsewhere');

# Only a database with the same OID could still see what was held for a dropped one.
$server->sql('CREATE DATABASE heir OID 50000');
$server->safe_psql('heir', 'CREATE EXTENSION bwd');
ok(eventually(sub { $server->safe_psql('heir', $held) == 0 }, 10), 'a dropped database is freed');

# The extension's objects don't depend on the search path.
$server->sql('DROP EXTENSION bwd CASCADE');
is( $server->sql(
		q{CREATE SCHEMA tools;
		  SET search_path = tools;
		  BEGIN; CREATE EXTENSION bwd; SHOW search_path; COMMIT;
		  SET search_path = '';
		  CREATE INDEX t_bwd ON public.t USING bwd (a bwd_ops (bits = 4), k, v)}),
	'tools',
	'it installs in any schema, and leaves the search path alone');
$server->answer('off', 'UPDATE t SET v = v + 1 WHERE a = 1; DELETE FROM t WHERE a = 2; VACUUM t');
ok(eventually(sub { $server->sql($held) == 0 }, 10), 'what the dropped extension held is freed');
$server->is_sound('the new one answers');
$expected = $server->answer('off');

# pg_upgrade keeps the index's file.
my $definition = q{SELECT pg_get_indexdef('t_bwd'::regclass)};
my $defined = $server->sql($definition);
my $upgraded = bless PostgreSQL::Test::Cluster->new('upgraded'), 'IndexServer';
$upgraded->init;
$upgraded->append_conf('postgresql.conf', 'bwd.device = none');
$server->stop;
chdir $upgraded->basedir or die "chdir: $!";
command_ok(
	[
		'pg_upgrade', '--no-sync', '-b', $server->config_data('--bindir'),
		'-d', $server->data_dir, '-D', $upgraded->data_dir,
		'-s', $upgraded->host, '-p', $server->port, '-P', $upgraded->port
	],
	'pg_upgrade');
$upgraded->start;
is($upgraded->sql($definition), $defined, 'the definition survives');
is($upgraded->answer('require'), $expected, 'and so do the rows');
$upgraded->sql('UPDATE t SET v = v + 1 WHERE a % 3 = 0; VACUUM t');
$upgraded->is_sound('which can be repacked');

done_testing();
