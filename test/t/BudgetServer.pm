# A test server with tables large enough for budgets to matter, and ways to see what they hold.
package BudgetServer;

use strict;
use warnings FATAL => 'all';
use parent 'EngineServer';

use Exporter 'import';

our @EXPORT = qw($ROWS selective);

our $ROWS = 200_000;

# One row in 128 passes.
sub selective { return "SELECT count(*), sum(price) FROM $_[0] WHERE code BETWEEN 1000 AND 1511"; }

# "id" ascends. The others are scattered: "code" over 16 bits, and "price" over 24.
sub add_table
{
	my ($self, $name, $columns) = @_;

	$columns //= 'id, code, price';
	$self->sql(
		qq{CREATE TABLE $name AS
		   SELECT i AS id, hashint4(i) & 65535 AS code, hashint4(-i) & 16777215 AS price
		   FROM generate_series(1, $ROWS) i;
		   CREATE INDEX ON $name USING bwd ($columns) WITH (pages_per_segment = 32);
		   VACUUM ANALYZE $name});
	return;
}

# Returns once the engine, and not only the next connection, has the setting.
sub budget
{
	my ($self, $name, $kilobytes) = @_;
	my $limit = $kilobytes * 1024;

	$self->configure("bwd.${name}_memory", "${kilobytes}kB");
	return EngineServer::eventually(sub { $self->held($name) <= $limit });
}

sub held
{
	my ($self, $name) = @_;
	return $self->sql("SELECT coalesce(sum(${name}_bytes), 0) FROM bwd.memory_objects");
}

# As "code=16 price=0", for the columns that the engine has.
sub bits
{
	my ($self, $table) = @_;
	return $self->sql(
		qq{SELECT string_agg(DISTINCT "column" || '=' || device_bits, ' ')
		   FROM bwd.memory_objects WHERE relation = '$table'::regclass});
}

sub repeat
{
	my ($self, $times, @queries) = @_;
	return $self->answer('require', join ';', (@queries) x $times);
}

1;
