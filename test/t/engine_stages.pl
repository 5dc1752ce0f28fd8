# DISTINCT aggregates, percentiles and grouping sets keep to bwd.host_memory, and can be cancelled.
use strict;
use warnings FATAL => 'all';

use BudgetServer;
use EngineServer qw(eventually);
use Test::More;

my $node = BudgetServer->create('stages', ['bwd.device = none', 'bwd.max_threads = 2']);
my $median = 'percentile_cont(0.5) WITHIN GROUP (ORDER BY price)';

$node->add_table('big');
$node->budget('host', 4096);

# In each, the classes or the groups would take more than the budget.
my %queries = (
	'sparse values' => 'SELECT count(DISTINCT price * 1000::int8), sum(DISTINCT id) FROM big',
	'two values in many groups' =>
	  'SELECT code, count(DISTINCT price % 3), sum(DISTINCT id % 5), max(id) FROM big GROUP BY 1',
	'percentiles of many groups' => "SELECT code % 7, code / 7, $median FROM big GROUP BY 1, 2",
	'sets with many groups' =>
	  'SELECT id / 2, code % 3, sum(price) FROM big GROUP BY CUBE (1, 2)',
	'sets and both' =>
	  "SELECT code / 2, id % 2, count(DISTINCT id % 9), $median FROM big GROUP BY ROLLUP (1, 2)");
for my $name (sort keys %queries)
{
	$node->offloads_ok($name,
		"SELECT count(*), sum(hashtext(q::text)) FROM ($queries{$name}) q");
}
is($node->counter('fallbacks'), 0, 'the engine answered everything');

my $keys = join ', ', map { "id % $_" } 2 .. 13;
my $stderr;
$node->psql(
	'postgres',
	"SET bwd.offload = require; SET statement_timeout = '1s';
	 SELECT count(DISTINCT price), $median FROM big GROUP BY CUBE ($keys)",
	stderr => \$stderr);
like($stderr, qr/statement timeout/, 'thousands of sets can be cancelled');
ok( eventually(
		sub {
			$node->sql('SELECT count(*) FROM bwd.memory_objects WHERE NOT persistent') == 0;
		}),
	'and leave no scratch behind');
done_testing();
