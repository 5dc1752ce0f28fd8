# A coordinator with two postgres_fdw shards: each shard offloads what it is sent.
use strict;
use warnings FATAL => 'all';

use Manual;
use PostgreSQL::Test::Cluster;
use Test::More;

sub start
{
	my ($name, @settings) = @_;
	my $server = PostgreSQL::Test::Cluster->new($name);

	$server->init;
	$server->append_conf('postgresql.conf', join "\n", @settings);
	$server->start;
	return $server;
}

my ($on_shard, $on_coordinator, $rolled_up) = examples('scaling.md', 'postgres_fdw');
my $coordinator = start('coordinator');
my @shards = map { start("shard$_", 'bwd.device = none', 'bwd.offload = force') } 0, 1;

$_->safe_psql('postgres', $on_shard) for @shards;
$on_coordinator =~
  s/host 'shard(\d)', port '5432'/sprintf "host '%s', port '%d'", $shards[$1]->host, $shards[$1]->port/ge;
$coordinator->safe_psql(
	'postgres', qq{
	$on_coordinator
	CREATE TABLE whole AS
	SELECT i % 20 AS store, date '2024-01-01' + i % 366 AS day, 'k' || i % 7 AS kind,
	       (i % 977 / 4.0)::numeric(10, 2) AS amount
	FROM generate_series(1, 8000) i;
	INSERT INTO sales TABLE whole;
	ANALYZE sales});
$_->safe_psql('postgres', 'VACUUM ANALYZE sales') for @shards;

sub answered
{
	return map { $_->safe_psql('postgres', 'SELECT queries FROM bwd.stats') } @shards;
}

# "$node" is what each shard must plan for the statement that it is sent.
sub shards_offload
{
	my ($name, $node, $query) = @_;
	my @before = answered();
	my $plan = $coordinator->safe_psql('postgres', "EXPLAIN VERBOSE $query");
	my @sent = $plan =~ /Remote SQL: (.*)/g;

	is( $coordinator->safe_psql('postgres', $query),
		$coordinator->safe_psql('postgres', $query =~ s/\bsales\b/whole/gr),
		"$name: the answer of one table");
	my @after = answered();
	for my $i (0, 1)
	{
		like(
			$shards[$i]->safe_psql('postgres', "EXPLAIN DECLARE c CURSOR FOR $sent[$i]"),
			qr/\($node\)/, "$name: shard $i plans a $node");
		cmp_ok($after[$i], '>', $before[$i], "$name: shard ${i}'s engine answers");
	}
	return;
}

shards_offload(
	'grouped by the shard key', 'BwdAgg', q{
	SELECT store, kind, sum(amount), avg(amount), count(DISTINCT day) FROM sales
	WHERE day >= '2024-03-01' GROUP BY store, kind HAVING count(*) > 1 ORDER BY 1, 2});
shards_offload('rolled up on the coordinator', 'BwdAgg', $rolled_up);
shards_offload('not grouped by the shard key',
	'BwdScan', "SELECT kind, sum(amount) FROM sales WHERE amount > 240 GROUP BY kind ORDER BY kind");

$coordinator->safe_psql(
	'postgres', join ';',
	map { "UPDATE $_ SET amount = -amount WHERE day = '2024-05-05'; DELETE FROM $_ WHERE amount = 3" }
	  qw(sales whole));
shards_offload('after writes through the coordinator',
	'BwdAgg', 'SELECT store, min(amount), count(*) FROM sales GROUP BY store ORDER BY store');

done_testing();
