# Several devices, and drivers that fail or have little to offer.
use strict;
use warnings FATAL => 'all';

use BudgetServer;
use DriverServer;
use Test::More;

my $node = do
{
	local $ENV{POCL_DEVICES} = 'pthread pthread';
	DriverServer->create('devices', ['bwd.device = none']);
};
my $query = 'SELECT code % 4, count(*), sum(price), min(id) FROM big WHERE code < 900 GROUP BY 1 ORDER BY 1';
my $plain = selective('big');
my ($first, $second) = $node->pocl_devices;
$node->add_table('big');

sub holders
{
	return $node->sql(q{SELECT string_agg(DISTINCT device::text, ',') FROM bwd.memory_objects});
}

$node->start_over("$first,$second");
$node->offloads_ok('the groups of two devices are merged', $query);
is(holders(), "$first,$second", 'each holds a share');
my $loads = $node->counter('column_loads');
$node->repeat(5, $query);
is($node->counter('column_loads'), $loads, 'and keeps it');

$node->faults(launch => 1);
$node->offloads_ok('the query in which one fails', $query);
like($node->state_of($second), qr/^f\|.*no longer used/, 'drops it');
is($node->state_of($first), 't|', 'and not the other');
ok($node->runs_on_device($query), 'which goes on');
is(holders(), $first, 'with all the rows');
$node->faults(launch => 0);
$node->offloads_ok('when the last one fails too', $query);
ok(!$node->runs_on_device($query), 'the host answers');

# Whole, "price" takes 3 bytes a row.
$node->start_over($first, largest => $ROWS / 2);
$node->offloads_ok('columns larger than the largest buffer', $plain);
ok($node->runs_on_device($plain), 'are on the device in pieces');
is($node->state_of($first), 't|', 'none of which the driver refuses');

$node->start_over($first, largest => 1024);
$node->offloads_ok('a segment larger than the largest buffer', $plain);
ok(!$node->runs_on_device($plain), 'is left to the host');

for my $gpu ([], [ plain_gpu => 1 ])
{
	my $kind = @$gpu ? 'a GPU' : 'a CPU';

	$node->start_over($first, @$gpu, allocate => $ROWS * 5 / 2);
	$node->offloads_ok("an allocation that $kind refuses", $plain) for 1 .. 3;
	like($node->state_of($first), qr/^t\|.*less of its memory/, 'does not drop it');
	like($node->bits('big'), qr/price=0/, 'but leads to fewer bits');
	ok($node->runs_on_device($plain), 'with which it goes on');

	$node->faults(@$gpu, first_use => 1);
	$node->offloads_ok('memory that is refused at first use', $plain);
	like($node->state_of($first), qr/^t\|launching/, 'does not drop it either');
}

$node->start_over($first, plain_gpu => 1, wait => 1);
$node->offloads_ok('a wait that fails while the kernel runs', $plain);
like($node->state_of($first), qr/^t\|running a kernel/, 'keeps the device');

$node->start_over($first, plain_gpu => 1);
$node->offloads_ok('a GPU without 64-bit atomics sums', $plain);
ok($node->runs_on_device($plain), 'in a kernel');
$node->offloads_ok('and gives the right minimum', $query);
$node->offloads_ok('a GPU without doubles',
	'SELECT count(*), sum(price::float8) FROM big WHERE code::float8 * 0.5 < 300.25');

for my $fault ([ kernel_group => 64 ], [ kernel_local => 1 << 30 ])
{
	$node->start_over($first, plain_gpu => 1, @$fault);
	$node->offloads_ok("a kernel past the limit $fault->[0]", $plain);
	ok(!$node->runs_on_device($plain), 'is left to the host');
	like($node->state_of($first), qr/^t\|a kernel is too large/, 'and the device is kept');
}

$node->start_over($first, copies => 1);
$node->offloads_ok('a CPU whose driver copies what it is lent', $plain);
ok($node->runs_on_device($plain), 'runs kernels');

for (
	[ old => 'older than OpenCL 1.2' ],
	[ embedded => 'embedded profile' ],
	[ no_compiler => 'no compiler' ],
	[ byte_order => 'byte order' ])
{
	my ($fault, $reason) = @$_;

	$node->start_over($first, $fault => 1);
	like($node->state_of($first), qr/^f\|.*$reason/, "a device is refused: $reason");
}

is($node->counter('fallbacks, restarts'), '0|0', 'the engine answered everything, and never died');
done_testing();
