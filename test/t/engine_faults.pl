# Whatever happens to the engine, queries answer or are cancelled, and the server goes on.
use strict;
use warnings FATAL => 'all';

use EngineServer;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = EngineServer->create('faults', ["bwd.device = none"]);
my $expected = $node->answer('off');
my $bystander = $node->background_psql('postgres');
$bystander->set_query_timer_restart;
my $require = 'SET bwd.offload = require';

# What a session prints from now on, errors included.
sub rest_of
{
	my ($session) = @_;
	my $output = $session->query('');

	$output .= $session->{stderr};
	$session->{stderr} = '';
	return $output =~ s/\s+$//r;
}

# Killed
is($bystander->query_safe("$require; $QUERY"), $expected, 'a connection that is kept');
my $engine = $node->engine;
kill 'KILL', $engine;
is($bystander->query_safe($QUERY), $expected, 'it is offloaded right after a kill');
is($node->counter('queries, fallbacks, restarts'), '2|0|1', 'the counters outlive the engine');

$engine = $node->engine;
my ($session, $pid) = $node->stalled_session($engine, $require);
kill 'KILL', $engine;
is(rest_of($session), $expected, 'a query that loses the engine runs again on the next');
$session->quit;

# Frozen
$engine = $node->engine;
($session, $pid) = $node->stalled_session($engine, $require);
ok($node->successor($engine, 10), 'a frozen engine is replaced');
is(rest_of($session), $expected, 'the query that waited for it is answered');
ok($node->log_contains(qr/PID $engine\) because it has stopped responding/), 'the log says why');
$session->quit;

$engine = $node->engine;
my $supervisor = parent_of($engine);
kill 'STOP', $supervisor, $engine;
sleep 4;
kill 'CONT', $supervisor;
select undef, undef, undef, 0.3;
kill 'CONT', $engine;
$node->offloads_ok('after a pause of both processes');
is($node->counter('engine_pid'), $engine, 'a paused machine is not a frozen engine');

# With the supervisor stopped too, nothing but the interrupt can end the wait.
kill 'STOP', $supervisor;
($session, $pid) = $node->stalled_session($engine, $require);
$node->sql("SELECT pg_cancel_backend($pid)");
like(rest_of($session), qr/canceling statement due to user request/, 'a wait can be cancelled');
$session->query_safe("SET statement_timeout = '200ms'");
$session->{stdin} .= "$QUERY;\n";
like(rest_of($session), qr/due to statement timeout/, 'it times out');

# Rows that are not packed are sent, and these are more than the socket takes.
$node->sql('CREATE TABLE fresh (x bigint); CREATE INDEX ON fresh USING bwd (x)');
$node->sql('INSERT INTO fresh SELECT hashint8extended(i, 0) FROM generate_series(1, 200000) i');
$session->{stdin} .= "SET statement_timeout = '1s'; SELECT max(x) FROM fresh;\n";
like(rest_of($session), qr/due to statement timeout/, 'so does a send');
kill 'CONT', $engine, $supervisor;
is($session->query_safe("RESET statement_timeout; $QUERY"), $expected, 'the next one is unharmed');
$session->quit;

# Out of memory
$engine = $node->engine;
system_or_bail('prlimit', "--pid=$engine", '--data=1', '--core=0');
my $wide = 'SELECT count(*), sum(n) FROM (SELECT x, count(*) AS n FROM fresh GROUP BY x) groups';
is($node->answer('force', $wide), '200000|200000', 'an engine that gets no memory fails no query');
is($node->counter('fallbacks'), 1, 'PostgreSQL answers it');
kill 'KILL', $engine;
$node->successor($engine);

# A process that has the status file mapped gets SIGBUS from this, as it may from a full disk.
$engine = $node->engine;
truncate $node->engine_path('status'), 0 or die "truncate: $!";
$bystander->query_safe('SET bwd.offload = force');
is($bystander->query_safe($QUERY), $expected, 'a kept connection outlives a lost status file');
$bystander->query_safe($require);
ok(eventually(sub { !is_alive($engine) }, 10), 'the engine that had it mapped goes');
$node->offloads_ok('and the offload is back');

# Again and again, up to the longest back-off. Dear tuples make the offload the cheaper plan.
$node->sql('ALTER DATABASE postgres SET cpu_tuple_cost = 100');
for my $signal ('KILL', 'SEGV', 'TERM', 'ABRT', 'BUS')
{
	$engine = $node->engine;
	system_or_bail('prlimit', "--pid=$engine", '--core=0');
	kill $signal, $engine;
	eventually(sub { !is_alive($engine) });
	is($node->answer('on'), $expected, "after SIG$signal a query answers");
	ok($node->successor($engine, 10), 'and the engine is back within 10 seconds');
}

is($bystander->query_safe($QUERY), $expected, 'no connection was lost');
$bystander->quit;
ok(!$node->log_contains(qr/terminating any other active server processes/), 'nothing else crashed');

done_testing();
