/*
 * import.c
 *		Brings a model into a directory as one GGUF file that we can run.
 *
 * Each kind of source yields a draft.  Every draft is then loaded, checksummed and published in
 * the same way.
 */
#include "import/import.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/convert.h"
#include "import/examine.h"
#include "import/join.h"

#define NAME_DIGITS 16 /* of the checksum, in a file's name */
#define COMMIT_DIGITS 40

typedef struct Import
{
	const ImportRequest *request;
	WireImportResult *result;
	InferError *err;
	const Quantization *quantization;
	char sha256[SHA256_DIGITS + 1]; /* those of the request in lower case, or empty */
	char revision[SHA256_DIGITS + 1];
	bool from_hub;
	HubSource hub_source;
	Store store;
	char stem[STEM_SIZE];
	char draft_name[STEM_SIZE + 16];
	Draft draft;
	bool in_place; /* the draft is the source itself, which lies in the directory */
} Import;

/* Takes either case.  A commit is as long as a SHA-1 or as a SHA-256. */
static bool
read_hex(const char *text, const char *what, size_t shortest, char hex[SHA256_DIGITS + 1],
		 InferError *err)
{
	size_t len = text != NULL ? strlen(text) : 0;

	for (size_t i = 0; i < MIN_OF(len, SHA256_DIGITS); i++)
		hex[i] = (char) tolower((unsigned char) text[i]);
	if (len == 0 || ((len == shortest || len == SHA256_DIGITS) && is_hex(slice_of(hex), len)))
		return true;
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "invalid %s \"%.100s\"", what, text);
	return infer_hint(err, "Give all %zu of its hexadecimal digits.", shortest);
}

static bool
read_request(Import *import)
{
	const ImportRequest *request = import->request;
	InferError *err = import->err;
	size_t scheme = strcspn(request->source, ":/");

	import->from_hub = slice_starts_with(slice_of(request->source + scheme), slice_of("://"));
	if (import->from_hub && !source_parse_hub(request->source, &import->hub_source, err))
		return false;
	if (!import->from_hub && access(request->source, F_OK) != 0)
	{
		infer_fail_errno(err, "could not open model source \"%.200s\"", request->source);
		return infer_hint(err, "A source is a GGUF file or a Hugging Face folder that this user "
							   "can read, or hf://owner/repo.");
	}
	return (import->quantization = quantization_named(request->quantization, err)) != NULL &&
		   read_hex(request->sha256, "checksum", SHA256_DIGITS, import->sha256, err) &&
		   read_hex(request->revision, "commit", COMMIT_DIGITS, import->revision, err);
}

/* Fills in what the result says of the model. */
static bool
examine(Import *import, const File *file)
{
	WireImportResult *result = import->result;
	ModelConfig config;
	Gguf gguf;
	bool ok = examine_open(&gguf, file, import->err) && examine_model(&gguf, &config, import->err);

	if (ok)
	{
		infer_set_text(result->architecture, sizeof result->architecture, "%s",
					   config.architecture->name);
		infer_set_text(result->quantization, sizeof result->quantization, "%s",
					   examine_quantization(&gguf));
		result->context_length = config.context_length;
		result->dimensions = config.width;
		result->is_for_embedding = config.is_for_embedding;
		result->size = file->size;
	}
	gguf_close(&gguf);
	return ok;
}

static bool
create_draft(Import *import)
{
	infer_set_text(import->draft_name, sizeof import->draft_name, "%s.gguf", import->stem);
	return store_create(&import->store, import->draft_name, &import->draft, import->err);
}

static bool
convert(Import *import, Folder *folder)
{
	size_t len = MIN_OF(strlen(import->stem), STEM_SIZE - sizeof "-q8_0");
	bool ok;

	infer_set_text(import->stem + len, STEM_SIZE - len, "-%s", import->quantization->name);
	ok = create_draft(import) && convert_folder(folder, import->quantization, &import->store,
												&import->draft.file, import->err);
	arena_free(&folder->arena);
	return ok;
}

static bool
count_parts(Import *import, const File *file, int *count)
{
	Gguf gguf;
	bool ok = examine_open(&gguf, file, import->err) && gguf_count_parts(&gguf, count, import->err);

	gguf_close(&gguf);
	return ok;
}

/* Closes the parts.  The model is named after the first, less its number. */
static bool
draft_from_parts(Import *import, Gguf *whole)
{
	char *number = strstr(import->stem, "-00001-of-");
	ModelConfig config;
	bool ok;

	if (number != NULL)
		*number = '\0';
	ok = examine_model(whole, &config, import->err) && create_draft(import) &&
		 join_write(whole, &import->store, &import->draft.file, import->err);
	gguf_close(whole);
	return ok;
}

static bool
download_gguf(Import *import, Folder *folder)
{
	const char *path = import->hub_source.file;
	File *file = &import->draft.file;
	InferError *err = import->err;
	Gguf whole;
	int count;

	if (!hub_fetch(folder->hub, path, &import->draft, err) ||
		(file->fd < 0 && !folder_lacks(folder, path, err)) || !count_parts(import, file, &count))
		return false;
	if (count == 1)
		return true;
	if (!gguf_open_fd(&whole, file->fd, err))
		return false;
	file_close(file);
	if (join_from_hub(&whole, folder->hub, path, err))
		return draft_from_parts(import, &whole);
	gguf_close(&whole);
	return false;
}

static bool
draft_from_hub(Import *import)
{
	const HubSource *source = &import->hub_source;
	bool is_gguf = source->file[0] != '\0';
	Hub hub;
	Folder folder = {.name = import->request->source, .fd = -1, .hub = &hub};
	/* With a checksum to meet, it does not matter which commit the bytes come from. */
	bool ok = hub_open(&hub, source, import->revision[0] != '\0' ? import->revision : NULL,
					   import->sha256[0] != '\0', &import->store, import->err);

	source_stem(is_gguf ? source->file : source->repository, import->stem);
	ok = ok && (is_gguf ? download_gguf(import, &folder) : convert(import, &folder));
	memcpy(import->result->revision, hub.commit, sizeof import->result->revision);
	hub_close(&hub);
	return ok;
}

static bool
lies_in_store(const Import *import)
{
	const char *path = import->request->source;
	char parent[PATH_MAX];
	struct stat here;
	struct stat there;

	infer_set_text(parent, sizeof parent, "%.*s.", (int) (basename(path) - path), path);
	return stat(parent, &here) == 0 && fstat(import->store.fd, &there) == 0 &&
		   here.st_dev == there.st_dev && here.st_ino == there.st_ino;
}

static bool
draft_from_file(Import *import)
{
	InferError *err = import->err;
	File file;
	Gguf whole;
	int count;
	bool ok;

	if (!file_open(&file, AT_FDCWD, import->request->source, err))
		return false;
	if (!(ok = count_parts(import, &file, &count)) || count > 1)
	{
		file_close(&file);
		return ok && gguf_open(&whole, import->request->source, err) &&
			   draft_from_parts(import, &whole);
	}
	import->in_place = import->request->name == NULL && lies_in_store(import);
	if (import->in_place)
	{
		import->draft.file = file;
		return true;
	}
	/* Refuse before copying gigabytes.  The copy is examined too, in case the source changed. */
	ok = examine(import, &file) && store_check_room(&import->store, file.size, file.name, err) &&
		 create_draft(import) && file_copy(&file, &import->draft.file, import->store.progress, err);
	file_close(&file);
	return ok;
}

static bool
draft_from_disk(Import *import)
{
	const char *path = import->request->source;
	Folder folder = {.name = path, .fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)};
	char absolute[PATH_MAX];
	bool ok;

	/* A path such as "." does not say what the model is called. */
	source_stem(path[strspn(path, "./")] == '\0' && realpath(path, absolute) ? absolute : path,
				import->stem);
	if (folder.fd < 0)
		return draft_from_file(import);
	ok = convert(import, &folder);
	close(folder.fd);
	return ok;
}

static bool
check_sha256(Import *import)
{
	Draft *draft = &import->draft;

	if (draft->sha256[0] == '\0' &&
		!file_sha256(&draft->file, draft->sha256, import->store.progress, import->err))
		return false;
	memcpy(import->result->sha256, draft->sha256, sizeof import->result->sha256);
	if (import->sha256[0] == '\0' || strcmp(import->sha256, draft->sha256) == 0)
		return true;
	infer_fail(import->err, INFER_ERR_CORRUPT, "source \"%.200s\" does not give the expected file",
			   import->request->source);
	infer_detail(import->err, "Its SHA-256 is %s, not %s.", draft->sha256, import->sha256);
	return infer_hint(import->err, "The source has changed. Copy the original file into the model "
								   "directory, or add the model again.");
}

/* A file that was imported before, into another directory, keeps its name. */
static void
name_by_content(const Import *import, char *name, size_t size)
{
	char suffix[NAME_DIGITS + 2];
	size_t len = strlen(import->stem);

	infer_set_text(suffix, sizeof suffix, "-%s", import->draft.sha256);
	if (len > strlen(suffix) && strcmp(import->stem + len - strlen(suffix), suffix) == 0)
		suffix[0] = '\0';
	infer_set_text(name, size, "%s%s.gguf", import->stem, suffix);
}

static bool
publish(Import *import)
{
	WireImportResult *result = import->result;
	const char *name = import->in_place ? basename(import->request->source) : import->request->name;

	if (name == NULL)
		name_by_content(import, result->file, sizeof result->file);
	else
		infer_set_text(result->file, sizeof result->file, "%s", name);
	return import->in_place || store_publish(&import->store, &import->draft, result->file,
											 &result->created, import->err);
}

/* Every refusal to read a source has a hint of its own, so one without is about the directory. */
static bool
advise_on_directory(InferError *err)
{
	if (err->code == INFER_ERR_PERMISSION && err->hint[0] == '\0')
		infer_hint(err, "Let the server's user write there, or choose another model directory.");
	return false;
}

bool
import_model(const ImportRequest *request, Progress *progress, WireImportResult *result,
			 InferError *err)
{
	Import import = {request, result, err, .draft.file = NO_FILE};
	bool ok;

	*result = (WireImportResult){0};
	if (!read_request(&import) ||
		!store_open(&import.store, request->directory, request->source, progress, err))
		return advise_on_directory(err);
	ok = (import.from_hub ? draft_from_hub(&import) : draft_from_disk(&import)) &&
		 examine(&import, &import.draft.file) && check_sha256(&import) && publish(&import);
	file_close(&import.draft.file);
	store_close(&import.store, !ok && (progress->cancelled || err->code == INFER_ERR_NETWORK));
	return ok || advise_on_directory(err);
}
