/*
 * convert.c
 *		A Hugging Face model to a GGUF file.
 *
 * The bytes depend on the contents of the model's files alone: no name, path, time or version
 * goes into them.  A catalog records their checksum, so a change to what is written here makes
 * infer_fetch_model() refuse the models of earlier releases.
 */
#include "import/convert.h"

#include "import/hf_tokenizer.h"
#include "import/quantize.h"
#include "import/row_reader.h"

#define WRITE_BYTES (256 << 10)
#define QUANTIZATION_VERSION 2 /* of the block layouts */

typedef struct Conversion
{
	Folder *folder;
	const Store *store;
	File *out;
	InferError *err;
	HfConfig config;
	GgufWriter writer;
	Safetensors sources;
	Plan plan;
	RowReader reader;
	ByteBuffer output;
} Conversion;

static bool
convert_row(Conversion *conversion, const PlannedTensor *tensor, uint64_t row)
{
	const Safetensor *source = tensor->source;
	size_t bytes = tensor_row_bytes(tensor->type, tensor->columns);
	ByteBuffer *output = &conversion->output;
	InferError *err = conversion->err;
	const float *floats = row_reader_get(&conversion->reader, row, err);

	if (floats == NULL || !buffer_reserve(output, bytes, err))
		return false;
	output->len += bytes;
	if (quantize_weights(tensor->type, floats, output->data + output->len - bytes, tensor->columns))
		return true;
	infer_fail(err, INFER_ERR_CORRUPT, "cannot convert tensor \"%.*s\" to %s",
			   SLICE_ARGS(source->name), tensor_type_info(tensor->type)->name);
	infer_detail(err, "One of its weights is infinite, not a number, or too large.");
	return infer_hint(err, "Check that file \"%s\" is intact.", source->file->name);
}

static bool
flush(Conversion *conversion)
{
	Slice rows = buffer_slice(&conversion->output);

	conversion->output.len = 0;
	return file_append(conversion->out, rows.data, rows.len, conversion->err) &&
		   progress_update(conversion->store->progress, conversion->out->size, conversion->err);
}

static bool
pad(Conversion *conversion)
{
	Slice zeros = gguf_padding(conversion->out->size);

	return file_append(conversion->out, zeros.data, zeros.len, conversion->err);
}

static bool
write_tensor(Conversion *conversion, const PlannedTensor *tensor)
{
	if (!row_reader_start(&conversion->reader, tensor, conversion->err))
		return false;
	for (uint64_t row = 0; row < tensor->rows; row++)
		if (!convert_row(conversion, tensor, row) ||
			(conversion->output.len >= WRITE_BYTES && !flush(conversion)))
			return false;
	return flush(conversion) && pad(conversion);
}

static bool
write_rope_table(Conversion *conversion, const RopeTable *table)
{
	return file_append(conversion->out, table->divisors,
					   conversion->config.rope_size / 2 * sizeof(float), conversion->err) &&
		   pad(conversion);
}

static bool
read_config(Conversion *conversion, const Json **json)
{
	if (!folder_read_json(conversion->folder, CONFIG_FILE, json, conversion->err))
		return false;
	if (*json != NULL)
		return hf_config_convert(&conversion->config, conversion->folder, *json,
								 &conversion->writer, conversion->err);
	folder_lacks(conversion->folder, CONFIG_FILE, conversion->err);
	return infer_hint(conversion->err,
					  "Name a .gguf file, or the folder that holds " CONFIG_FILE
					  ". In Hugging Face's cache, that is a folder under \"snapshots\".");
}

static bool
describe_model(Conversion *conversion, const Quantization *quantization)
{
	const HfConfig *config = &conversion->config;
	GgufWriter *writer = &conversion->writer;
	Folder *folder = conversion->folder;
	InferError *err = conversion->err;
	const Json *json;

	if (!read_config(conversion, &json))
		return false;
	gguf_put_uint32(writer, "general.file_type", quantization->file_type);
	gguf_put_uint32(writer, "general.quantization_version", QUANTIZATION_VERSION);
	if (!hf_tokenizer_convert(folder, json, config->vocabulary, writer, err))
		return false;
	/* The tokenizer's tree is by far the largest thing that a conversion holds. */
	arena_free(&folder->arena);
	if (!safetensors_open(&conversion->sources, folder, err) ||
		!plan_tensors(&conversion->plan, config, quantization, &conversion->sources, writer,
					  &folder->arena, err))
		return false;
	for (int i = 0; i < config->nrope_tables; i++)
		gguf_declare_tensor(writer, config->rope_tables[i].name, TENSOR_F32, config->rope_size / 2,
							0);
	return true;
}

bool
convert_folder(Folder *folder, const Quantization *quantization, const Store *store, File *out,
			   InferError *err)
{
	Conversion conversion = {folder, store, out, .err = err};
	bool ok = describe_model(&conversion, quantization) &&
			  store_write_header(store, &conversion.writer, "converting to", quantization->name,
								 out, err);

	for (size_t i = 0; ok && i < conversion.plan.count; i++)
		ok = write_tensor(&conversion, &conversion.plan.tensors[i]);
	for (int i = 0; ok && i < conversion.config.nrope_tables; i++)
		ok = write_rope_table(&conversion, &conversion.config.rope_tables[i]);
	row_reader_free(&conversion.reader);
	buffer_free(&conversion.output);
	safetensors_close(&conversion.sources);
	gguf_writer_free(&conversion.writer);
	return ok;
}
