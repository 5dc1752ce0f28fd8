# Runs each script in hazards/ with the offload off and forced, and compares all that it prints.
# Each script shows a kind of fault that similar systems have shipped.
use strict;
use warnings;

use File::Basename;
use FindBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('hazards');
$node->init(extra => [ '--encoding=UTF8', '--locale=C' ]);

# The scripts have too many shapes to compile a kernel for each.
$node->append_conf('postgresql.conf', 'bwd.device = none');
$node->start;
$node->safe_psql('postgres', 'CREATE EXTENSION bwd');

sub answered
{
	return $node->safe_psql('postgres', 'SELECT queries FROM bwd.stats');
}

sub run_script
{
	my ($script, $offload, $bits) = @_;

	# Plans may differ, and so may a sum of floats within the bounds that its comment gives.
	$script =~ s/^(EXPLAIN .*);$/$1 \\g \/dev\/null/mg;
	$script =~ s/^(.*); -- any order of addition: (\S+) to (\S+)$/SELECT ($1) BETWEEN $2 AND $3;/mg;
	my (undef, $rows, $errors) = $node->psql(
		'postgres', qq{
		SET client_min_messages = warning; DROP SCHEMA IF EXISTS hazard CASCADE;
		CREATE SCHEMA hazard; GRANT USAGE ON SCHEMA hazard TO PUBLIC; SET search_path = hazard;
		SET bwd.offload = $offload; SET bwd.max_device_bits = $bits;
		\\set VERBOSITY sqlstate
		$script},
		on_error_stop => 0);
	return ($rows, $errors);
}

foreach my $file (glob "$FindBin::RealBin/hazards/*.sql")
{
	my $name = basename($file, '.sql');
	my $script = slurp_file($file);
	my @stock = run_script($script, 'off', 64);
	my $before = answered();

	is_deeply([ $stock[1] =~ /ERROR:\s+(\w+)/g ], [ $script =~ /-- error (\w+)/g ],
		"$name raises the errors that it marks");
	is_deeply([ run_script($script, 'force', $_) ], \@stock, "$name at $_ bits") foreach 3, 64;

	# That script's NaN and 1e40 have no codes.
	cmp_ok(answered(), '>', $before, "$name is offloaded")
	  unless $name eq 'numeric-keys-of-mixed-scale';
}

done_testing();
