/*
 * directory.c
 *		The model directory: its paths, its markers, and the locks that guard its files.
 *
 * The locks are advisory locks of no database.  They therefore reach across the cluster, work on
 * a standby, and cannot collide with a user's.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/lock.h"
#include "utils/resowner.h"

#include "pg/channel.h"
#include "pg/lock_probe.h"
#include "pg/models/directory.h"
#include "pg/settings.h"

#define MADE ".made"
#define RETIRED ".retired"
#define LOCK_CLASS 0x696e6672 /* "infr" */
#define LOCK_POLL_MS 10

enum
{
	LOCK_DIRECTORY = 1,
	LOCK_FILE
};

/* Returned by value, so that nothing is allocated. */
typedef struct Path
{
	char text[2 * MAXPGPATH];
} Path;

/* A relative path works as it is: every server process runs in the data directory. */
static Path
path_of(const char *subdirectory, const char *file)
{
	Path path;

	snprintf(path.text, sizeof path.text, "%s/%s%s%s", settings.model_directory, subdirectory,
			 *subdirectory != '\0' && *file != '\0' ? "/" : "", file);
	return path;
}

bool
directory_name_is_valid(const char *file)
{
	return file[0] != '\0' && file[0] != '.' && strchr(file, '/') == NULL &&
		   strlen(file) < sizeof((EngineKey){0}.file);
}

char *
directory_prepare(void)
{
	char *path = is_absolute_path(settings.model_directory)
					 ? pstrdup(settings.model_directory)
					 : psprintf("%s/%s", DataDir, settings.model_directory);

	canonicalize_path(path);
	if (MakePGDirectory(path) != 0 && errno != EEXIST)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not create model directory \"%s\": %m", path),
						errhint("Create it for the server's user, or set infer.model_directory.")));
	return path;
}

static bool
take_lock(bool wait)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, InvalidOid, LOCK_CLASS, 0, LOCK_DIRECTORY);
	return LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void
directory_lock(void)
{
	(void) take_lock(true);
}

bool
directory_try_lock(int timeout_ms)
{
	for (int waited_ms = 0; !take_lock(false); waited_ms += LOCK_POLL_MS)
	{
		if (waited_ms >= timeout_ms)
			return false;
		pg_usleep(LOCK_POLL_MS * 1000L);
		CHECK_FOR_INTERRUPTS();
	}
	return true;
}

List *
directory_made_files(void)
{
	Path made = path_of(MADE, "");
	DIR *directory = AllocateDir(made.text);
	struct dirent *entry;
	List *files = NIL;

	if (directory == NULL)
		return NIL;
	while ((entry = ReadDirExtended(directory, made.text, LOG)) != NULL)
		if (directory_name_is_valid(entry->d_name))
			files = lappend(files, pstrdup(entry->d_name));
	FreeDir(directory);
	return files;
}

static LOCKTAG
file_tag(const char *file)
{
	uint32 hash = hash_bytes((const unsigned char *) file, (int) strlen(file));
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, InvalidOid, LOCK_CLASS, hash, LOCK_FILE);
	return tag;
}

void
directory_pin_file(const char *file)
{
	LOCKTAG tag = file_tag(file);
	ResourceOwner caller = CurrentResourceOwner;

	/* The statement goes on with the file, even if the subtransaction that asks is rolled back. */
	CurrentResourceOwner = TopTransactionResourceOwner;
	(void) LockAcquire(&tag, ShareLock, false, false);
	CurrentResourceOwner = caller;
}

bool
directory_is_pinned(const char *file)
{
	return lock_would_wait(file_tag(file), ExclusiveLock);
}

int
directory_open(const char *file)
{
	/* O_NONBLOCK, or a FIFO in a model's place would hang the worker. */
	int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	int fd = open(path_of("", file).text, flags);

	return fd < 0 && errno == ENOENT ? open(path_of(RETIRED, file).text, flags) : fd;
}

bool
directory_stat(const char *file, struct stat *status)
{
	return stat(path_of("", file).text, status) == 0 ||
		   (errno == ENOENT && stat(path_of(RETIRED, file).text, status) == 0);
}

static void
warn_about(const char *action, const char *file)
{
	ereport(WARNING, (errcode_for_file_access(),
					  errmsg("could not %s model file \"%s\": %m", action, file)));
}

void
directory_mark_made(const char *file)
{
	int fd;

	(void) MakePGDirectory(path_of(MADE, "").text);
	fd = BasicOpenFile(path_of(MADE, file).text, O_WRONLY | O_CREAT);
	if (fd < 0)
		warn_about("mark", file);
	else
		close(fd);
}

bool
directory_was_made(const char *file)
{
	return directory_name_is_valid(file) && access(path_of(MADE, file).text, F_OK) == 0;
}

static void
unmark(const char *file)
{
	(void) unlink(path_of(MADE, file).text);
	(void) rmdir(path_of(MADE, "").text);
}

void
directory_remove(const char *file)
{
	if (unlink(path_of("", file).text) != 0 && errno != ENOENT)
		warn_about("remove", file);
	else
		unmark(file);
}

void
directory_retire(const char *file)
{
	/* Twice, because a sweep may remove the subdirectory while it is still empty. */
	for (int attempt = 0; attempt < 2; attempt++)
	{
		(void) MakePGDirectory(path_of(RETIRED, "").text);
		if (rename(path_of("", file).text, path_of(RETIRED, file).text) == 0)
		{
			unmark(file);
			return;
		}
	}
	warn_about("retire", file);
}

void
directory_sweep(void)
{
	Path retired = path_of(RETIRED, "");
	DIR *directory = AllocateDir(retired.text);
	struct dirent *entry;

	if (directory == NULL)
		return;
	while ((entry = ReadDirExtended(directory, retired.text, LOG)) != NULL)
		if (directory_name_is_valid(entry->d_name) && !directory_is_pinned(entry->d_name))
			(void) unlink(path_of(RETIRED, entry->d_name).text);
	FreeDir(directory);
	(void) rmdir(retired.text);
}
