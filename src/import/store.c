/*
 * store.c
 *		The model directory, in which a file gets its name only once it is whole and on disk.
 */
#include "import/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The directory may share its disk with the WAL, and PostgreSQL stops if that fills. */
#define SPARE_BYTES (64 * MEGABYTE)
#define OWN_DESCRIPTORS "/proc/self/fd"

/* Like mkdir -p.  Leaves the cause of a failure in errno. */
static int
make_directory(const char *path)
{
	char prefix[PATH_MAX];
	size_t len = strlen(path);

	for (size_t end = 1; end <= len && end < sizeof prefix; end++)
	{
		if (end < len && path[end] != '/')
			continue;
		infer_set_text(prefix, end + 1, "%s", path);
		if (access(prefix, F_OK) != 0 && mkdir(prefix, ACCESSPERMS) != 0 && errno != EEXIST)
			return -1;
	}
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool
store_open(Store *store, const char *path, const char *source, Progress *progress, InferError *err)
{
	int fd = make_directory(path);

	if (fd < 0)
		return infer_fail_errno(err, "could not open model directory \"%s\"", path);
	*store = (Store){path, fd, workspace_for(fd, source), progress};
	workspace_sweep(fd);
	return true;
}

void
store_close(Store *store, bool keep_downloads)
{
	workspace_leave(&store->workspace, keep_downloads);
	close(store->fd);
}

bool
store_check_room(const Store *store, uint64_t bytes, const char *name, InferError *err)
{
	struct statvfs disk;
	uint64_t room;

	/* Some file systems give no figures; a write will then tell. */
	if (bytes == 0 || fstatvfs(store->fd, &disk) != 0 || disk.f_blocks == 0)
		return true;
	room = (uint64_t) disk.f_bavail * disk.f_frsize;
	if (room >= SPARE_BYTES && bytes <= room - SPARE_BYTES)
		return true;
	infer_fail(err, INFER_ERR_DISK_FULL, "not enough free space in \"%s\"", store->path);
	infer_detail(err,
				 "File \"%s\" needs %" PRIu64 " MB and must leave %" PRIu64 " MB, but only %" PRIu64
				 " MB are free.",
				 name, DIVIDE_UP(bytes, MEGABYTE), SPARE_BYTES / MEGABYTE, room / MEGABYTE);
	return infer_hint(err, "Free some space, or use a model directory on a larger disk.");
}

bool
store_write_header(const Store *store, const GgufWriter *writer, const char *verb,
				   const char *object, File *out, InferError *err)
{
	ByteBuffer header = {0};
	bool ok = gguf_writer_finish(writer, &header, err);
	uint64_t total = header.len + writer->data_bytes;

	progress_start(store->progress, verb, object, total);
	ok = ok && store_check_room(store, total, out->name, err) &&
		 file_append(out, header.data, header.len, err);
	buffer_free(&header);
	return ok;
}

bool
store_resume(Store *store, const char *entry, const char *name, Draft *draft, InferError *err)
{
	struct stat status;

	*draft = (Draft){.file = {-1, name, 0}};
	infer_set_text(draft->entry, sizeof draft->entry, "%s", entry);
	if (!workspace_enter(&store->workspace, store->path, store->progress, err))
		return false;
	draft->file.fd =
		openat(store->workspace.fd, entry, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
	if (draft->file.fd < 0 || fstat(draft->file.fd, &status) != 0)
		return infer_fail_errno(err, "could not create a file in \"%s\"", store->path);
	draft->file.size = status.st_size;
	return true;
}

bool
store_create(Store *store, const char *name, Draft *draft, InferError *err)
{
	*draft = (Draft){.file = {-1, name, 0}};
	if (access(OWN_DESCRIPTORS, X_OK) == 0)
		draft->file.fd = openat(store->fd, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, DEFFILEMODE);
	return draft->file.fd >= 0 || (store_resume(store, WORKSPACE_DRAFT, name, draft, err) &&
								   file_clear(&draft->file, err));
}

static bool
holds_equal_file(const Store *store, const Draft *draft, const char *name)
{
	InferError ignored;
	char sha256[SHA256_DIGITS + 1];
	File file;
	bool equal = file_open(&file, store->fd, name, &ignored) && file.size == draft->file.size &&
				 file_sha256(&file, sha256, store->progress, &ignored) &&
				 strcmp(sha256, draft->sha256) == 0;

	file_close(&file);
	return equal;
}

/* A link cannot replace a file, so a nameless draft goes by way of the workspace. */
static bool
rename_draft(const Store *store, const Draft *draft, const char *name)
{
	int workspace = store->workspace.fd;
	char link[64];

	if (draft->entry[0] != '\0')
		return renameat(workspace, draft->entry, store->fd, name) == 0;
	infer_set_text(link, sizeof link, OWN_DESCRIPTORS "/%d", draft->file.fd);
	unlinkat(workspace, WORKSPACE_DRAFT, 0);
	return linkat(AT_FDCWD, link, workspace, WORKSPACE_DRAFT, AT_SYMLINK_FOLLOW) == 0 &&
		   renameat(workspace, WORKSPACE_DRAFT, store->fd, name) == 0;
}

bool
store_publish(Store *store, const Draft *draft, const char *name, bool *created, InferError *err)
{
	if (!workspace_enter(&store->workspace, store->path, store->progress, err))
		return false;
	*created = faccessat(store->fd, name, F_OK, 0) != 0;
	if (holds_equal_file(store, draft, name))
		return true;
	progress_start(store->progress, "saving", name, 0);
	if (!progress_update(store->progress, 0, err))
		return false;
	if (fsync(draft->file.fd) != 0)
		return infer_fail_errno(err, "could not write file \"%s\"", name);
	/* That may have taken long, and this is the last chance to leave nothing. */
	if (!progress_update(store->progress, 0, err))
		return false;
	/* Not every file system can sync a directory. */
	if (!rename_draft(store, draft, name) || (fsync(store->fd) != 0 && errno != EINVAL))
		return infer_fail_errno(err, "could not create file \"%s\" in \"%s\"", name, store->path);
	return true;
}
