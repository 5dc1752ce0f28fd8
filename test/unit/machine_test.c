/*
 * machine_test.c
 *	  The limits of cgroups, on mocks of the layouts that hosts and containers have.
 */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program/machine.h"
#include "tap.h"

#define NONE UINT64_MAX

/* The mount points are relative, and so lie in the case's own folder. */
#define V2 "30 20 0:26 / fs rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1(root)                                                                                   \
	"31 20 0:27 " root " set rw - cgroup cgroup rw,cpuset\n"                                       \
	"32 20 0:28 " root " cpu rw - cgroup cgroup rw,cpu,cpuacct\n"                                  \
	"33 20 0:29 " root " mem rw - cgroup cgroup rw,memory\n"
#define IN_V1(group) "5:cpuset:/other\n4:memory:" group "\n3:cpu,cpuacct:" group "\n0::/\n"

typedef struct Case
{
	const char *name;
	uint64_t memory;
	uint64_t cpu_quota;
	const char *cgroup;
	const char *mountinfo;
	const char *files[5][2]; /* each a path and its contents */
} Case;

/* clang-format off */
static const Case cases[] = {
	{"no cgroups", NONE, NONE, "", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n", {{NULL}}},
	{"v2 without limits", NONE, NONE, "0::/a\n", V2,
	 {{"fs/a/memory.max", "max\n"}, {"fs/a/cpu.max", "max 100000\n"}}},
	{"v2 in a namespace", 5000, 2, "0::/\n", V2,
	 {{"fs/memory.max", "5000\n"}, {"fs/cpu.max", "150000 100000\n"}}},
	{"v2 with limits on ancestors", 3000, 1, "0::/a/b:c/d\n", V2,
	 {{"fs/a/memory.max", "3000\n"}, {"fs/a/b:c/d/memory.max", "4000\n"},
	  {"fs/a/b:c/cpu.max", "1000 100000\n"}, {"fs/a/cpu.max", "400000 100000\n"},
	  {"fs/a/sibling/memory.max", "1\n"}}},
	{"v2 with memory.high", 2000, 3, "0::/a\n", V2,
	 {{"fs/a/memory.max", "3000\n"}, {"fs/a/memory.high", "2000\n"},
	  {"fs/a/cpu.max", "150000 50000\n"}}},
	{"a limit above the machine's memory", NONE, NONE, "0::/\n", V2,
	 {{"fs/memory.max", "1152921504606846976\n"}}},
	{"v1 without limits", NONE, NONE, IN_V1("/a"), V1("/"),
	 {{"mem/a/memory.limit_in_bytes", "9223372036854771712\n"},
	  {"cpu/a/cpu.cfs_quota_us", "-1\n"}, {"cpu/a/cpu.cfs_period_us", "100000\n"}}},
	{"v1 beside v2, with limits on ancestors", 7000, 4, IN_V1("/a/b"), V2 V1("/"),
	 {{"mem/a/memory.limit_in_bytes", "7000\n"}, {"cpu/a/cpu.cfs_quota_us", "400000\n"},
	  {"cpu/a/cpu.cfs_period_us", "100000\n"}}},
	{"v1 with only a container's groups mounted", 6000, NONE, IN_V1("/docker/1/pg"), V1("/docker/1"),
	 {{"mem/pg/memory.limit_in_bytes", "6000\n"}, {"mem/memory.limit_in_bytes", "8000\n"}}},
	{"v1 with a limit above what is mounted", 900, NONE, IN_V1("/pod/1"), V1("/pod/1"),
	 {{"mem/memory.stat", "cache 5\nhierarchical_memory_limit 900\ntotal_cache 5\n"}}},
	{"another group's mount", NONE, NONE, IN_V1("/docker/12"), V1("/docker/1"),
	 {{"mem/memory.limit_in_bytes", "8000\n"}}},
	{"escapes in a mount", 800, NONE, "0::/a\\x2db/c\n",
	 "30 20 0:26 /a\\134x2db my\\040fs rw - cgroup2 none rw\n", {{"my fs/c/memory.max", "800\n"}}},
	{"nonsense", NONE, NONE, "0\n0:\n0::/\n", "\n - \n - cgroup2\n1 - cgroup\n" V2,
	 {{"fs/memory.max", "lots\n"}, {"fs/memory.high", ""}, {"fs/cpu.max", "5 0\n"}}},
};
/* clang-format on */

static void
write_file(const char *name, const char *contents)
{
	char *path = strdup(name);
	FILE *file;

	for (char *slash = path; (slash = strchr(slash, '/')) != NULL; *slash++ = '/')
	{
		*slash = '\0';
		mkdir(path, S_IRWXU);
	}
	if ((file = fopen(path, "w")) == NULL || fputs(contents, file) < 0 || fclose(file) != 0)
		abort();
	free(path);
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void) status;
	(void) type;
	return position->level > 0 ? remove(path) : 0;
}

static void
test_case(const Case *mock)
{
	uint64_t ram = (uint64_t) sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	BwdMachine machine;

	write_file("cgroup", mock->cgroup);
	write_file("mountinfo", mock->mountinfo);
	for (int i = 0; i < 5 && mock->files[i][0] != NULL; i++)
		write_file(mock->files[i][0], mock->files[i][1]);
	machine = bwd_machine_read(".");
	ok(machine.memory == (mock->memory == NONE ? ram : mock->memory) &&
		   machine.cpu_quota == mock->cpu_quota && machine.complete,
	   "%s", mock->name);
	nftw(".", remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void
test_without_descriptors(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, files.rlim_max});
	ok(!bwd_machine_read(BWD_OWN_PROCESS).complete, "files that can't be opened lift no limit");
	setrlimit(RLIMIT_NOFILE, &files);
}

int
main(void)
{
	char folder[] = "/tmp/bwd-unit-XXXXXX";

	if (mkdtemp(folder) == NULL || chdir(folder) != 0)
		abort();
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		test_case(&cases[i]);
	test_without_descriptors();
	rmdir(folder);
	return done_testing();
}
