/*
 * scratch_folder.c
 *		A temporary folder for a cmocka test's files.
 */
#include "test/unit/scratch_folder.h"

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

int
scratch_folder_create(void **state)
{
	static ScratchFolder folder;
	const char *parent = getenv("TMPDIR");

	(void) snprintf(folder.path, sizeof folder.path, "%s/infer-test-XXXXXX",
					parent != NULL ? parent : "/tmp");
	if (mkdtemp(folder.path) == NULL)
		return -1;
	folder.fd = open(folder.path, O_RDONLY | O_DIRECTORY);
	*state = &folder;
	return folder.fd >= 0 ? 0 : -1;
}

static int
remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

int
scratch_folder_remove(void **state)
{
	const ScratchFolder *folder = *state;

	close(folder->fd);
	return nftw(folder->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* A new file each time, since some file systems flush one that is truncated and rewritten. */
static int
create_file(const ScratchFolder *folder, const char *name)
{
	int fd;

	unlinkat(folder->fd, name, 0);
	fd = openat(folder->fd, name, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
	assert_true(fd >= 0);
	return fd;
}

void
scratch_folder_write(const ScratchFolder *folder, const char *name, Slice bytes)
{
	int fd = create_file(folder, name);

	assert_int_equal(write(fd, bytes.data, bytes.len), bytes.len);
	close(fd);
}

void
scratch_folder_write_safetensors(const ScratchFolder *folder, const char *name, Slice header,
								 size_t data_bytes)
{
	int fd = create_file(folder, name);
	uint64_t len = header.len;

	assert_int_equal(write(fd, &len, sizeof len), sizeof len);
	assert_int_equal(write(fd, header.data, len), len);
	assert_int_equal(ftruncate(fd, sizeof len + len + data_bytes), 0);
	close(fd);
}
