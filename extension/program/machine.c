/*
 * machine.c
 *	  Finds a process's cgroups, of version 1 or 2, and takes the tightest of their limits.
 *
 * The file "cgroup" names the process's group in each hierarchy, and "mountinfo" says which part
 * of a hierarchy is mounted where.  A group's limits bind all its descendants, so every folder
 * from the process's up to the mount point counts.  See cgroups(7) and proc_pid_mountinfo(5).
 */
#include "program/machine.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNLIMITED UINT64_MAX

typedef struct Hierarchy
{
	const char *type;		/* of its file system */
	const char *controller; /* empty in version 2, whose one hierarchy has them all */
	void (*apply_limits)(BwdMachine *machine, const char *folder);
} Hierarchy;

static FILE *
open_file(BwdMachine *machine, const char *folder, const char *name)
{
	char path[PATH_MAX];
	FILE *file;

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= (int) sizeof(path))
		return NULL;
	if ((file = fopen(path, "re")) == NULL && errno != ENOENT && errno != EACCES)
		machine->complete = false;
	return file;
}

/* The number in the first line that fits the format.  A file says "max" or -1 for no limit. */
static __attribute__((format(scanf, 4, 0))) uint64_t
read_limit(BwdMachine *machine, const char *folder, const char *name, const char *format)
{
	FILE *file = open_file(machine, folder, name);
	int64_t limit = 0;
	char line[256];

	if (file == NULL)
		return UNLIMITED;
	while (fgets(line, sizeof(line), file) != NULL && sscanf(line, format, &limit) != 1)
		continue;
	fclose(file);
	return limit > 0 ? (uint64_t) limit : UNLIMITED;
}

static void
limit_memory(BwdMachine *machine, uint64_t bytes)
{
	if (bytes < machine->memory)
		machine->memory = bytes;
}

/* The group may run for "quota" in each "period". */
static void
limit_cpu(BwdMachine *machine, uint64_t quota, uint64_t period)
{
	if (quota != UNLIMITED && period != UNLIMITED && (quota - 1) / period < machine->cpu_quota)
		machine->cpu_quota = (quota - 1) / period + 1;
}

/* Past memory.high a group is not killed, but stalls. */
static void
apply_v2(BwdMachine *machine, const char *folder)
{
	limit_memory(machine, read_limit(machine, folder, "memory.max", "%" SCNd64));
	limit_memory(machine, read_limit(machine, folder, "memory.high", "%" SCNd64));
	limit_cpu(machine, read_limit(machine, folder, "cpu.max", "%" SCNd64),
			  read_limit(machine, folder, "cpu.max", "%*s %" SCNd64));
}

/* The statistics also know the limits of ancestors that a container does not see. */
static void
apply_v1_memory(BwdMachine *machine, const char *folder)
{
	limit_memory(machine, read_limit(machine, folder, "memory.limit_in_bytes", "%" SCNd64));
	limit_memory(machine,
				 read_limit(machine, folder, "memory.stat", "hierarchical_memory_limit %" SCNd64));
}

static void
apply_v1_cpu(BwdMachine *machine, const char *folder)
{
	limit_cpu(machine, read_limit(machine, folder, "cpu.cfs_quota_us", "%" SCNd64),
			  read_limit(machine, folder, "cpu.cfs_period_us", "%" SCNd64));
}

static const Hierarchy hierarchies[] = {
	{"cgroup2", "", apply_v2},
	{"cgroup", "memory", apply_v1_memory},
	{"cgroup", "cpu", apply_v1_cpu},
};

/* Is the item in this list, which has commas between its items and is cut up by the search? */
static bool
list_has(char *list, const char *item)
{
	while (list != NULL)
		if (strcmp(strsep(&list, ","), item) == 0)
			return true;
	return false;
}

/* Finds the process's group in a hierarchy.  A line is "4:cpu,cpuacct:/a/b", or "0::/a/b". */
static bool
find_group(BwdMachine *machine, const char *process, const Hierarchy *hierarchy,
		   char group[PATH_MAX])
{
	FILE *file = open_file(machine, process, "cgroup");
	char line[PATH_MAX];
	bool found = false;

	if (file == NULL)
		return false;
	while (!found && fgets(line, sizeof(line), file) != NULL)
	{
		char *rest = line;

		strsep(&rest, ":");
		found = list_has(strsep(&rest, ":"), hierarchy->controller) && rest != NULL;
		if (found)
			snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
	}
	fclose(file);
	return found;
}

/* Returns a line's next field, or "".  A space or a backslash in one is written as in "\040". */
static char *
next_field(char **line)
{
	char *field = *line != NULL ? strsep(line, " \n") : "";

	for (char *at = field; (at = strchr(at, '\\')) != NULL && strspn(at + 1, "01234567") >= 3; at++)
	{
		*at = (char) ((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
	return field;
}

/* The group's path below a mounted group, or NULL if it lies elsewhere. */
static const char *
path_below(const char *group, const char *root)
{
	size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);

	if (strncmp(group, root, length) != 0 || (group[length] != '/' && group[length] != '\0'))
		return NULL;
	return strcmp(group + length, "/") == 0 ? "" : group + length;
}

/* A line is "40 36 0:36 ROOT MOUNT_POINT rw,relatime [TAG]... - TYPE SOURCE rw,CONTROLLER". */
static void
apply_mount(BwdMachine *machine, const Hierarchy *hierarchy, const char *group, char *line)
{
	char *tail = strstr(line, " - ");
	char folder[PATH_MAX];
	const char *mount_point;
	const char *below;

	if (tail == NULL)
		return;
	tail += strlen(" - ");
	if (strcmp(next_field(&tail), hierarchy->type) != 0)
		return;
	next_field(&tail);
	if (hierarchy->controller[0] != '\0' &&
		(tail == NULL || !list_has(next_field(&tail), hierarchy->controller)))
		return;

	for (int skipped = 0; skipped < 3; skipped++)
		next_field(&line);
	below = path_below(group, next_field(&line));
	mount_point = next_field(&line);
	if (below == NULL ||
		snprintf(folder, sizeof(folder), "%s%s", mount_point, below) >= (int) sizeof(folder))
		return;

	hierarchy->apply_limits(machine, folder);
	while (strlen(folder) > strlen(mount_point))
	{
		*strrchr(folder, '/') = '\0';
		hierarchy->apply_limits(machine, folder);
	}
}

static void
apply_hierarchy(BwdMachine *machine, const char *process, const Hierarchy *hierarchy)
{
	char group[PATH_MAX];
	char *line = NULL;
	size_t room = 0;
	FILE *mounts;

	if (!find_group(machine, process, hierarchy, group) ||
		(mounts = open_file(machine, process, "mountinfo")) == NULL)
		return;
	while (getline(&line, &room, mounts) > 0)
		apply_mount(machine, hierarchy, group, line);
	free(line);
	fclose(mounts);
}

BwdMachine
bwd_machine_read(const char *process)
{
	BwdMachine machine = {.memory = (uint64_t) sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
						  .cpu_quota = UNLIMITED,
						  .complete = true};

	for (size_t i = 0; i < sizeof(hierarchies) / sizeof(hierarchies[0]); i++)
		apply_hierarchy(&machine, process, &hierarchies[i]);
	return machine;
}
