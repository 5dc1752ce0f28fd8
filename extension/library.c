/*
 * library.c
 *	  Where this library and the engine's program are installed.
 *
 * From PostgreSQL 18 that can be any folder on dynamic_library_path.  A database or a role may have
 * its own value of that setting, which a worker does not have when it loads the library.  So
 * workers are given the full path.
 */
#include "postgres.h"

#include <dlfcn.h>

#include "library.h"

const char *
bwd_library_path(void)
{
	static const char anchor;
	Dl_info library;

	if (dladdr(&anchor, &library) == 0)
		elog(ERROR, "could not find the file of the bwd library");
	return library.dli_fname;
}

void
bwd_library_engine_path(char *path)
{
	strlcpy(path, bwd_library_path(), MAXPGPATH);
	get_parent_directory(path);
	join_path_components(path, path, "bwd-engine");
}
