/*
 * gguf_split.c
 *		Joins the parts of a split GGUF file, which are named like NAME-00001-of-00003.gguf.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "model/gguf.h"

#define MAX_PARTS 65535
#define PART_SUFFIX "-%05d-of-%05d.gguf"

typedef struct Split
{
	int number; /* from 0 */
	int count;
	int ntensors; /* in all the parts, or -1 if it does not say */
} Split;

static bool
read_split(const Gguf *gguf, Split *split, InferError *err)
{
	*split = (Split){.count = 1, .ntensors = -1};
	if (!gguf_get_int(gguf, "split.count", 0, MAX_PARTS, &split->count, err))
		return false;
	split->count = MAX_OF(split->count, 1);
	return split->count == 1 ||
		   (gguf_get_int(gguf, "split.no", 0, split->count - 1, &split->number, err) &&
			gguf_get_int(gguf, "split.tensors.count", 0, INT32_MAX, &split->ntensors, err));
}

bool
gguf_count_parts(const Gguf *first, int *count, InferError *err)
{
	Split split;

	if (!read_split(first, &split, err))
		return false;
	*count = split.count;
	if (split.number == 0)
		return true;
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "the model file is part %d of %d", split.number + 1,
			   split.count);
	return infer_hint(err, "Name the first part, which ends in \"" PART_SUFFIX "\".", 1,
					  split.count);
}

bool
gguf_next_part(const Gguf *first, const char *first_path, char *path, size_t size, InferError *err)
{
	char suffix[32];
	int count;
	int stem;

	if (!gguf_count_parts(first, &count, err))
		return false;
	infer_set_text(suffix, sizeof suffix, PART_SUFFIX, 1, count);
	stem = (int) strlen(first_path) - (int) strlen(suffix);
	if (stem >= 0 && strcmp(first_path + stem, suffix) == 0 && strlen(first_path) < size)
	{
		infer_set_text(path, size, "%.*s" PART_SUFFIX, stem, first_path, first->nmore + 2, count);
		return true;
	}
	infer_fail(err, INFER_ERR_NOT_FOUND, "could not find the other parts of model file \"%.200s\"",
			   first_path);
	infer_detail(err, "It is part 1 of %d, but its name does not end in \"%s\".", count, suffix);
	return infer_hint(err, "Keep the names that the parts were given.");
}

bool
gguf_lacks_part(const Gguf *first, const char *path, InferError *err)
{
	infer_fail(err, INFER_ERR_NOT_FOUND, "part %d of the model, \"%.200s\", is missing",
			   first->nmore + 2, basename(path));
	return infer_hint(err, "Put every part in the folder of the first.");
}

static bool
check_follows(const Gguf *first, const Gguf *part, InferError *err)
{
	Split whole;
	Split split;

	if (!read_split(first, &whole, err) || !read_split(part, &split, err))
		return false;
	if (split.number == first->nmore + 1 && split.count == whole.count &&
		split.ntensors == whole.ntensors)
		return true;
	return gguf_corrupt(err, "The file named as part %d of %d is not that part of this model.",
						first->nmore + 2, whole.count);
}

/* Takes over the part's mapping. */
static bool
take_tensors(Gguf *first, Gguf *part, InferError *err)
{
	Slice *more = infer_realloc(first->more, first->nmore + 1, sizeof(Slice), err);
	GgufTensor *tensors;

	if (more == NULL)
		return false;
	first->more = more;
	/* One spare, since a part may have none. */
	tensors = infer_realloc(first->tensors, first->ntensors + part->ntensors + 1,
							sizeof(GgufTensor), err);
	if (tensors == NULL)
		return false;
	first->tensors = tensors;
	memcpy(tensors + first->ntensors, part->tensors, part->ntensors * sizeof(GgufTensor));
	first->ntensors += part->ntensors;
	first->more[first->nmore++] = part->file;
	part->file = (Slice){0};
	return gguf_sort_tensors(first, err);
}

bool
gguf_join(Gguf *first, int fd, InferError *err)
{
	Gguf part;
	bool ok = gguf_open_fd(&part, fd, err);

	if (!ok)
	{
		size_t len = strlen(err->message);

		infer_set_text(err->message + len, sizeof err->message - len, " (part %d)",
					   first->nmore + 2);
	}
	ok = ok && check_follows(first, &part, err) && take_tensors(first, &part, err);
	gguf_close(&part);
	return ok;
}

bool
gguf_check_whole(const Gguf *gguf, InferError *err)
{
	Split split;

	if (!read_split(gguf, &split, err))
		return false;
	if (1 + gguf->nmore < split.count)
	{
		infer_fail(err, INFER_ERR_UNSUPPORTED, "the model file is only part %d of %d",
				   split.number + 1, split.count);
		return infer_hint(err, "Import the first part, which joins them into one file.");
	}
	return split.ntensors < 0 || (size_t) split.ntensors == gguf->ntensors ||
		   gguf_corrupt(err, "Its parts should hold %d tensors, but hold %zu.", split.ntensors,
						gguf->ntensors);
}
