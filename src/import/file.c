/*
 * file.c
 *		An open file that knows what to call itself in an error.
 *
 * Files are read rather than mapped, so that memory stays small and one that shrinks gives an
 * error instead of a signal.
 */
#include "import/file.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/impostor.h"

#define CHUNK_BYTES ((size_t) 256 * 1024)

typedef bool (*ChunkReader)(void *context, const void *data, size_t len, InferError *err);

static bool
measure(File *file, InferError *err)
{
	struct stat status;

	if (fstat(file->fd, &status) != 0)
		return infer_fail_errno(err, "could not read file \"%s\"", file->name);
	if (!S_ISREG(status.st_mode))
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"%s\" is not a regular file",
						  file->name);
	file->size = status.st_size;
	return true;
}

bool
file_open(File *file, int directory, const char *name, InferError *err)
{
	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	*file = (File){openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK), name, 0};
	if (file->fd < 0)
	{
		infer_fail_errno(err, "could not open file \"%s\"", name);
		return infer_hint(err, "Check that it exists, and that the server's user can read it.");
	}
	if (measure(file, err))
		return true;
	file_close(file);
	return false;
}

void
file_close(File *file)
{
	if (file->fd >= 0)
		close(file->fd);
	*file = NO_FILE;
}

bool
file_read(const File *file, uint64_t offset, void *out, size_t len, InferError *err)
{
	for (size_t done = 0; done < len;)
	{
		ssize_t count = pread(file->fd, (char *) out + done, len - done, (off_t) (offset + done));

		if (count == 0)
		{
			infer_fail(err, INFER_ERR_CORRUPT, "file \"%s\" is truncated", file->name);
			return infer_hint(err, "Download or copy the file again.");
		}
		if (count < 0 && errno != EINTR)
			return infer_fail_errno(err, "could not read file \"%s\"", file->name);
		done += MAX_OF(count, 0);
	}
	return true;
}

static bool
write_failed(const File *file, InferError *err)
{
	infer_fail_errno(err, "could not write file \"%s\"", file->name);
	if (err->code == INFER_ERR_DISK_FULL)
		infer_hint(err, "Free some space, or use a model directory on a larger disk.");
	return false;
}

bool
file_append(File *file, const void *data, size_t len, InferError *err)
{
	const char *next = data;

	while (len > 0)
	{
		ssize_t count = pwrite(file->fd, next, len, (off_t) file->size);

		if (count < 0 && errno == EINTR)
			continue;
		if (count < 0)
			return write_failed(file, err);
		file->size += count;
		next += count;
		len -= count;
	}
	return true;
}

bool
file_clear(File *file, InferError *err)
{
	file->size = 0;
	return ftruncate(file->fd, 0) == 0 || write_failed(file, err);
}

static bool
read_chunks(const File *file, ChunkReader reader, void *context, Progress *progress,
			InferError *err)
{
	char *chunk = infer_alloc(CHUNK_BYTES, 1, err);
	bool ok = chunk != NULL;

	for (uint64_t at = 0; ok && at < file->size; at += CHUNK_BYTES)
	{
		size_t len = MIN_OF(file->size - at, CHUNK_BYTES);

		ok = file_read(file, at, chunk, len, err) && reader(context, chunk, len, err) &&
			 progress_update(progress, at + len, err);
	}
	infer_free(chunk);
	return ok;
}

static bool
append_chunk(void *file, const void *data, size_t len, InferError *err)
{
	return file_append(file, data, len, err);
}

bool
file_copy(const File *from, File *to, Progress *progress, InferError *err)
{
	progress_start(progress, "copying", basename(from->name), from->size);
	return read_chunks(from, append_chunk, to, progress, err);
}

static bool
digest_failed(InferError *err)
{
	return infer_fail(err, INFER_ERR_INTERNAL, "could not compute a SHA-256 checksum");
}

static bool
digest_chunk(void *digest, const void *data, size_t len, InferError *err)
{
	return EVP_DigestUpdate(digest, data, len) || digest_failed(err);
}

bool
file_sha256(const File *file, char hex[SHA256_DIGITS + 1], Progress *progress, InferError *err)
{
	EVP_MD_CTX *digest = EVP_MD_CTX_new();
	unsigned char sum[SHA256_DIGITS / 2];
	bool ok;

	progress_start(progress, "checking", basename(file->name), file->size);
	ok =
		((digest != NULL && EVP_DigestInit_ex(digest, EVP_sha256(), NULL)) || digest_failed(err)) &&
		read_chunks(file, digest_chunk, digest, progress, err) &&
		(EVP_DigestFinal_ex(digest, sum, NULL) || digest_failed(err));
	EVP_MD_CTX_free(digest);
	for (size_t i = 0; ok && i < sizeof sum; i++)
		infer_set_text(hex + 2 * i, 3, "%02x", sum[i]);
	return ok;
}

bool
file_refuse_stand_in(const File *file, InferError *err)
{
	char start[IMPOSTOR_BYTES];
	size_t len = MIN_OF(file->size, sizeof start);
	char what[256];

	infer_set_text(what, sizeof what, "file \"%.200s\"", file->name);
	return file_read(file, 0, start, len, err) && refuse_impostor((Slice){start, len}, what, err);
}

bool
is_hex(Slice text, size_t digits)
{
	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] == '\0' || strchr("0123456789abcdef", text.data[i]) == NULL)
			return false;
	return text.len == digits;
}
