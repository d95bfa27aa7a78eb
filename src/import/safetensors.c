/*
 * safetensors.c
 *		The tensors in a model's safetensors files.
 *
 * A file is the length of its header, the header in JSON, then the data.  It is not trusted.
 */
#include "import/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"

#define SINGLE_FILE "model.safetensors"
#define INDEX_FILE "model.safetensors.index.json"

static bool
refuse_type(const Safetensor *tensor, Slice type, InferError *err)
{
	infer_fail(err, INFER_ERR_UNSUPPORTED, "cannot convert tensor \"%.*s\" of type %.*s",
			   SLICE_ARGS(tensor->name), SLICE_ARGS(type));
	return infer_hint(err, DTYPE_HINT);
}

bool
safetensor_check_numbers(const Safetensor *tensor, InferError *err)
{
	return tensor->dtype->widen != NULL || refuse_type(tensor, slice_of(tensor->dtype->name), err);
}

bool
safetensors_compare(const Safetensor *a, const Safetensor *b, bool *same, InferError *err)
{
	char pieces[2][32 << 10];

	*same = a->dtype == b->dtype && a->rows == b->rows && a->columns == b->columns;
	for (uint64_t at = 0; *same && at < a->bytes; at += sizeof pieces[0])
	{
		size_t len = MIN_OF(a->bytes - at, sizeof pieces[0]);

		if (!file_read(a->file, a->offset + at, pieces[0], len, err) ||
			!file_read(b->file, b->offset + at, pieces[1], len, err))
			return false;
		*same = memcmp(pieces[0], pieces[1], len) == 0;
	}
	return true;
}

static bool
read_type(const Json *entry, Safetensor *tensor, InferError *err)
{
	const Json *dtype = json_get(entry, "dtype");

	if (!json_is(dtype, JSON_STRING))
		return folder_invalid(err, tensor->file->name, "Tensor \"%.*s\" has no type.",
							  SLICE_ARGS(tensor->name));
	tensor->dtype = dtype_named(dtype->text);
	return tensor->dtype != NULL || refuse_type(tensor, dtype->text, err);
}

static bool
read_size(const Json *number, uint64_t *out)
{
	int64_t value = -1;

	json_to_int(number, &value);
	*out = value;
	return value >= 0;
}

static bool
read_shape(const Json *shape, Safetensor *tensor)
{
	if (!json_is(shape, JSON_ARRAY))
		return false;
	tensor->ndimensions = (int) shape->count;
	tensor->rows = tensor->columns = 1;
	for (size_t i = 0; i < shape->count; i++)
		if (__builtin_mul_overflow(tensor->rows, tensor->columns, &tensor->rows) ||
			!read_size(&shape->items[i], &tensor->columns))
			return false;
	return !__builtin_mul_overflow(tensor->rows, tensor->columns, &tensor->bytes) &&
		   !__builtin_mul_overflow(tensor->bytes, tensor->dtype->bytes, &tensor->bytes);
}

static bool
read_tensor(const Json *entry, uint64_t data_start, Safetensor *tensor, InferError *err)
{
	const Json *offsets = json_get(entry, "data_offsets");
	const File *file = tensor->file;
	uint64_t begin;
	uint64_t end;

	if (!read_type(entry, tensor, err))
		return false;
	if (!read_shape(json_get(entry, "shape"), tensor) || !json_is(offsets, JSON_ARRAY) ||
		offsets->count != 2 || !read_size(&offsets->items[0], &begin) ||
		!read_size(&offsets->items[1], &end) || end < begin || end - begin != tensor->bytes)
		return folder_invalid(err, file->name,
							  "The shape and the offsets of tensor \"%.*s\" do not agree.",
							  SLICE_ARGS(tensor->name));
	tensor->offset = data_start + begin;
	if (end <= file->size - data_start)
		return true;
	infer_fail(err, INFER_ERR_CORRUPT, "file \"%s\" is truncated", file->name);
	infer_detail(err, "It has %" PRIu64 " bytes, and tensor \"%.*s\" ends past them.", file->size,
				 SLICE_ARGS(tensor->name));
	return infer_hint(err, "Download or copy the file again.");
}

static int
compare_offsets(const void *left, const void *right)
{
	const Safetensor *a = left;
	const Safetensor *b = right;

	if (a->offset != b->offset)
		return a->offset < b->offset ? -1 : 1;
	return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* The format has no checksum, but its tensors must fill the file exactly. */
static bool
check_tiling(Safetensor *tensors, size_t count, const File *file, uint64_t next, InferError *err)
{
	qsort(tensors, count, sizeof(Safetensor), compare_offsets);
	for (size_t i = 0; i < count; i++)
	{
		if (tensors[i].offset != next)
			return folder_invalid(err, file->name,
								  "Tensor \"%.*s\" does not start where the one before it ends.",
								  SLICE_ARGS(tensors[i].name));
		next += tensors[i].bytes;
	}
	return next == file->size || folder_invalid(err, file->name, "Bytes follow its last tensor.");
}

static const Json *
read_header(const File *file, Arena *arena, uint64_t *data_start, InferError *err)
{
	char what[320];
	uint64_t len;
	char *text;

	if (!file_read(file, 0, &len, sizeof len, err))
		return NULL;
	if (len > FOLDER_MAX_TEXT_BYTES || len > file->size - sizeof len)
	{
		folder_invalid(err, file->name, "It is truncated, or is not in the safetensors format.");
		return NULL;
	}
	if ((text = arena_alloc(arena, len, 1, err)) == NULL ||
		!file_read(file, sizeof len, text, len, err))
		return NULL;
	*data_start = sizeof len + len;
	infer_set_text(what, sizeof what, "the header of file \"%s\"", file->name);
	return json_parse((Slice){text, len}, what, arena, err);
}

static bool
read_tensors(Safetensors *set, const File *file, Arena *arena, InferError *err)
{
	uint64_t data_start;
	const Json *header = read_header(file, arena, &data_start, err);
	size_t first = set->count;
	Safetensor *tensors;

	if (header == NULL)
		return false;
	if (!json_is(header, JSON_OBJECT) || header->count == 0)
		return folder_invalid(err, file->name, "Its header lists no tensors.");
	tensors = infer_realloc(set->tensors, first + header->count, sizeof(Safetensor), err);
	if (tensors == NULL)
		return false;
	set->tensors = tensors;
	for (const Json *entry = header->items; entry < header->items + header->count; entry++)
	{
		if (slice_is(entry->key, "__metadata__"))
			continue;
		tensors[set->count] = (Safetensor){.name = entry->key, .file = file};
		if (!read_tensor(entry, data_start, &tensors[set->count++], err))
			return false;
	}
	return check_tiling(tensors + first, set->count - first, file, data_start, err);
}

/* Succeeds without adding it if there is no such file. */
static bool
add_file(Safetensors *set, Folder *folder, const char *name, InferError *err)
{
	File *file = &set->files[set->nfiles];

	if (!folder_open_file(folder, name, file, err))
		return false;
	if (file->fd < 0)
		return true;
	set->nfiles++;
	return read_tensors(set, file, &folder->arena, err);
}

static bool
has_file(const Safetensors *set, const char *name)
{
	for (int i = 0; i < set->nfiles; i++)
		if (strcmp(set->files[i].name, name) == 0)
			return true;
	return false;
}

static bool
add_shard(Safetensors *set, Folder *folder, const Json *name, InferError *err)
{
	if (!json_is(name, JSON_STRING) || !source_is_plain_name(name->text))
		return folder_invalid(err, INDEX_FILE,
							  "The shard of tensor \"%.*s\" is not a plain file name.",
							  SLICE_ARGS(name->key));
	if (has_file(set, name->text.data))
		return true;
	if (set->nfiles == SAFETENSORS_MAX_FILES)
		return infer_fail(err, INFER_ERR_LIMIT, "model \"%s\" has more than %d shards",
						  folder->name, SAFETENSORS_MAX_FILES);
	if (!add_file(set, folder, name->text.data, err))
		return false;
	if (has_file(set, name->text.data))
		return true;
	folder_lacks(folder, name->text.data, err);
	return infer_hint(err, "Download every shard that " INDEX_FILE " lists.");
}

static bool
add_shards(Safetensors *set, Folder *folder, InferError *err)
{
	const Json *index;
	const Json *shards;

	if (!folder_read_json(folder, INDEX_FILE, &index, err))
		return false;
	if (index == NULL)
	{
		folder_lacks(folder, SINGLE_FILE, err);
		return infer_hint(err, "Use a revision with safetensors weights, or name a GGUF file. "
							   "PyTorch's .bin files are not read.");
	}
	shards = json_get(index, "weight_map");
	if (!json_is(shards, JSON_OBJECT) || shards->count == 0)
		return folder_invalid(err, INDEX_FILE, "It has no \"weight_map\".");
	for (size_t i = 0; i < shards->count; i++)
		if (!add_shard(set, folder, &shards->items[i], err))
			return false;
	return true;
}

static int
compare_names(const void *left, const void *right)
{
	return slice_compare(((const Safetensor *) left)->name, ((const Safetensor *) right)->name);
}

bool
safetensors_open(Safetensors *set, Folder *folder, InferError *err)
{
	if (!add_file(set, folder, SINGLE_FILE, err) ||
		(set->nfiles == 0 && !add_shards(set, folder, err)))
		return false;
	qsort(set->tensors, set->count, sizeof(Safetensor), compare_names);
	for (const Safetensor *tensor = set->tensors + 1; tensor < set->tensors + set->count; tensor++)
		if (slice_equal(tensor->name, tensor[-1].name))
			return folder_invalid(err, tensor->file->name, "Tensor \"%.*s\" occurs twice.",
								  SLICE_ARGS(tensor->name));
	return true;
}

void
safetensors_close(Safetensors *set)
{
	while (set->nfiles > 0)
		file_close(&set->files[--set->nfiles]);
	infer_free(set->tensors);
	set->tensors = NULL;
	set->count = 0;
}

Safetensor *
safetensors_find(const Safetensors *set, const char *name)
{
	Safetensor wanted = {.name = slice_of(name)};

	return bsearch(&wanted, set->tensors, set->count, sizeof(Safetensor), compare_names);
}
