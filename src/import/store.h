/*
 * store.h
 *		The model directory, in which a file gets its name only once it is whole and on disk.
 */
#ifndef INFER_STORE_H
#define INFER_STORE_H

#include "import/file.h"
#include "import/gguf_writer.h"
#include "import/workspace.h"

typedef struct Store
{
	const char *path;
	int fd;
	Workspace workspace;
	Progress *progress;
} Store;

/* A file that is being made. */
typedef struct Draft
{
	File file;
	char entry[SHA256_DIGITS + 1];	/* its name in the workspace; empty if it has none */
	char sha256[SHA256_DIGITS + 1]; /* empty until it is known */
} Draft;

/* Creates the directory if it is missing.  On failure there is nothing to close. */
extern bool store_open(Store *store, const char *path, const char *source, Progress *progress,
					   InferError *err);
extern void store_close(Store *store, bool keep_downloads);

/* Fails if the disk has no room for this many bytes more of the file called "name". */
extern bool store_check_room(const Store *store, uint64_t bytes, const char *name, InferError *err);

/* "name" is for messages.  The caller closes draft->file, whether or not these succeed. */

/* An empty draft that vanishes with the process, where the file system allows that. */
extern bool store_create(Store *store, const char *name, Draft *draft, InferError *err);
/* A draft that holds whatever an earlier import left under the same entry. */
extern bool store_resume(Store *store, const char *entry, const char *name, Draft *draft,
						 InferError *err);

/* Starts a draft with a GGUF header, if its tensors will fit too, and a phase of progress. */
extern bool store_write_header(const Store *store, const GgufWriter *writer, const char *verb,
							   const char *object, File *out, InferError *err);

/* Give a draft, whose checksum is known, its name.  An equal file of that name is left alone. */
extern bool store_publish(Store *store, const Draft *draft, const char *name, bool *created,
						  InferError *err);

#endif
