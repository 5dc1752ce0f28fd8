# The engine starts on first use, keeps what it loads, follows reloads and goes with its server.
use strict;
use warnings FATAL => 'all';

use EngineServer;
use File::Path qw(remove_tree);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = EngineServer->create('lifecycle', ['restart_after_crash = on'],
	extra => ['--allow-group-access']);

sub engines_started
{
	return scalar(() = slurp_file($node->logfile) =~ /bwd engine \(PID \d+\) started/g);
}

sub oom_adjustment { return slurp_file("/proc/$_[0]/oom_score_adj") + 0; }
sub backend_oom_adjustment { return $node->sql(q{SELECT pg_read_file('/proc/self/oom_score_adj')::int}); }

# First use
is($node->sql('SELECT count(*) FROM bwd.memory_objects'), 0, 'nothing is held before first use');
is($node->counter('engine_pid'), '', 'neither building an index nor looking starts the engine');
$node->offloads_ok('the first query of a new connection is offloaded, with no preload');
isnt($node->explained('Device', 'require'), 'host', 'a device does the work');
my $engine = $node->counter('engine_pid');
is(readlink("/proc/$engine/exe") =~ s{.*/}{}r, 'bwd-engine', 'the engine is a program of its own');
is(oom_adjustment($engine), backend_oom_adjustment(), 'the OOM killer takes it for a backend');

for my $name ('', 'socket', 'status', 'kernels')
{
	is((stat $node->engine_path($name))[2] & 077, 0, "only the server's user may use \"$name\"");
}

# What stays
my $work = 'column_loads, compilations';
my ($work_before, $queries) = ($node->counter($work), $node->counter('queries'));
$node->offloads_ok('another constant', $QUERY =~ s/900/123/r);
is($node->counter($work), $work_before, 'it neither loads nor compiles anything');
is($node->counter('queries'), $queries + 1, 'it is counted');
is( $node->sql(
		q{SELECT index, "column", refcount, persistent FROM bwd.memory_objects ORDER BY "column"}),
	"t_bwd|a|0|t\nt_bwd|k|0|t\nt_bwd|v|0|t",
	'its columns stay, and no scratch');

{
	local @ENV{qw(PG_OOM_ADJUST_FILE PG_OOM_ADJUST_VALUE)} = ('/proc/self/oom_score_adj', 999);
	$node->restart;
}
is($node->counter('engine_pid, queries, compilations'), '|0|0', 'counters start anew');
isnt($node->explained('Device', 'require'), 'host', 'after a restart a device does the work');
is($node->counter('compilations, kernel_cache_hits'), '0|1', 'with the kernel from disk');
is(oom_adjustment($node->engine), 999, 'it gets the OOM adjustment that is set for backends');

# Reloads
$engine = $node->engine;
$node->configure('bwd.host_memory', '300MB');
$node->configure('bwd.device_memory', '200MB');
$node->offloads_ok('with new budgets');
is($node->counter('engine_pid'), $engine, 'new budgets need no new engine');

my $session = $node->background_psql('postgres');
$session->query_safe("SET bwd.offload = require; $QUERY");
$node->configure('bwd.device', 'none');
like($session->query_safe("EXPLAIN ANALYZE $QUERY"), qr/Device: host/, 'a kept connection follows');
is($node->sql('SELECT bool_or(in_use) FROM bwd.devices'), 'f', 'devices are listed, not used');
$session->quit;

my $id = $node->sql('SELECT max(id) FROM bwd.devices');
$node->configure('bwd.device', $id);
is( $node->explained('Device', 'require'),
	$node->sql("SELECT name FROM bwd.devices WHERE id = $id AND in_use"),
	'a device is chosen by its id');
is($node->counter('restarts'), 0, 'a reload is no failure');
$node->configure('bwd.device', 'none');

# Many first users
$node->restart;
my $started = engines_started();
$node->pgbench(
	'--no-vacuum --client=32 --transactions=1', 0, [qr{processed: 32/32}], [qr/^$/],
	'32 connections use it first at once', { first_use => "SET bwd.offload = require;\n$QUERY" });
is(engines_started(), $started + 1, 'they start one engine');

$engine = $node->engine;
remove_tree($node->engine_path(''));
$node->offloads_ok('with its directory removed');
ok(eventually(sub { !is_alive($engine) }), 'the engine that nobody can find exits');

# The end. A frozen engine must not hold any of these up.
for my $mode ('smart', 'fast', 'immediate')
{
	$engine = $node->engine;
	kill 'STOP', $engine;
	$node->stop($mode);
	ok(eventually(sub { !is_alive($engine) }, 10), "$mode shutdown ends the engine");
	$node->start;
}
unlike(slurp_file($node->logfile), qr/stopped responding/, 'without waiting for the watchdog');

$engine = $node->engine;
kill 'TERM', parent_of($engine);
ok(eventually(sub { !is_alive($engine) }, 10), 'the engine goes with its supervisor');
$node->offloads_ok('the next query starts both again');

$engine = $node->engine;
my $offset = -s $node->logfile;
$session = $node->background_psql('postgres');
kill 'KILL', $session->query_safe('SELECT pg_backend_pid()');
$session->quit;
$node->wait_for_log(qr/ready to accept connections/, $offset);
ok(eventually(sub { !is_alive($engine) }, 10), 'a crash restart ends the engine');
is($node->counter('engine_pid'), '', 'its pid is no longer shown');
$node->offloads_ok('after a crash restart');

$engine = $node->engine;
$node->kill9;
ok(eventually(sub { !is_alive($engine) }, 10), 'the engine goes with a killed postmaster');

done_testing();
