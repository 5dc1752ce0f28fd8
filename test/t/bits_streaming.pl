# A table larger than bwd.host_memory streams through it.
use strict;
use warnings FATAL => 'all';

use BudgetServer;
use EngineServer qw(eventually);
use List::Util qw(max);
use Test::More;

my $node = BudgetServer->create('streaming', ['bwd.device = none', 'bwd.max_threads = 2']);
my $all = 'SELECT count(*), min(id), sum(price) FROM big WHERE code < 40000';
my $recent = 'SELECT count(*), sum(price) FROM big WHERE id > 990000';

$node->add_table('big');
$node->sql(
	qq{INSERT INTO big SELECT id + $ROWS * n, code, price FROM big, generate_series(1, 4) n
	   ORDER BY 1; VACUUM big});
my $segments = $node->sql(q{SELECT segments FROM bwd.indexes WHERE relation = 'big'::regclass});

$node->offloads_ok('a cold query', $recent);
like($node->bits('big'), qr/^id=\d+ price=\d+$/, 'loads only the columns that it uses');
cmp_ok($node->explained('Segments Skipped', 'require', $recent),
	'>=', $segments - 3, 'and skips segments by their minimum and maximum');

$node->offloads_ok('with room to spare', $all);
my $kilobytes = int($node->held('host') / 1024 / 4) | 1;
my $engine = $node->engine;
ok($node->budget('host', $kilobytes), 'a quarter of that budget evicts without a query');

for my $device (qw(none cpu))
{
	$node->configure('bwd.device', $device);
	$node->successor($engine) if $device ne 'none';
	$node->budget('device', 601);

	my $evictions = $node->counter('evictions');
	$node->offloads_ok("streaming, with bwd.device = $device", $all);
	cmp_ok($node->counter('evictions'), '>', $evictions, 'evicts as it goes');
	is($node->explained('Device', 'require', $all) eq 'host', $device eq 'none', 'where it should');
	$node->offloads_ok('streaming with skipped segments', $recent);
	$node->offloads_ok('streaming into groups',
		'SELECT code / 1024, count(*), max(price) FROM big GROUP BY 1 ORDER BY 1');

	# Scratch counts too, so look while queries run.
	my $session = $node->background_psql('postgres');
	my $before = $node->counter('queries');
	my ($host, $on_device) = (0, 0);
	$session->query_until(qr/sent/, "SET bwd.offload = require;\n\\echo sent\n" . "$all;\n" x 20);
	eventually(
		sub {
			$host = max($host, $node->held('host'));
			$on_device = max($on_device, $node->held('device'));
			return $node->counter('queries') == $before + 20;
		});
	$session->quit;
	cmp_ok($host, '<=', $kilobytes * 1024, "the host's budget holds throughout");
	cmp_ok($on_device, '<=', 601 * 1024, "and so does the device's");
}

# Cut, and hardly smaller than the heap, these columns could take the room that scratch needs.
my $wide = 'SELECT count(*), sum(b), min(c), max(d), sum(e) FROM wide WHERE a < 0';
my $columns = join ', ', map { "hashint8extended(i, ascii('$_')) / 4096 AS $_" } 'a' .. 'e';
$node->sql(
	qq{CREATE TABLE wide AS SELECT $columns FROM generate_series(1, $ROWS) i;
	   CREATE INDEX ON wide USING bwd (a, b, c, d, e) WITH (pages_per_segment = 64);
	   VACUUM wide; ALTER DATABASE postgres SET bwd.max_device_bits = 4});
my $expected = $node->answer('off', $wide);
my @wrong = grep { !$node->budget('host', $_) || $node->answer('require', $wide) ne $expected }
  map { 2201 + 70 * $_ } 0 .. 11;
is("@wrong", '', 'a query keeps room for its scratch, whatever the budget');
$node->pgbench(
	'--no-vacuum --client=6 --transactions=5',
	0, [qr{processed: 30/30}], [qr/^$/],
	'queries that together exceed the budget take turns',
	{ wide => "SET bwd.offload = require; $wide" });

is($node->counter('fallbacks'), 0, 'the engine answered everything');

ok($node->budget('host', 1), 'a budget that holds nothing');
is($node->answer('force', $all), $node->answer('off', $all), 'leaves the query to PostgreSQL');
like($node->explained('Fallback', 'force', $all), qr/bwd\.host_memory/, 'and says why');
done_testing();
