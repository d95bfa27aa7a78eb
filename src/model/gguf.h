/*
 * gguf.h
 *		A GGUF file, version 2 or 3, mapped into memory.
 *
 * Opening checks the structure: every string, array and tensor lies inside the file.  What the
 * keys mean is for their readers to check.  Everything here points into the mapping.
 */
#ifndef INFER_GGUF_H
#define INFER_GGUF_H

#include "base/error.h"
#include "base/slice.h"
#include "kernels/tensor_type.h"

#define GGUF_MAGIC "GGUF"
#define GGUF_DEFAULT_ALIGNMENT 32
#define GGUF_MAX_DIMENSIONS 4
#define GGUF_TYPE_HINT "Use another file of the model, such as its Q4_K_M, Q8_0 or F16."

typedef enum GgufType
{
	GGUF_UINT8,
	GGUF_INT8,
	GGUF_UINT16,
	GGUF_INT16,
	GGUF_UINT32,
	GGUF_INT32,
	GGUF_FLOAT32,
	GGUF_BOOL,
	GGUF_STRING,
	GGUF_ARRAY,
	GGUF_UINT64,
	GGUF_INT64,
	GGUF_FLOAT64,
	GGUF_TYPES
} GgufType;

/* A value that is no array is held as one item. */
typedef struct GgufValue
{
	Slice key;
	GgufType type; /* of the items */
	bool is_array;
	size_t count;
	const char *items; /* packed, and not aligned */
} GgufValue;

typedef struct GgufTensor
{
	Slice name;
	TensorType type; /* one that tensor_type_info() knows */
	int ndimensions;
	uint64_t shape[GGUF_MAX_DIMENSIONS]; /* the row length first; unused ones are 1 */
	const void *data;
	size_t bytes;
} GgufTensor;

typedef struct Gguf
{
	Slice file;
	uint32_t version;
	size_t nvalues;
	GgufValue *values; /* sorted by key */
	size_t ntensors;
	GgufTensor *tensors; /* sorted by name */
	int nmore;			 /* further parts of a split file that have been joined to it */
	Slice *more;		 /* their mappings */
} Gguf;

/* Errors speak of "the model file": the caller knows its name.  The descriptor stays open. */
extern bool gguf_open_fd(Gguf *gguf, int fd, InferError *err);
/* Given the first part of a split file, this joins the others, which lie beside it. */
extern bool gguf_open(Gguf *gguf, const char *path, InferError *err);
/* Safe on a zeroed Gguf, which is what a failed open leaves. */
extern void gguf_close(Gguf *gguf);

/* A split file's parts are whole GGUF files, of which the first has the model's keys. */

/* 1 unless the file is split.  Fails for any part but the first. */
extern bool gguf_count_parts(const Gguf *first, int *count, InferError *err);
/* The path of the next part to be joined, given the first's. */
extern bool gguf_next_part(const Gguf *first, const char *first_path, char *path, size_t size,
						   InferError *err);
/* Fails with the error for a next part that does not exist. */
extern bool gguf_lacks_part(const Gguf *first, const char *path, InferError *err);
/* Adds the next part's tensors to the first.  After a failure it can only be closed. */
extern bool gguf_join(Gguf *first, int fd, InferError *err);
/* Fails if it has a part that has not been joined. */
extern bool gguf_check_whole(const Gguf *gguf, InferError *err);
/* For gguf_join(): fails if a name occurs twice. */
extern bool gguf_sort_tensors(Gguf *gguf, InferError *err);

/* Reads part of the file in now, so that no step waits for the disk.  The offset is of a page. */
extern void gguf_prefault(const Gguf *gguf, size_t offset, size_t bytes);

/* NULL if there is none. */
extern const GgufValue *gguf_find(const Gguf *gguf, const char *key);
extern const GgufTensor *gguf_find_tensor(const Gguf *gguf, const char *name);

/*
 * These leave *out alone if the key is absent, so it can hold the default.  They fail if the
 * value has another type or is out of range.
 */
extern bool gguf_get_int(const Gguf *gguf, const char *key, int min, int max, int *out,
						 InferError *err);
extern bool gguf_get_float(const Gguf *gguf, const char *key, float *out, InferError *err);
extern bool gguf_get_bool(const Gguf *gguf, const char *key, bool *out, InferError *err);
extern bool gguf_get_string(const Gguf *gguf, const char *key, Slice *out, InferError *err);

/* Fails unless the key is present. */
extern bool gguf_require(const Gguf *gguf, const char *key, InferError *err);

/* The size of an item of any type but a string or an array. */
extern size_t gguf_item_bytes(GgufType type);
/* Item i as a number.  False if the items are not integers, or not numbers, in that order. */
extern bool gguf_item_int(const GgufValue *value, size_t i, int64_t *out);
extern bool gguf_item_float(const GgufValue *value, size_t i, double *out);
/* Walks items that are strings: start with *cursor = value->items, and call it count times. */
extern Slice gguf_next_string(const char **cursor);

/* Start an INFER_ERR_CORRUPT error about a model file; the arguments make its detail. */
#define gguf_corrupt(err, ...) (gguf_set_corrupt(err), infer_detail(err, __VA_ARGS__))
extern void gguf_set_corrupt(InferError *err);

#endif
