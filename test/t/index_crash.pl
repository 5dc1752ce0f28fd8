# Recovery after an immediate stop in the middle of a build, a bulk delete or a repack.
use strict;
use warnings FATAL => 'all';

use IndexServer;
use Test::More;

my $server = IndexServer->create('crash', ['wal_consistency_checking = generic']);

# A commit flushes all the WAL before it, the held statement's too.
sub crash
{
	my ($resume) = @_;

	$server->sql('CREATE TABLE flush (); DROP TABLE flush');
	$server->stop('immediate');
	$resume->() if $resume;
	$server->start;
	return;
}

$server->sql('UPDATE t SET v = v + 1 WHERE a = 1; DELETE FROM t WHERE a = 2');
crash();
$server->is_sound('the build and later writes are replayed');

for my $point (qw(deleted pack_start pack_written))
{
	$server->sql('UPDATE t SET v = v + 1 WHERE a % 10 = 3');
	my $resume = $server->pause_at($point, 'VACUUM t');
	$server->sql("INSERT INTO t VALUES (5, '$point', 1)");
	crash($resume);
	$server->is_sound("after a crash at $point");
	$server->sql('VACUUM t');
	is($server->health('checked_pages'), 0, 'the next VACUUM finishes the work');
	$server->is_sound('and the answer is the same');
}

$server->sql('REINDEX INDEX t_bwd; UPDATE t SET v = v + 1 WHERE a % 10 = 3');
my @sizes;
for (1 .. 3)
{
	crash($server->pause_at('pack_written', 'VACUUM t'));
	push @sizes, $server->health('bytes');
}
is($sizes[2], $sizes[0], 'pages that a crash leaves behind are used again');

crash($server->pause_at('pack_written', 'REINDEX INDEX t_bwd'));
$server->is_sound('a crash in REINDEX leaves the old index');

$server->sql('DROP INDEX t_bwd');
crash($server->pause_at('pack_written', 'CREATE INDEX CONCURRENTLY t_bwd ON t USING bwd (a, k, v)'));
like($server->health('advice'), qr/REINDEX/, 'a crash in a concurrent build leaves an invalid index');
$server->sql('UPDATE t SET v = v + 1 WHERE a = 4; VACUUM t; REINDEX INDEX CONCURRENTLY t_bwd');
$server->is_sound('which REINDEX mends');

$server->sql('ALTER TABLE t SET UNLOGGED; VACUUM t');
$server->is_sound('an unlogged table');
crash();
is($server->health('packed_rows, bytes'), '0|8192', 'its index is empty after a crash');
$server->sql("INSERT INTO t SELECT i, 'k', i FROM generate_series(1, 1000) i; VACUUM t");
is($server->health('packed_rows'), 1000, 'and fills again');
$server->is_sound('with the right rows');

# This server's wal_level is minimal, so a new index is synced at commit and not logged.
$server->sql('ALTER TABLE t SET LOGGED');
is($server->sql('SHOW wal_level'), 'minimal', 'builds skip the WAL');
crash();
$server->is_sound('and survive all the same');

done_testing();
