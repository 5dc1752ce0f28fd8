/*
 * mock_proc.c
 *	  Preloaded into a test server, shows it the folder $MOCK_PROC in place of /proc/self.
 *
 * That holds for fopen() of the two files that say where a process's cgroups are.
 */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

FILE *
fopen(const char *path, const char *mode)
{
	__typeof__(&fopen) real = dlsym(RTLD_NEXT, "fopen");
	char mock[PATH_MAX];

	if (strcmp(path, "/proc/self/cgroup") != 0 && strcmp(path, "/proc/self/mountinfo") != 0)
		return real(path, mode);
	snprintf(mock, sizeof(mock), "%s%s", getenv("MOCK_PROC"), strrchr(path, '/'));
	return real(mock, mode);
}
