/*
 * startup.c
 *	  The status file, and starting the engine's supervisor on first use.
 *
 * Without preloading there is no shared memory of our own, so processes agree through locks on
 * two bytes of the status file.  The kernel drops those however a process ends, and also when it
 * closes any descriptor of the file.
 *
 * Whoever comes first creates the file, so that fallbacks are counted where no supervisor can run.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/fd.h"
#include "utils/timestamp.h"

#include "executor/startup.h"

/* How long a registered supervisor has to appear before another is registered. */
#define LAUNCH_GRACE_US (2 * USECS_PER_SEC)

typedef enum LockByte
{
	LOCK_RESET,		/* held while the file is checked and cleared */
	LOCK_SUPERVISOR /* held by the supervisor all its life */
} LockByte;

static BwdStatus *status;
static ino_t status_inode;

static struct flock
lock_request(short type, LockByte byte)
{
	return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

static bool
set_lock(int fd, int command, short type, LockByte byte)
{
	struct flock request = lock_request(type, byte);

	return fcntl(fd, command, &request) == 0;
}

/*
 * Clears a file that is new or that an earlier server left.  Writing it, rather than extending it,
 * turns a full disk into an error here instead of a SIGBUS at the first store.
 */
static bool
reset_if_stale(int fd)
{
	BwdStatus contents;

	if (pread(fd, &contents, sizeof(contents), 0) == sizeof(contents) &&
		contents.server_start == PgStartTime)
		return true;

	memset(&contents, 0, sizeof(contents));
	contents.server_start = PgStartTime;
	errno = ENOSPC; /* a short write sets none */
	return pwrite(fd, &contents, sizeof(contents), 0) == sizeof(contents);
}

/* Maps the file unless it is mapped already; someone may have removed the directory since. */
static bool
map_status(int fd)
{
	struct stat file;
	void *mapping;

	if (fstat(fd, &file) < 0)
		return false;
	if (status != NULL && file.st_ino == status_inode)
		return true;

	if (!set_lock(fd, F_SETLKW, F_WRLCK, LOCK_RESET) || !reset_if_stale(fd) ||
		!set_lock(fd, F_SETLK, F_UNLCK, LOCK_RESET))
		return false;
	mapping = mmap(NULL, sizeof(BwdStatus), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return false;
	if (status != NULL)
		munmap(status, sizeof(BwdStatus));
	status = mapping;
	status_inode = file.st_ino;
	return true;
}

/* Opens and maps the file.  Returns -1 with errno set if it can't. */
static int
open_status(void)
{
	int fd;
	int map_errno;

	/* These modes ignore the cluster's group access: only the server's user may reach the engine.
	 */
	if (mkdir(BWD_DIRECTORY, S_IRWXU) < 0 && errno != EEXIST)
		return -1;
	fd = BasicOpenFilePerm(BWD_STATUS_PATH, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0 || map_status(fd))
		return fd;
	map_errno = errno;
	close(fd);
	errno = map_errno;
	return -1;
}

/* False, with errno set, if the file can't be had. */
static bool
probe_supervisor(bool *running)
{
	struct flock request = lock_request(F_WRLCK, LOCK_SUPERVISOR);
	int fd = open_status();

	if (fd < 0)
		return false;
	*running = fcntl(fd, F_GETLK, &request) == 0 && request.l_type != F_UNLCK;
	close(fd);
	return true;
}

/* The postmaster never restarts it: the next query that wants an engine does. */
static bool
register_supervisor(void)
{
	BackgroundWorker worker = {
		.bgw_name = "bwd supervisor",
		.bgw_type = "bwd supervisor",
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "$libdir/bwd",
		.bgw_function_name = "bwd_supervisor_main",
	};

	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

BwdStatus *
bwd_startup_status(void)
{
	bool running;

	return status != NULL || probe_supervisor(&running) ? status : NULL;
}

bool
bwd_startup_is_supervised(void)
{
	bool running;

	return probe_supervisor(&running) && running;
}

const char *
bwd_startup_supervisor(void)
{
	TimestampTz now = GetCurrentTimestamp();
	int64_t launched;
	bool running;

	if (!IsUnderPostmaster)
		return "the engine cannot run in single-user mode";
	if (!probe_supervisor(&running))
		return psprintf("could not open file \"%s\": %m", BWD_STATUS_PATH);
	if (running)
		return NULL;

	/* Of many backends that arrive together, one registers it.  The clock may step either way. */
	launched = status->launched_at;
	if (llabs(now - launched) < LAUNCH_GRACE_US ||
		!atomic_compare_exchange_strong(&status->launched_at, &launched, now))
		return NULL;
	status->backing_off = false;
	if (register_supervisor())
		return NULL;
	status->launched_at = 0;
	return "no background worker is free to start the engine (see max_worker_processes)";
}

int
bwd_startup_claim(void)
{
	int fd = open_status();

	if (fd < 0)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not open file \"%s\": %m", BWD_STATUS_PATH)));
	if (!set_lock(fd, F_SETLK, F_WRLCK, LOCK_SUPERVISOR))
	{
		close(fd);
		return -1;
	}
	ReserveExternalFD();
	status->launched_at = 0;
	return fd;
}
