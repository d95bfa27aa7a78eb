/*
 * join.c
 *		The parts of a split GGUF file, made into one.
 *
 * Keys and tensors are written in the order of their names, so the bytes do not depend on where
 * the model was cut.
 */
#include "import/join.h"

#include "import/gguf_writer.h"

#define WRITE_BYTES ((size_t) 1 << 20)

static bool
fetch_next_part(Gguf *first, Hub *hub, const char *first_path, InferError *err)
{
	char path[sizeof hub->source->file];
	Draft part = {.file = NO_FILE};
	bool ok = gguf_next_part(first, first_path, path, sizeof path, err) &&
			  hub_fetch(hub, path, &part, err) &&
			  (part.file.fd >= 0 || gguf_lacks_part(first, path, err)) &&
			  file_refuse_stand_in(&part.file, err) && gguf_join(first, part.file.fd, err);

	file_close(&part.file);
	return ok;
}

bool
join_from_hub(Gguf *first, Hub *hub, const char *path, InferError *err)
{
	int count;

	if (!gguf_count_parts(first, &count, err))
		return false;
	while (1 + first->nmore < count)
		if (!fetch_next_part(first, hub, path, err))
			return false;
	return true;
}

static void
describe(const Gguf *whole, GgufWriter *writer)
{
	for (const GgufValue *value = whole->values; value < whole->values + whole->nvalues; value++)
		if (!slice_starts_with(value->key, slice_of("split.")) &&
			!slice_is(value->key, "general.alignment"))
			gguf_put_value(writer, value);
	for (size_t i = 0; i < whole->ntensors; i++)
	{
		const GgufTensor *tensor = &whole->tensors[i];
		char name[128];

		infer_set_text(name, sizeof name, "%.*s", SLICE_ARGS(tensor->name));
		gguf_declare_tensor(writer, name, tensor->type, tensor->shape[0],
							tensor->ndimensions > 1 ? tensor->shape[1] : 0);
	}
}

static bool
copy_tensor(const GgufTensor *tensor, Progress *progress, File *out, InferError *err)
{
	Slice zeros = gguf_padding(tensor->bytes);

	for (size_t at = 0; at < tensor->bytes; at += WRITE_BYTES)
		if (!file_append(out, (const char *) tensor->data + at,
						 MIN_OF(tensor->bytes - at, WRITE_BYTES), err) ||
			!progress_update(progress, out->size, err))
			return false;
	return file_append(out, zeros.data, zeros.len, err);
}

bool
join_write(const Gguf *whole, const Store *store, File *out, InferError *err)
{
	GgufWriter writer = {0};
	bool ok;

	describe(whole, &writer);
	ok = store_write_header(store, &writer, "joining", out->name, out, err);
	gguf_writer_free(&writer);
	for (size_t i = 0; ok && i < whole->ntensors; i++)
		ok = copy_tensor(&whole->tensors[i], store->progress, out, err);
	return ok;
}
