# bwd.host_memory bounds the engine's data in RAM, on whichever device that lies.
use strict;
use warnings FATAL => 'all';

use DriverServer;
use Test::More;

my $BUDGET_KB = 4097;
my $node = DriverServer->create('ram', [ 'bwd.device = none', 'bwd.max_threads = 2' ]);
my ($device) = $node->pocl_devices;

# The columns take 19 MB.
my $columns = join ', ', map { "hashint8extended(i, ascii('$_')) AS $_" } 'a' .. 'f';
$node->sql(
	qq{CREATE UNLOGGED TABLE wide AS
	   SELECT $columns, i / 1000 AS run FROM generate_series(1, 400000) i;
	   CREATE INDEX wide_bwd ON wide USING bwd (a, b, c, d, e, f) WITH (pages_per_segment = 64);
	   CREATE INDEX ON wide USING bwd (a, b, run) WITH (pages_per_segment = 64);
	   VACUUM ANALYZE wide});
my $sums = 'SELECT count(*), sum(b), sum(c), sum(d) FROM wide WHERE a < 0';
my %queries = (
	sums => $sums,
	'expanded runs' => 'SELECT run, sum(b) FROM wide WHERE a < 0 GROUP BY 1 ORDER BY 1',
	'a large table of groups' =>
	  'SELECT sum(n * k) FROM (SELECT a % 20000 AS k, count(*) AS n FROM wide GROUP BY 1) g',
	'sorted groups' => 'SELECT sum(n), count(*) FROM (SELECT count(*) AS n FROM wide GROUP BY a) g');

sub resident_kb { return EngineServer::process_field($node->engine, 'RssAnon'); }

# Loads every column, which takes no compiler. What the driver frees goes back within a second.
sub grows_by_less_than
{
	my $limit = resident_kb() + $_[0];

	$node->sql(q{SELECT bwd.prewarm('wide_bwd')});
	return EngineServer::eventually(sub { resident_kb() < $limit }, 10);
}

$node->start_over($device);
my $tested_kb = resident_kb();
$node->start_over($device);
cmp_ok($tested_kb, '<', resident_kb() + 32768, "the self-test leaves no compiler's memory behind");

$node->offloads_ok('with the default budgets', $sums);
cmp_ok($node->held('device'), '>', 12e6, "a CPU device's columns are whole");
cmp_ok($node->held('host'), '>=', $node->held('device'), "and count against the host's budget");
ok($node->budget('host', $BUDGET_KB), 'a smaller one evicts them');

for ([ 'a CPU' => () ], [ 'an integrated GPU' => (plain_gpu => 1, integrated => 1) ])
{
	my ($kind, %faults) = @$_;

	$node->start_over($device, %faults);
	ok(grows_by_less_than($BUDGET_KB + 2048), "with $kind the process keeps to the budget");
	cmp_ok($node->held('host'), '<=', $BUDGET_KB * 1024, 'as bwd.memory_objects says');
	$node->offloads_ok("$_ fit in it", $queries{$_}) for %faults ? 'sums' : sort keys %queries;
	ok($node->runs_on_device($sums), 'the device does its part');
}
cmp_ok($node->held('device'), '<=', $BUDGET_KB * 1024 / 3, 'the GPU gets a third of the budget');
cmp_ok($node->held('host'), '>=', 2 * $node->held('device'), 'and its bits count twice');

$node->start_over($device);
$node->budget('host', 1501);
$node->offloads_ok("a tight budget is not spent on jobs that run side by side", $queries{'a large table of groups'} =~ s/20000/4000/r);

# One segment has all the rows, and each of its columns takes 3 MB.
$node->budget('host', 2 * $BUDGET_KB + 1);
$node->sql('CREATE INDEX whole_bwd ON wide USING bwd (a, b, c, d, e, f) WITH (pages_per_segment = 8192)');
is($node->sql(q{SELECT bwd.prewarm('whole_bwd')}), 400000, 'bwd.prewarm needs room for one column only');

is($node->counter('fallbacks'), 0, 'the engine answered everything');
done_testing();
