/*
 * gguf.c
 *		Maps a GGUF file and checks its structure.
 *
 * The file is not trusted: each count is compared with the bytes left before it sizes anything.
 */
#include "model/gguf.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/impostor.h"

#define MAX_ENTRIES (1 << 20) /* keys, and tensors */
#define MIN_VALUE_BYTES 13	  /* an empty key, a type and one byte */
#define MIN_TENSOR_BYTES 24
#define MIN_ALIGNMENT 8

typedef struct Reader
{
	const char *next;
	const char *end;
	InferError *err;
} Reader;

void
gguf_set_corrupt(InferError *err)
{
	infer_fail(err, INFER_ERR_CORRUPT, "the model file is damaged");
	infer_hint(err, "Download or convert the model again.");
}

static bool
truncated(InferError *err)
{
	infer_fail(err, INFER_ERR_CORRUPT, "the model file is truncated");
	return infer_hint(err, "Download or copy the file again, and check for free disk space.");
}

/* Are there bytes left for count items? */
static bool
expect(const Reader *reader, uint64_t count, size_t size)
{
	return count <= (size_t) (reader->end - reader->next) / size || truncated(reader->err);
}

static bool
skip(Reader *reader, uint64_t count, size_t size)
{
	if (!expect(reader, count, size))
		return false;
	reader->next += count * size;
	return true;
}

static bool
read_bytes(Reader *reader, void *out, size_t size)
{
	if (!skip(reader, 1, size))
		return false;
	memcpy(out, reader->next - size, size);
	return true;
}

static bool
read_string(Reader *reader, Slice *out)
{
	uint64_t len;

	if (!read_bytes(reader, &len, sizeof len))
		return false;
	*out = (Slice){reader->next, len};
	return skip(reader, len, 1);
}

static bool
skip_items(Reader *reader, const GgufValue *value)
{
	Slice string;

	if (value->type != GGUF_STRING)
		return skip(reader, value->count, gguf_item_bytes(value->type));
	for (size_t i = 0; i < value->count; i++)
		if (!read_string(reader, &string))
			return false;
	return true;
}

static bool
read_value(Reader *reader, GgufValue *value)
{
	uint32_t type;
	uint64_t count = 1;

	if (!read_string(reader, &value->key) || !read_bytes(reader, &type, sizeof type))
		return false;
	value->is_array = type == GGUF_ARRAY;
	if (value->is_array &&
		!(read_bytes(reader, &type, sizeof type) && read_bytes(reader, &count, sizeof count)))
		return false;
	if (type >= GGUF_TYPES || type == GGUF_ARRAY)
		return gguf_corrupt(reader->err, "Key \"%.*s\" has the invalid type %u.",
							SLICE_ARGS(value->key), type);
	value->type = type;
	value->count = count;
	value->items = reader->next;
	return skip_items(reader, value);
}

static bool
size_tensor(GgufTensor *tensor, uint32_t type, InferError *err)
{
	const TensorTypeInfo *info = tensor_type_info(type);
	bool overflow;

	if (info == NULL)
	{
		infer_fail(err, INFER_ERR_UNSUPPORTED, "tensor type %u is not supported", type);
		infer_detail(err, "Tensor \"%.*s\" has that type.", SLICE_ARGS(tensor->name));
		return infer_hint(err, GGUF_TYPE_HINT);
	}
	tensor->type = type;
	overflow = __builtin_mul_overflow(tensor->shape[0] / info->block_weights, info->block_bytes,
									  &tensor->bytes);
	for (int i = 1; i < GGUF_MAX_DIMENSIONS; i++)
		overflow |= __builtin_mul_overflow(tensor->bytes, tensor->shape[i], &tensor->bytes);
	if (overflow || tensor->shape[0] % info->block_weights != 0)
		return gguf_corrupt(err, "Tensor \"%.*s\" has an impossible shape.",
							SLICE_ARGS(tensor->name));
	return true;
}

/* Leaves "data" pointing at the offset field, since the data's start is not yet known. */
static bool
read_tensor(Reader *reader, GgufTensor *tensor)
{
	uint32_t ndimensions;
	uint32_t type;

	if (!read_string(reader, &tensor->name) ||
		!read_bytes(reader, &ndimensions, sizeof ndimensions))
		return false;
	if (ndimensions > GGUF_MAX_DIMENSIONS)
		return gguf_corrupt(reader->err, "Tensor \"%.*s\" has %u dimensions.",
							SLICE_ARGS(tensor->name), ndimensions);
	tensor->ndimensions = (int) ndimensions;
	for (int i = 0; i < GGUF_MAX_DIMENSIONS; i++)
	{
		tensor->shape[i] = 1;
		if (i < tensor->ndimensions && !read_bytes(reader, &tensor->shape[i], sizeof(uint64_t)))
			return false;
	}
	if (!read_bytes(reader, &type, sizeof type))
		return false;
	tensor->data = reader->next;
	return skip(reader, 1, sizeof(uint64_t)) && size_tensor(tensor, type, reader->err);
}

static bool
locate_tensors(Gguf *gguf, size_t table_end, InferError *err)
{
	int alignment = GGUF_DEFAULT_ALIGNMENT;
	size_t start;
	size_t room;

	if (!gguf_get_int(gguf, "general.alignment", MIN_ALIGNMENT, 1 << 30, &alignment, err))
		return false;
	if ((alignment & (alignment - 1)) != 0)
		return gguf_corrupt(err, "Its alignment, %d, is not a power of two.", alignment);
	start = MIN_OF(ROUND_UP(table_end, alignment), gguf->file.len);
	room = gguf->file.len - start;
	for (size_t i = 0; i < gguf->ntensors; i++)
	{
		GgufTensor *tensor = &gguf->tensors[i];
		uint64_t offset;

		memcpy(&offset, tensor->data, sizeof offset);
		if (offset % alignment != 0)
			return gguf_corrupt(err, "Tensor \"%.*s\" is not aligned.", SLICE_ARGS(tensor->name));
		if (offset > room || tensor->bytes > room - offset)
		{
			truncated(err);
			return infer_detail(err, "The file has %zu bytes, and tensor \"%.*s\" ends past them.",
								gguf->file.len, SLICE_ARGS(tensor->name));
		}
		tensor->data = gguf->file.data + start + offset;
	}
	return true;
}

/* Values and tensors both begin with their name. */
static int
compare_names(const void *left, const void *right)
{
	const Slice *a = left;
	const Slice *b = right;
	int order = memcmp(a->data, b->data, MIN_OF(a->len, b->len));

	return order != 0 ? order : (a->len > b->len) - (a->len < b->len);
}

static bool
sort_by_name(void *entries, size_t count, size_t size, InferError *err)
{
	qsort(entries, count, size, compare_names);
	for (size_t i = 1; i < count; i++)
	{
		const Slice *name = (const Slice *) ((char *) entries + i * size);

		if (compare_names((const char *) name - size, name) == 0)
			return gguf_corrupt(err, "The name \"%.*s\" occurs twice.", SLICE_ARGS(*name));
	}
	return true;
}

bool
gguf_sort_tensors(Gguf *gguf, InferError *err)
{
	return sort_by_name(gguf->tensors, gguf->ntensors, sizeof(GgufTensor), err);
}

static bool
foreign(InferError *err)
{
	infer_fail(err, INFER_ERR_CORRUPT, "the model file is not a GGUF file");
	return infer_hint(err, "Use a .gguf file, or the Hugging Face folder that holds the "
						   "model's config.json and safetensors.");
}

static bool
read_header(Gguf *gguf, Reader *reader)
{
	uint64_t counts[2];

	if (!slice_starts_with(gguf->file, slice_of(GGUF_MAGIC)))
		return refuse_impostor(gguf->file, "the model file", reader->err) && foreign(reader->err);
	reader->next += strlen(GGUF_MAGIC);
	if (!read_bytes(reader, &gguf->version, sizeof gguf->version))
		return false;
	if (gguf->version != 2 && gguf->version != 3)
	{
		infer_fail(reader->err, INFER_ERR_UNSUPPORTED, "GGUF version %u is not supported",
				   gguf->version);
		return infer_hint(reader->err, "Use a little-endian file of version 2 or 3.");
	}
	if (!read_bytes(reader, counts, sizeof counts))
		return false;
	if (counts[0] > MAX_ENTRIES || counts[1] > MAX_ENTRIES)
		return gguf_corrupt(reader->err, "It claims over %d keys or tensors.", MAX_ENTRIES);
	gguf->ntensors = counts[0];
	gguf->nvalues = counts[1];
	return expect(reader, counts[0], MIN_TENSOR_BYTES) &&
		   expect(reader, counts[1], MIN_VALUE_BYTES);
}

static bool
read_tables(Gguf *gguf, InferError *err)
{
	Reader reader = {gguf->file.data, gguf->file.data + gguf->file.len, err};

	if (!read_header(gguf, &reader) ||
		(gguf->values = infer_alloc(gguf->nvalues, sizeof(GgufValue), err)) == NULL ||
		(gguf->tensors = infer_alloc(gguf->ntensors, sizeof(GgufTensor), err)) == NULL)
		return false;
	for (size_t i = 0; i < gguf->nvalues; i++)
		if (!read_value(&reader, &gguf->values[i]))
			return false;
	for (size_t i = 0; i < gguf->ntensors; i++)
		if (!read_tensor(&reader, &gguf->tensors[i]))
			return false;
	return sort_by_name(gguf->values, gguf->nvalues, sizeof(GgufValue), err) &&
		   gguf_sort_tensors(gguf, err) && locate_tensors(gguf, reader.next - gguf->file.data, err);
}

bool
gguf_open_fd(Gguf *gguf, int fd, InferError *err)
{
	struct stat status;
	void *mapping;

	*gguf = (Gguf){0};
	if (fstat(fd, &status) != 0)
		return infer_fail_errno(err, "could not read the model file");
	if (!S_ISREG(status.st_mode) || status.st_size == 0)
		return foreign(err);
	mapping = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return infer_fail_errno(err, "could not map the model file");
	gguf->file = (Slice){mapping, status.st_size};
	if (read_tables(gguf, err))
		return true;
	gguf_close(gguf);
	return false;
}

/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
static int
open_part(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool
join_next_part(Gguf *gguf, const char *first_path, InferError *err)
{
	char path[PATH_MAX];
	bool joined;
	int fd;

	if (!gguf_next_part(gguf, first_path, path, sizeof path, err))
		return false;
	if ((fd = open_part(path)) < 0)
		return errno == ENOENT ? gguf_lacks_part(gguf, path, err)
							   : infer_fail_errno(err, "could not open model file \"%s\"", path);
	joined = gguf_join(gguf, fd, err);
	close(fd);
	return joined;
}

bool
gguf_open(Gguf *gguf, const char *path, InferError *err)
{
	int fd = open_part(path);
	int count = 1;
	bool ok;

	*gguf = (Gguf){0};
	if (fd < 0)
		return infer_fail_errno(err, "could not open model file \"%s\"", path);
	ok = gguf_open_fd(gguf, fd, err) && gguf_count_parts(gguf, &count, err);
	close(fd);
	while (ok && 1 + gguf->nmore < count)
		ok = join_next_part(gguf, path, err);
	if (!ok)
		gguf_close(gguf);
	return ok;
}

void
gguf_close(Gguf *gguf)
{
	if (gguf->file.data != NULL)
		munmap((void *) gguf->file.data, gguf->file.len);
	for (int i = 0; i < gguf->nmore; i++)
		munmap((void *) gguf->more[i].data, gguf->more[i].len);
	infer_free(gguf->more);
	infer_free(gguf->values);
	infer_free(gguf->tensors);
	*gguf = (Gguf){0};
}

/* This is only advice: where a call fails, pages come in as they are touched. */
void
gguf_prefault(const Gguf *gguf, size_t offset, size_t bytes)
{
	char *start = (char *) gguf->file.data + offset;
	size_t len = MIN_OF(bytes, gguf->file.len - offset);

	madvise(start, len, MADV_HUGEPAGE);
	if (madvise(start, len, MADV_POPULATE_READ) != 0)
		madvise(start, len, MADV_WILLNEED);
}

const GgufValue *
gguf_find(const Gguf *gguf, const char *key)
{
	Slice name = slice_of(key);

	return bsearch(&name, gguf->values, gguf->nvalues, sizeof(GgufValue), compare_names);
}

const GgufTensor *
gguf_find_tensor(const Gguf *gguf, const char *name)
{
	Slice wanted = slice_of(name);

	return bsearch(&wanted, gguf->tensors, gguf->ntensors, sizeof(GgufTensor), compare_names);
}
