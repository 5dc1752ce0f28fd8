# On a full disk VACUUM frees the table's space, and leaves repacking to a later VACUUM.
use strict;
use warnings FATAL => 'all';

use Errno qw(EDQUOT EFBIG EIO ENOSPC);
use IndexServer;
use PostgreSQL::Test::Utils;
use Test::More;

use constant PAGE => 8192;

my $WARNING = qr/WARNING:  no room to repack bwd index "t_bwd"/;
my $VACUUM = 'VACUUM (INDEX_CLEANUP ON) t';

my $library = PostgreSQL::Test::Utils::tempdir() . '/full_disk.so';
system_or_bail(qw(cc -shared -fPIC t/full_disk.c -ldl -o), $library);
$ENV{LD_PRELOAD} = $library;

my $server = IndexServer->create(
	'full_disk',
	[ 'autovacuum_naptime = 1', 'min_parallel_index_scan_size = 0' ],
	allows_streaming => 1);
my $standby = $server->create_standby('standby');

sub fault_path { return $server->data_dir . "/$_[0]"; }
sub make_room  { return unlink map { fault_path($_) } qw(full_disk full_wal); }
sub size_of    { return $server->sql("SELECT pg_relation_size('$_[0]')"); }

sub fill_disk
{
	my ($errno, $room) = @_;
	return append_to_file(fault_path('full_disk'), "$errno $room");
}

# What a statement prints as warnings and errors.
sub messages { return ($server->psql('postgres', $_[0]))[2]; }

# Eight ranges, whose segments take over eight pages each: newer servers allocate those in one call.
sub load
{
	make_room();
	$server->sql(
		q{TRUNCATE t;
		  INSERT INTO t SELECT i % 1000, 'k' || i % 3, i % 777 / 10.0, i, md5(i::text)
		  FROM generate_series(1, 24000) i;
		  REINDEX INDEX t_bwd;
		  VACUUM ANALYZE t});
	return;
}

# Leaves every range drifted, and the table's last third empty.
my $DELETE = 'DELETE FROM t WHERE id % 4 = 0 OR id > 16000';

# The next VACUUM with room finishes the work.
sub catches_up
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($server->health('advice'), 'VACUUM public.t', "$name: bwd.indexes asks for a VACUUM");
	make_room();
	is(messages('VACUUM t'), '', "$name: with room, VACUUM is silent");
	is($server->health('dead_rows, checked_pages, advice'), '0|0|', "$name: and repacks");
	return $server->is_sound("$name: the repacked index answers");
}

$server->sql(
	q{DROP INDEX t_bwd;
	  ALTER TABLE t ADD id int, ADD note text;
	  CREATE INDEX t_bwd ON t USING bwd (a, k, v, id, note) WITH (pages_per_segment = 32);
	  CREATE INDEX ON t (id);
	  CREATE INDEX ON t (a)});

# The engine has not run yet, and cannot make its files.
load();
fill_disk(ENOSPC, 0);
like(messages('CREATE INDEX ON t USING bwd (a)'), qr/ERROR:.*No space left/, 'a build needs room');
is(messages('SET bwd.offload = force; DELETE FROM t WHERE id > (SELECT max(id) - 10 FROM t WHERE a > 5)'),
	'', 'a DELETE does not need the engine');
is($server->sql('SELECT count(*) FROM t'), 23989, 'and deletes its rows');
make_room();
$server->engine;

for my $case (
	[ 'a full disk', ENOSPC, 0, $VACUUM ],
	[ 'room for part of a segment', ENOSPC, 3.5 * PAGE, $VACUUM ],
	[ 'a quota', EDQUOT, 3 * PAGE, $VACUUM ],
	[ 'a limit on file size', EFBIG, 0, $VACUUM ],
	[ 'parallel VACUUM', ENOSPC, 3 * PAGE, 'VACUUM (INDEX_CLEANUP ON, PARALLEL 2) t' ])
{
	my ($name, $errno, $room, $vacuum) = @$case;

	load();
	my ($table_size, $index_size) = (size_of('t'), size_of('t_bwd'));
	fill_disk($errno, $room);
	like(messages("$DELETE; $vacuum"), qr/\A[^\n]*$WARNING.*\nDETAIL.*\nHINT.*\z/, "$name: VACUUM only warns");
	cmp_ok(size_of('t'), '<', 0.7 * $table_size, "$name: the table shrinks");
	is(size_of('t_bwd'), $index_size, "$name: the index takes none of the room");
	$server->is_sound("$name: answers are exact");
	catches_up($name);
}

# Some ranges are repacked, and one is not.  Writers then reuse the freed line pointers.
load();
fill_disk(ENOSPC, 24 * PAGE);
like(messages("$DELETE; $VACUUM"), $WARNING, 'room for one segment: VACUUM warns');
my $dead_rows = $server->health('dead_rows');
ok($dead_rows > 0 && $dead_rows < 12000, 'and has repacked what fitted');
make_room();
$server->sql("INSERT INTO t SELECT 1, 'new', 1, -i, '' FROM generate_series(1, 500) i");
$server->is_sound('new rows in the freed space are counted once');
$server->wait_for_catchup($standby);
$standby->is_sound('on a standby too');
$server->stop('immediate');
$server->start;
$server->is_sound('and after a crash');
catches_up('room for one segment');

# Pages that are free already need no room, but their log does.
$server->sql('DELETE FROM t WHERE id BETWEEN 1 AND 1500');
append_to_file(fault_path('full_wal'), '');
like(messages($VACUUM), qr/$WARNING: .*write-ahead log/, 'no room for the log: VACUUM warns');
make_room();
fill_disk(ENOSPC, 0);
is(messages($VACUUM), '', 'free pages of the index are used on a full disk');
is($server->health('dead_rows'), 0, 'to repack');

# A new range needs a page for itself before its segment.
for my $pages (0, 1)
{
	load();
	$server->sql(
		q{DELETE FROM t WHERE ctid >= '(64,0)';
		  VACUUM t;
		  REINDEX INDEX t_bwd;
		  INSERT INTO t SELECT 1, 'new', 1, -i, md5('') FROM generate_series(1, 9000) i});
	my $index_size = size_of('t_bwd');
	fill_disk(ENOSPC, $pages * PAGE);
	like(messages($VACUUM), $WARNING, "new ranges and room for $pages pages: VACUUM warns");
	is(size_of('t_bwd'), $index_size + $pages * PAGE, 'the index grows only by range pages');
	$server->is_sound('the new rows are read from the table');
	catches_up('new ranges');
}

load();
fill_disk(ENOSPC, 0);
my ($table_size, $log_size) = (size_of('t'), -s $server->logfile);
$server->sql("$DELETE; ALTER SYSTEM SET autovacuum = on; SELECT pg_reload_conf()");
ok( $server->poll_query_until(
		'postgres',
		"SELECT autovacuum_count > 0 AND pg_relation_size(relid) < $table_size FROM pg_stat_user_tables"),
	'autovacuum frees space too');
ok($server->log_contains($WARNING, $log_size), 'and warns in the log');
$server->sql('ALTER SYSTEM RESET autovacuum; SELECT pg_reload_conf()');
catches_up('autovacuum');

load();
fill_disk(EIO, 0);
like(messages("$DELETE; $VACUUM"), qr{ERROR:.*Input/output error}, 'a broken disk is still an error');

done_testing();
