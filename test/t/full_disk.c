/*
 * full_disk.c
 *	  Preloaded into a test server, makes its disk run out of room.
 *
 * While the data directory has a file "full_disk", which holds an errno and a number of bytes, each
 * process can add only that many bytes to the files in "base".  While it has a file
 * "full_wal", every file system claims to have nothing free.
 */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function)) dlsym(RTLD_NEXT, #function))

static long added_bytes;

static int
holds_data(int fd)
{
	char link[32];
	char path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/pgdata/base/") != NULL;
}

/* How many of these bytes fit.  If it is not all of them, "error" says why. */
static size_t
fitting(int fd, off_t offset, size_t length, int *error)
{
	int saved_errno = errno;
	FILE *fault = fopen("full_disk", "r");
	struct stat file;
	long room;

	if (fault != NULL && fscanf(fault, "%d %ld", error, &room) == 2 && holds_data(fd) &&
		fstat(fd, &file) == 0)
	{
		off_t limit = file.st_size + room - added_bytes;

		if (offset + (off_t) length > limit)
			length = limit > offset ? limit - offset : 0;
		if (length > 0 && offset + (off_t) length > file.st_size)
			added_bytes += offset + (off_t) length - file.st_size;
	}
	if (fault != NULL)
		fclose(fault);
	errno = saved_errno;
	return length;
}

ssize_t
pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
	int error = 0;
	size_t fit = fitting(fd, offset, length, &error);

	if (fit > 0 || length == 0)
		return REAL(pwrite)(fd, bytes, fit, offset);
	errno = error;
	return -1;
}

ssize_t
pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
	ssize_t total = 0;

	for (int i = 0; i < count; i++)
	{
		ssize_t written = pwrite(fd, parts[i].iov_base, parts[i].iov_len, offset + total);

		if (written < 0)
			return total > 0 ? total : -1;
		total += written;
		if ((size_t) written < parts[i].iov_len)
			break;
	}
	return total;
}

/* Like ext4, this keeps what it has allocated when it fails. */
int
posix_fallocate(int fd, off_t offset, off_t length)
{
	int error = 0;
	off_t fit = (off_t) fitting(fd, offset, length, &error);
	int result = fit > 0 ? REAL(posix_fallocate)(fd, offset, fit) : 0;

	return fit < length ? error : result;
}

int
statvfs(const char *path, struct statvfs *disk)
{
	int result = REAL(statvfs)(path, disk);

	if (access("full_wal", F_OK) == 0)
		disk->f_bavail = 0;
	return result;
}
