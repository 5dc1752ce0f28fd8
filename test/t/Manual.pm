# The SQL examples of a page of the manual.
package Manual;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Utils qw(slurp_file);

our @EXPORT = qw(examples);

# Those under one heading, in order.
sub examples
{
	my ($page, $heading) = @_;
	my ($section) = slurp_file("docs/$page") =~ /^## \Q$heading\E\n(.*?)(?=^## |\z)/ms or die;

	return $section =~ /^```sql\n(.*?)^```/msg;
}

1;
