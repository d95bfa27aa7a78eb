/*
 * file.h
 *		An open file that knows what to call itself in an error.
 */
#ifndef INFER_FILE_H
#define INFER_FILE_H

#include "base/arena.h"
#include "import/progress.h"

#define SHA256_DIGITS 64

typedef struct File
{
	int fd; /* -1 if there is no file */
	const char *name;
	uint64_t size;
} File;

#define NO_FILE ((File){.fd = -1})

/* Opens a regular file for reading.  The name must outlive the File. */
extern bool file_open(File *file, int directory, const char *name, InferError *err);
/* Safe on NO_FILE, which is what it and a failed open leave. */
extern void file_close(File *file);

extern bool file_read(const File *file, uint64_t offset, void *out, size_t len, InferError *err);
extern bool file_append(File *file, const void *data, size_t len, InferError *err);
extern bool file_clear(File *file, InferError *err);
extern bool file_copy(const File *from, File *to, Progress *progress, InferError *err);
/* In lower-case hex, with a NUL. */
extern bool file_sha256(const File *file, char hex[SHA256_DIGITS + 1], Progress *progress,
						InferError *err);

/* Fails if the file is what a careless download leaves: a Git LFS pointer or a web page. */
extern bool file_refuse_stand_in(const File *file, InferError *err);

/* Is the text this many lower-case hex digits? */
extern bool is_hex(Slice text, size_t digits);

#endif
