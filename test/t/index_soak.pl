# Writers, VACUUM, REINDEX and readers at once, on a primary and a standby. Each reader compares an
# offloaded answer with PostgreSQL's under one snapshot. It runs for SOAK_SECONDS, 8 unless set.
use strict;
use warnings FATAL => 'all';

use IPC::Run;
use IndexServer;
use PostgreSQL::Test::Utils;
use Test::More;

my $seconds = $ENV{SOAK_SECONDS} // 8;
my $primary = IndexServer->create(
	'primary',
	[   'hot_standby_feedback = on',
		'wal_receiver_status_interval = 1',
		'max_standby_streaming_delay = -1',
		'log_statement = none',
		'autovacuum = on',
		'autovacuum_naptime = 1',
		'shared_buffers = 16MB',
		'bwd.device = ' . ($ENV{SOAK_DEVICE} // 'none')
	],
	allows_streaming => 1);

$primary->sql(
	q{CREATE TABLE s (id int PRIMARY KEY, k text, v numeric, note int) WITH (fillfactor = 90);
	  INSERT INTO s SELECT i, 'k' || i % 5, i % 1000, 0 FROM generate_series(1, 30000) i;
	  CREATE INDEX s_bwd ON s USING bwd (id, k, v) WITH (pages_per_segment = 37);
	  VACUUM ANALYZE s;

	  CREATE VIEW totals AS SELECT k, count(*), sum(id) AS ids, sum(v) FROM s GROUP BY k;
	  CREATE FUNCTION offloaded() RETURNS SETOF text STABLE LANGUAGE sql SET bwd.offload = require
	  AS 'SELECT totals::text FROM totals ORDER BY k';
	  CREATE FUNCTION stock() RETURNS SETOF text STABLE LANGUAGE sql SET bwd.offload = off
	  AS 'SELECT totals::text FROM totals ORDER BY k';
	  CREATE FUNCTION compare() RETURNS void STABLE LANGUAGE plpgsql AS $$
	  DECLARE
	      got text[] := ARRAY(SELECT offloaded());
	      expected text[] := ARRAY(SELECT stock());
	  BEGIN
	      ASSERT got = expected, format('got %s, expected %s', got, expected);
	  END $$});
my $standby = $primary->create_standby('standby');

# Writes are bunched and paced, so that some pages stay all-visible and some ranges unrepacked.
my $pick = "\\set id random_zipfian(1, 40000, 1.01)\n\\set v random(0, 99999)\n";
my %writes = (
	'upsert@30' => "INSERT INTO s VALUES (:id, 'k' || :v % 7, :v * 0.01, 0)
		ON CONFLICT (id) DO UPDATE SET v = excluded.v;",
	'hot@20' => 'UPDATE s SET note = :v WHERE id = :id;',
	'delete@15' => 'DELETE FROM s WHERE id = :id;',
	'long@1' => "UPDATE s SET k = repeat('long', 1000) WHERE id = :id;",
	'rollback@10' => "BEGIN; UPDATE s SET v = NULL WHERE id = :id;\n\\sleep 2 ms\nROLLBACK;",
	'savepoint@2' => "BEGIN; UPDATE s SET v = :v WHERE id = :id; SAVEPOINT p;
		DELETE FROM s WHERE id = :id; SELECT compare(); ROLLBACK TO p; COMMIT;");
my %bulk_writes = (
	'delete_many@1' => 'DELETE FROM s WHERE id BETWEEN 100000 + :v % 9000 AND 103000 + :v % 9000;',
	'insert_many@1' => "INSERT INTO s SELECT 100000 + :v % 9000 + i, 'many', i, 0
		FROM generate_series(1, 3000) i ON CONFLICT DO NOTHING;");
my %upkeep = (
	'vacuum@20' => 'VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) s;',
	'vacuum_plain@4' => 'VACUUM (TRUNCATE OFF) s;',
	'check@4' => "SELECT bwd.check('s_bwd');",
	'reindex@1' => 'REINDEX INDEX CONCURRENTLY s_bwd;');
my %reads = (
	'read@4' => 'SELECT compare();',
	'old@1' => "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT compare();
		\\sleep 50 ms\nSELECT compare(); COMMIT;");

my $folder = PostgreSQL::Test::Utils::tempdir();
my @runs;

sub run_clients
{
	my ($name, $server, $scripts, @options) = @_;
	my $run = { name => $name, output => '' };

	for my $script (sort keys %$scripts)
	{
		my $file = "$folder/$name-" . ($script =~ s/@.*//r);
		append_to_file($file, "$pick$scripts->{$script}\n");
		push @options, '-f', $file . ($script =~ s/^[^@]*//r);
	}
	$run->{process} =
	  IPC::Run::start([ 'pgbench', '-n', '-T', $seconds, @options, $server->connstr('postgres') ],
		'>&', \$run->{output});
	push @runs, $run;
	return;
}

run_clients('writers', $primary, \%writes, '-c', 3, '-R', 300);
run_clients('bulk_writer', $primary, \%bulk_writes, '-R', 2);
run_clients('upkeep', $primary, \%upkeep, '-R', 15);
run_clients('readers', $primary, \%reads, '-c', 2, '-R', 20);
run_clients('standby_readers', $standby, \%reads, '-c', 2, '-R', 20);

for my $run (@runs)
{
	my $finished = $run->{process}->finish;
	my ($count) = $run->{output} =~ /actually processed: (\d+)/;

	ok($finished && $count && $run->{output} =~ /failed transactions: 0 /,
		"$run->{name}: " . ($count // 0) . ' transactions, none failed')
	  or diag $run->{output};
}

$primary->sql('VACUUM s');
$primary->wait_for_catchup($standby);
for my $server ($primary, $standby)
{
	is($server->sql("SELECT bwd.check('s_bwd'), compare()"), '|', $server->name . ' is sound');
}

done_testing();
