# In a container the default budget and threads follow the cgroup's limits.
#
# The cgroup is a mock. test/unit/machine_test.c has the other layouts.
use strict;
use warnings FATAL => 'all';

use BudgetServer;
use EngineServer qw(eventually);
use PostgreSQL::Test::Utils;
use Test::More;

my $mock = PostgreSQL::Test::Utils::tempdir();

sub put
{
	my ($name, $line) = @_;

	append_to_file("$mock/new", "$line\n");
	rename "$mock/new", "$mock/$name" or die "rename: $!";
	return;
}

mkdir "$mock/$_" or die "mkdir: $!" for 'pod', 'pod/server';
put('cgroup', '0::/pod/server');
put('mountinfo', "30 20 0:26 / $mock rw - cgroup2 cgroup2 rw");
put('pod/cpu.max', '50000 100000');
put('pod/memory.max', 'max');

my $node = do
{
	local $ENV{LD_PRELOAD} = EngineServer::library('mock_proc');
	local $ENV{MOCK_PROC} = $mock;
	BudgetServer->create('cgroup', ['bwd.device = cpu']);
};
my $engine = $node->engine;
my $all = 'SELECT count(*), min(id), sum(price) FROM big WHERE code < 40000';
my $groups = 'SELECT price, count(*), min(id) FROM big GROUP BY 1';

sub compute_units { return $node->sql('SELECT compute_units FROM bwd.devices WHERE in_use'); }
sub cores { return EngineServer::process_field($_[0], 'Cpus_allowed_list'); }
sub cost { return ($node->answer('force', "EXPLAIN $groups") =~ /BwdAgg.*?\.\.([\d.]+)/)[0]; }

is(compute_units(), 1, "half a core's quota gives the driver one thread");
is(cores($engine), cores($$), 'which may run on any core');

$node->add_table('big');
$node->offloads_ok('without a memory limit', $all);
cmp_ok($node->held('host'), '>', 1 << 20, 'the columns stay');
my $roomy_cost = cost();

put('pod/memory.max', 4 << 20);
ok(eventually(sub { $node->held('host') <= 1 << 20 }), 'a new limit evicts to a quarter of it');
$node->offloads_ok('within the limit', $all);
cmp_ok($node->held('host'), '<=', 1 << 20, 'the budget holds');
cmp_ok(cost(), '>', $roomy_cost, 'the planner expects the passes that it takes');

$node->configure('bwd.host_memory', '64MB');
$node->offloads_ok('with a budget that is set', $all);
cmp_ok($node->held('host'), '>', 1 << 20, 'the limit does not count');

SKIP:
{
	skip 'there is only one core', 1 if cores($$) =~ /^\d+$/;
	$node->configure('bwd.max_threads', 2);
	$node->successor($engine);
	is(compute_units(), 2, 'nor does the quota against bwd.max_threads');
}

done_testing();
