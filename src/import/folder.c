/*
 * folder.c
 *		The files of a Hugging Face model, whether they are on disk or on a hub.
 */
#include "import/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static bool
open_on_disk(const Folder *folder, const char *name, File *file, InferError *err)
{
	struct stat status;

	/* A link that leads nowhere is an error: taking it for no file would change the model. */
	if (fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT)
		return true;
	if (file_open(file, folder->fd, name, err))
		return true;
	infer_detail(err, "It belongs to model \"%s\".", folder->name);
	if (err->code == INFER_ERR_NOT_FOUND)
		infer_hint(err, "It is a broken symbolic link. Copy a cache folder with \"cp -rL\".");
	return false;
}

bool
folder_open_file(Folder *folder, const char *name, File *file, InferError *err)
{
	Draft draft = {.file = NO_FILE};
	bool ok = folder->hub != NULL ? hub_fetch(folder->hub, name, &draft, err)
								  : open_on_disk(folder, name, &draft.file, err);

	*file = draft.file;
	if (ok && (file->fd < 0 || file_refuse_stand_in(file, err)))
		return true;
	file_close(file);
	return false;
}

static bool
read_whole(const File *file, Arena *arena, Slice *text, InferError *err)
{
	char *data;

	if (file->size > FOLDER_MAX_TEXT_BYTES)
		return infer_fail(err, INFER_ERR_LIMIT, "file \"%s\" is larger than %d bytes", file->name,
						  FOLDER_MAX_TEXT_BYTES);
	if ((data = arena_alloc(arena, file->size + 1, 1, err)) == NULL ||
		!file_read(file, 0, data, file->size, err))
		return false;
	*text = (Slice){data, file->size};
	if (slice_starts_with(*text, slice_of("\xff\xfe")) ||
		slice_starts_with(*text, slice_of("\xfe\xff")))
	{
		infer_fail(err, INFER_ERR_CORRUPT, "file \"%s\" is in UTF-16", file->name);
		return infer_hint(err, "Save it as UTF-8.");
	}
	return true;
}

bool
folder_read_text(Folder *folder, const char *name, Slice *text, InferError *err)
{
	File file;
	bool ok;

	*text = (Slice){0};
	ok = folder_open_file(folder, name, &file, err) &&
		 (file.fd < 0 || read_whole(&file, &folder->arena, text, err));
	file_close(&file);
	return ok;
}

bool
folder_read_json(Folder *folder, const char *name, const Json **json, InferError *err)
{
	char what[128];
	Slice text;

	*json = NULL;
	if (!folder_read_text(folder, name, &text, err))
		return false;
	if (text.data == NULL)
		return true;
	infer_set_text(what, sizeof what, "file \"%s\"", name);
	if ((*json = json_parse(text, what, &folder->arena, err)) == NULL)
		return false;
	return json_is(*json, JSON_OBJECT) || folder_invalid(err, name, "It is not a JSON object.");
}

void
folder_set_invalid(InferError *err, const char *file)
{
	infer_fail(err, INFER_ERR_CORRUPT, "file \"%s\" is not valid", file);
	infer_hint(err, "Download the model again, with all of its files from one revision.");
}

const Json *
folder_setting(const Json *object, const char *key)
{
	const Json *value = json_get(object, key);

	return json_is(value, JSON_NULL) ? NULL : value;
}
