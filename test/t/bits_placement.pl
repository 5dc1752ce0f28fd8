# Which bits go to the device: by a column's option, by the budget, and by what queries do.
use strict;
use warnings FATAL => 'all';

use BudgetServer;
use EngineServer qw(eventually);
use Test::More;

my $node = BudgetServer->create('placement', ['bwd.device = cpu']);
my ($one, $two) = map { selective($_) } qw(one two);
$node->add_table($_) for qw(one two);

$node->offloads_ok('with room to spare', $one);
is($node->bits('one'), 'code=16 price=24', 'the columns that it reads are whole');
is($node->explained('Refined Rows', 'require', $one), 0, 'and nothing is refined');

# Whole, the two columns take 5 bytes a row.
my $engine = $node->engine;
ok($node->budget('device', 700), 'a smaller budget evicts without a query');
$node->repeat(3, $one);
$node->offloads_ok('within a smaller budget', $one);
is($node->bits('one'), 'code=16 price=0', 'a selective query cuts its summed column first');
cmp_ok($node->held('device'), '<=', 700 * 1024, 'the budget holds');
isnt($node->explained('Device', 'require', $one), 'host', 'the device still filters');
is( $node->explained('Refined Rows', 'require', $one),
	$node->answer('off', $one) =~ s/\|.*//r,
	'only the rows that pass are refined');

my $width = "SELECT (high - low) / high < 0.1 FROM bwd.approximate('$one') WHERE aggregate = 'sum'";
$node->repeat(30, $width);
is($node->sql($width), 't', 'bounds asked for alone get bits of the summed column too');

$node->repeat(15, $one, $two);
my $loads = $node->counter('column_loads');
$node->repeat(30, $one, $two);
is($node->counter('column_loads'), $loads, 'two tables in turn load nothing again');
like($node->bits($_), qr/^code=1[0-5] price=0$/, "table $_ gave up bits of its filter")
  for qw(one two);
cmp_ok($node->held('device'), '<=', 700 * 1024, 'the two share the budget');
$node->offloads_ok('with a cut filter', $two);

$node->repeat(30, $two);
is($node->bits('two'), 'code=16 price=0', 'the busy table gets its bits back');
unlike($node->bits('one'), qr/code/, 'from the idle one');

ok($node->budget('device', 1), 'a budget that holds nothing');
$node->offloads_ok('leaves the query to the host', $one);
cmp_ok($node->held('device'), '<=', 1024, 'and holds');

# When most rows pass, every one would be refined for its sum.
my $broad = 'SELECT count(*), sum(price) FROM one WHERE code > 1000';
$node->budget('device', 900);
eventually(sub { $node->repeat(1, $broad); $node->held('device') > 1024 });
$node->repeat(3, $broad);
like($node->bits('one'), qr/^code=(\d|1[0-5]) price=24$/, 'a broad query cuts its filter first');
$node->offloads_ok('and is exact', $broad);

$node->configure('bwd.device_memory', '0');
$node->add_table('chosen', 'code bwd_ops (bits = 10), price bwd_ops (bits = 0)');
$node->offloads_ok('with bits chosen by the index', selective('chosen'));
is( $node->sql(
		q{SELECT "column", device_bits, residual_bits, round(8.0 * device_bytes / rows)
		  FROM bwd.memory_objects WHERE relation = 'chosen'::regclass ORDER BY 1}),
	"code|10|6|10\nprice|0|24|0",
	'bwd.memory_objects shows them, and bytes to match');

# A raw float's top 12 bits are its sign and exponent, so these would share a few buckets.
my $box = 'SELECT count(*) FROM position WHERE x BETWEEN -0.31 AND 0.77 AND y BETWEEN 51.4 AND 51.6';
$node->sql(
	qq{SELECT setseed(0.5);
	   CREATE TABLE position AS
	   SELECT (random() - random()) * CASE WHEN i % 10 = 0 THEN 180 ELSE 1 END AS x,
	          CASE WHEN i % 10 = 0 THEN random() * 180 - 90 ELSE 51 + random() END AS y
	   FROM generate_series(1, $ROWS) i;
	   CREATE INDEX ON position USING bwd (x bwd_ops (bits = 12), y bwd_ops (bits = 12));
	   VACUUM position});
$node->offloads_ok('clustered floats that span zero', $box);
is($node->bits('position'), 'x=12 y=12', 'at 12 bits');
my $refined = $node->explained('Refined Rows', 'require', $box);
ok($refined > 0 && $refined < $ROWS / 1000, "refine few rows ($refined)");

is($node->counter('engine_pid, fallbacks'), "$engine|0", 'one engine answered everything');
done_testing();
