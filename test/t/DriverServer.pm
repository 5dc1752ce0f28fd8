# A test server whose OpenCL driver is faulty_driver.c, and ways to switch its faults.
package DriverServer;

use strict;
use warnings FATAL => 'all';
use parent 'BudgetServer';

use PostgreSQL::Test::Utils ();

sub create
{
	my ($class, @arguments) = @_;

	local $ENV{LD_PRELOAD} = EngineServer::library('faulty_driver');
	return $class->SUPER::create(@arguments);
}

sub pocl_devices
{
	return split /\n/, $_[0]->sql(q{SELECT id FROM bwd.devices WHERE platform ~ 'Portable' ORDER BY id});
}

# Switches these faults on, and all others off.
sub faults
{
	my ($self, %faults) = @_;

	unlink glob $self->data_dir . '/fault_*';
	PostgreSQL::Test::Utils::append_to_file($self->data_dir . "/fault_$_", $faults{$_})
	  for keys %faults;
	return;
}

# Starts a new engine on these devices, with these faults.
sub start_over
{
	my ($self, $devices, %faults) = @_;

	for my $setting ('none', $devices)
	{
		my $engine = $self->engine;
		$self->faults(%faults);
		next if $self->sql(q{LOAD 'bwd'; SHOW bwd.device}) eq $setting;
		$self->configure('bwd.device', $setting);
		$self->successor($engine) or die 'the engine was not restarted';
	}
	return;
}

sub state_of { return $_[0]->sql("SELECT in_use, last_error FROM bwd.devices WHERE id = $_[1]"); }
sub runs_on_device { return $_[0]->explained('Device', 'require', $_[1]) !~ /^(host)?$/; }

1;
