# Many users share the engine, and however their queries end they leave nothing in it.
use strict;
use warnings FATAL => 'all';

use EngineServer;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = EngineServer->create('load', [ 'max_connections = 80', 'bwd.max_threads = 1' ]);
my $engine = $node->engine;
my $digest = "SELECT md5(string_agg(g::text, '')) AS digest FROM ($QUERY) g";
my $expected = $node->answer('off', $digest);

sub descriptors { return scalar(() = glob "/proc/$engine/fd/*"); }
sub resident_kb { return EngineServer::process_field($engine, 'RssAnon'); }
sub scratch { return $node->sql('SELECT count(*) FROM bwd.memory_objects WHERE NOT persistent'); }

# Each transaction fails unless its query is offloaded and right.
sub crowd_ok
{
	my ($clients, $each) = @_;
	my $total = $clients * $each;

	$node->pgbench(
		"--no-vacuum --client=$clients --transactions=$each", 0,
		[qr{processed: $total/$total}], [qr/^$/],
		"$clients connections, $each queries each",
		{
			"crowd_${clients}_" . Test::More->builder->current_test =>
			  "SET bwd.offload = require;\nSELECT 1 / (digest = '$expected')::int FROM ($digest) d"
		});
	return;
}

# A loop of queries with many groups is nearly always in the engine, and holds scratch there.
$node->sql(
	q{CREATE TABLE big AS SELECT hashint4(i) AS x FROM generate_series(1, 300000) i;
	  CREATE INDEX big_bwd ON big USING bwd (x);
	  VACUUM big});
my $heavy = 'SELECT count(*) FROM (SELECT x, count(*) FROM big GROUP BY x) g';
my $endless = "DO \$\$ BEGIN LOOP PERFORM * FROM ($heavy) h; END LOOP; END \$\$";

sub start_endless
{
	my $session = $node->background_psql('postgres', on_error_stop => 0);
	my $pid = $session->query_safe('SET bwd.offload = require; SELECT pg_backend_pid()');

	$session->query_until(qr/sent\n/, "\\echo sent\n$endless;\n");
	eventually(\&scratch) or die 'the query never reached the engine';
	return ($session, $pid);
}

sub terminate
{
	my ($session, $pid) = @_;

	$node->sql("SELECT pg_terminate_backend($pid)");
	$session->{run}->finish;
	return;
}

sub mixed_round
{
	my $timeouts = join '', map { "SET statement_timeout = $_; $endless;\n" } 1 .. 30;

	crowd_ok(64, 8);
	my (undef, undef, $errors) =
	  $node->psql('postgres', "SET bwd.offload = require; $timeouts", on_error_stop => 0);
	cmp_ok(scalar(() = $errors =~ /due to statement timeout/g), '>=', 30, 'queries time out');

	terminate(start_endless()) for 1 .. 5;
	ok(eventually(sub { scratch() == 0 }), 'no scratch is left');
	return;
}

like(EngineServer::process_field($engine, 'Cpus_allowed_list'), qr/^\d+$/, 'it keeps to one core');

$node->offloads_ok('a query with many groups', $heavy);
$node->offloads_ok('a query with few');
my $idle_descriptors = descriptors();
my $idle_kb = resident_kb();
mixed_round() for 1 .. 2;
is($node->sql('SELECT max(refcount) FROM bwd.memory_objects'), 0, 'no column is in use');
ok(eventually(sub { descriptors() <= $idle_descriptors }), 'descriptors are flat');

# Each of malloc's four arenas may keep 4 MB at its top.
ok(eventually(sub { resident_kb() < $idle_kb + 16384 }, 10), 'memory is flat')
  or diag "from $idle_kb kB to " . resident_kb();

my ($session, $pid) = start_endless();
crowd_ok(4, 10);
is($node->sql("SELECT state FROM pg_stat_activity WHERE pid = $pid"), 'active', 'beside long ones');
terminate($session, $pid);

my $held = 'SELECT count(DISTINCT index) FROM bwd.memory_objects';
is($node->sql($held), 2, 'two indexes are held');
$node->sql('DROP INDEX big_bwd');
ok(eventually(sub { $node->sql($held) == 1 }, 10), 'a dropped one is freed within 10 seconds');

is($node->counter('engine_pid, fallbacks'), "$engine|0", 'one engine did all of it');

done_testing();
