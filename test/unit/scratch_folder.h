/*
 * scratch_folder.h
 *		A temporary folder for a cmocka test's files.
 */
#ifndef INFER_SCRATCH_FOLDER_H
#define INFER_SCRATCH_FOLDER_H

#include "base/slice.h"

typedef struct ScratchFolder
{
	char path[1024];
	int fd;
} ScratchFolder;

/* A set-up that makes *state a ScratchFolder, and the tear-down that removes all that is in it. */
extern int scratch_folder_create(void **state);
extern int scratch_folder_remove(void **state);

#define scratch_folder_test(test) \
	cmocka_unit_test_setup_teardown(test, scratch_folder_create, scratch_folder_remove)

extern void scratch_folder_write(const ScratchFolder *folder, const char *name, Slice bytes);
/* A safetensors file with this header, and this many zeros for data. */
extern void scratch_folder_write_safetensors(const ScratchFolder *folder, const char *name,
											 Slice header, size_t data_bytes);

#endif
