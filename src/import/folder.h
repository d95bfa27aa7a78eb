/*
 * folder.h
 *		The files of a Hugging Face model, whether they are on disk or on a hub.
 */
#ifndef INFER_FOLDER_H
#define INFER_FOLDER_H

#include "base/json.h"
#include "import/hub.h"

#define FOLDER_MAX_TEXT_BYTES 100000000

typedef struct Folder
{
	const char *name; /* for messages */
	int fd;			  /* of a folder on disk, unless there is a hub */
	Hub *hub;
	Arena arena; /* holds whatever is read from the folder; its owner frees it */
} Folder;

/* If there is no such file, these succeed with NO_FILE, NULL data, or NULL. */
extern bool folder_open_file(Folder *folder, const char *name, File *file, InferError *err);
extern bool folder_read_text(Folder *folder, const char *name, Slice *text, InferError *err);
/* The file must hold an object. */
extern bool folder_read_json(Folder *folder, const char *name, const Json **json, InferError *err);

/* Fails with the error for a file that must be there. */
#define folder_lacks(folder, file, err) \
	infer_fail(err, INFER_ERR_NOT_FOUND, "model \"%s\" has no file \"%s\"", (folder)->name, file)

/* Start an INFER_ERR_CORRUPT error about one of the files; the arguments make its detail. */
#define folder_invalid(err, file, ...) \
	(folder_set_invalid(err, file), infer_detail(err, __VA_ARGS__))
extern void folder_set_invalid(InferError *err, const char *file);

/* Like json_get(), but a null counts as absent, as it does in these files. */
extern const Json *folder_setting(const Json *object, const char *key);

#endif
