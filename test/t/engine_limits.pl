# Where the system won't let the engine take another connection, queries fall back and the log says
# why. A query that waited instead would end with its statement_timeout.
use strict;
use warnings FATAL => 'all';

use EngineServer;
use IO::Socket::UNIX;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = EngineServer->create('limits', [ 'bwd.device = cpu', "statement_timeout = '60s'" ]);
my $expected = $node->answer('off');
my $engine;

# A socket's path is short, so work from its directory.
$node->engine;
chdir $node->engine_path('') or die $!;

sub connect_engine { return IO::Socket::UNIX->new(Peer => 'socket') // die $!; }
sub logged { return scalar(() = slurp_file($node->logfile) =~ /$_[0]/g); }
sub limit { return system_or_bail('prlimit', "--pid=$engine", @_); }

sub new_engine
{
	$engine = $node->engine;
	kill 'KILL', $engine;
	$node->successor($engine);
	return $engine = $node->engine;
}

sub falls_back_ok
{
	my ($name, $reason) = @_;
	my $logged = logged($reason);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($node->answer('force'), $expected, "$name PostgreSQL answers");
	like($node->explained('Fallback', 'force'), $reason, 'EXPLAIN says why');
	like($node->sql('SELECT last_error FROM bwd.devices'), $reason, 'and bwd.devices');
	is(logged($reason), $logged + 1, 'and the log, once');
	return;
}

$node->sql(
	q{CREATE TABLE notes AS SELECT md5(i::text) AS note FROM generate_series(1, 20000) i;
	  CREATE INDEX ON notes USING bwd (note);
	  VACUUM ANALYZE notes});
my $notes = q{SELECT count(*) FROM notes WHERE note LIKE '%abc%'};

# Descriptors
my $kept = $node->background_psql('postgres');
new_engine();
$kept->query_safe("SET bwd.offload = require; $QUERY");
limit('--nofile=128');
my @idle = map { connect_engine() } 1 .. 125;
falls_back_ok('with 125 idle connections and 128 descriptors', qr/Too many open files/);
like($kept->query_safe('EXPLAIN ANALYZE SELECT max(a) FROM t'),
	qr/Device: (?!host)/, 'a connection that it has gets a new kernel compiled');
is($kept->query_safe($notes), $node->answer('off', $notes), 'and a large dictionary, without a file');
@idle = ();
ok(eventually(sub { $node->explained('Device', 'force') }), 'it has room again when others leave');
is($node->counter('engine_pid'), $engine, 'one engine did all that');
$kept->quit;

new_engine();
my $free = 0;
$free++ while -l "/proc/$engine/fd/$free";
limit("--nofile=$free");
falls_back_ok('without any free descriptor', qr/Too many open files/);
is($node->counter('engine_pid'), $engine, 'the engine lives on');

limit('--nofile=1');
is($node->answer('force'), $expected, 'an engine that cannot even refuse holds up no query');
is(logged(qr/could not accept a connection/), 1, 'it says so, and ends');

# Threads
new_engine();
limit('--nproc=1');
falls_back_ok('without another thread', qr/could not start a thread/);

# The queue keeps a connection that has hung up. The supervisor would replace the stopped engine.
new_engine();
my $supervisor = parent_of($engine);
kill 'STOP', $supervisor, $engine;
while (1)
{
	socket my $socket, AF_UNIX, SOCK_STREAM, 0 or die "socket: $!";
	$socket->blocking(0);
	connect $socket, pack_sockaddr_un('socket') or last;
}
falls_back_ok('with a full queue of connections', qr/too many connections are waiting/);
kill 'CONT', $engine, $supervisor;
ok(eventually(sub { $node->explained('Device', 'force') }), 'the engine then catches up');

chdir '/';
done_testing();
