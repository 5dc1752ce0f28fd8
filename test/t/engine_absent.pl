# Queries answer where there can be no engine, no device or no compiler, and the reason is shown.
use strict;
use warnings FATAL => 'all';

use EngineServer;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = EngineServer->create('absent', ['max_worker_processes = 0']);
my $expected = $node->answer('off');

sub device_errors { return $node->sql('SELECT last_error FROM bwd.devices'); }

# Restarts the server with more in its environment and no kernels on disk.
sub restart_with
{
	local %ENV = (%ENV, @_);
	$node->stop;
	system_or_bail('rm', '-rf', $node->engine_path('kernels'));
	$node->start;
	return;
}

is($node->answer('force'), $expected, 'with no worker slot PostgreSQL answers');
is($node->counter('queries, fallbacks'), '0|1', 'it counts as a fallback');
like($node->explained('Fallback', 'force'), qr/max_worker_processes/, 'EXPLAIN says why');
like(device_errors(), qr/max_worker_processes/, 'and so does bwd.devices');
like(($node->psql('postgres', "SET bwd.offload = require; $QUERY"))[2],
	qr/ERROR.*max_worker_processes/s, '"require" raises it');

$node->append_conf('postgresql.conf', 'max_worker_processes = 8');
$node->stop;
my $script = "SET bwd.offload = force\nEXPLAIN ANALYZE $QUERY\n";
IPC::Run::run([ 'postgres', '--single', '-D', $node->data_dir, 'postgres' ],
	'<', \$script, '>&', \my $output);
like($output, qr/Fallback: .*single-user mode/, 'in single-user mode');

system_or_bail('rm', '-rf', $node->engine_path(''));
append_to_file($node->engine_path('') =~ s{/$}{}r, 'in the way');
$node->start;
is($node->answer('force'), $expected, 'where its directory cannot be made PostgreSQL answers');
like($node->explained('Fallback', 'force'), qr/could not open file/, 'EXPLAIN says why');
unlink $node->engine_path('') =~ s{/$}{}r;

restart_with(OCL_ICD_VENDORS => PostgreSQL::Test::Utils::tempdir());
$node->offloads_ok('with no OpenCL platform');
is($node->explained('Device', 'require'), 'host', 'the host does the work');
like($node->sql('SELECT id, in_use, last_error FROM bwd.devices'),
	qr/^\|f\|.*platform/, 'bwd.devices says why');

SKIP:
{
	restart_with();
	skip 'only PoCL can be told to fail', 4
	  if $node->sql(q{SELECT bool_and(platform ~ 'Portable') FROM bwd.devices WHERE in_use}) ne 't';

	restart_with(POCL_EXTRA_BUILD_FLAGS => '-D__kernel=broken');
	$node->offloads_ok('when no kernel compiles');
	is($node->explained('Device', 'require'), 'host', 'the host does the work');
	like(device_errors(), qr/\w/, 'bwd.devices says why');
	is($node->counter('restarts'), 0, 'the engine lives on');
}

done_testing();
