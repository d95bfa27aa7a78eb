/*
 * workspace.c
 *		A hidden folder in the model directory, for the unfinished files of one source.
 *
 * Cleaning up reports no errors: what it misses, a later sweep takes.
 */
#include "import/workspace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "import/file.h"

#define PREFIX ".partial-"
#define KEY_DIGITS 16
#define STALE_SECONDS (24 * 60 * 60)
#define LOCK_POLL_SECONDS 0.1

Workspace
workspace_for(int directory, const char *source)
{
	Workspace workspace = {.directory = directory, .fd = -1};

	infer_set_text(workspace.name, sizeof workspace.name, PREFIX "%0*" PRIx64, KEY_DIGITS,
				   (uint64_t) XXH64(source, strlen(source), 0));
	return workspace;
}

/* Fails with EWOULDBLOCK if it has an owner, or ENOENT if its last owner removed it meanwhile. */
static bool
try_lock(Workspace *workspace)
{
	int fd = openat(workspace->directory, workspace->name,
					O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat locked;
	struct stat named;
	int failure = ENOENT;

	if (fd < 0)
		return false;
	if (flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &locked) != 0 ||
		fstatat(workspace->directory, workspace->name, &named, 0) != 0)
		failure = errno;
	else if (locked.st_ino == named.st_ino)
	{
		workspace->fd = fd;
		return true;
	}
	close(fd);
	errno = failure;
	return false;
}

bool
workspace_enter(Workspace *workspace, const char *path, Progress *progress, InferError *err)
{
	while (workspace->fd < 0)
	{
		if (mkdirat(workspace->directory, workspace->name, S_IRWXU) != 0 && errno != EEXIST)
			return infer_fail_errno(err, "could not write to model directory \"%s\"", path);
		if (try_lock(workspace))
			break;
		if (errno != EWOULDBLOCK && errno != ENOENT)
			return infer_fail_errno(err, "could not lock \"%s\" in the model directory",
									workspace->name);
		progress_start(progress, "waiting for", "another import of the same source", 0);
		if (!progress_wait(progress, LOCK_POLL_SECONDS, err))
			return false;
	}
	return true;
}

static DIR *
list_folder(int folder)
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;

	if (fd >= 0 && listing == NULL)
		close(fd);
	return listing;
}

static bool
worth_resuming(int folder, const char *name)
{
	struct stat status;

	return strcmp(name, WORKSPACE_DRAFT) != 0 && fstatat(folder, name, &status, 0) == 0 &&
		   status.st_size > 0 && status.st_mtime > time(NULL) - STALE_SECONDS;
}

void
workspace_leave(Workspace *workspace, bool keep_downloads)
{
	DIR *listing;

	if (workspace->fd < 0)
		return;
	if ((listing = list_folder(workspace->fd)) != NULL)
	{
		for (const struct dirent *entry; (entry = readdir(listing)) != NULL;)
			if (!keep_downloads || !worth_resuming(workspace->fd, entry->d_name))
				unlinkat(workspace->fd, entry->d_name, 0);
		closedir(listing);
	}
	unlinkat(workspace->directory, workspace->name, AT_REMOVEDIR); /* fails unless it is empty */
	close(workspace->fd);
	workspace->fd = -1;
}

void
workspace_sweep(int directory)
{
	DIR *listing = list_folder(directory);

	if (listing == NULL)
		return;
	for (const struct dirent *entry; (entry = readdir(listing)) != NULL;)
	{
		Workspace abandoned = {.directory = directory, .fd = -1};

		if (!slice_starts_with(slice_of(entry->d_name), slice_of(PREFIX)) ||
			!is_hex(slice_of(entry->d_name + strlen(PREFIX)), KEY_DIGITS))
			continue;
		infer_set_text(abandoned.name, sizeof abandoned.name, "%s", entry->d_name);
		if (try_lock(&abandoned))
			workspace_leave(&abandoned, true);
	}
	closedir(listing);
}
