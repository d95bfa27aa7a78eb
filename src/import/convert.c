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
#include "model/model.h"

#define BATCH_WEIGHTS ((uint64_t) 128 * 1024)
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
	ByteBuffer input;
	ByteBuffer floats;
	ByteBuffer output;
} Conversion;

/* Hugging Face turns row j of a head with row j + half; GGUF's llama keeps them side by side. */
static uint64_t
source_row(const PlannedTensor *tensor, uint64_t row)
{
	uint64_t within;

	if (tensor->head_size == 0)
		return row;
	within = row % tensor->head_size;
	return row - within + within / 2 + within % 2 * (tensor->head_size / 2);
}

/* "first" and "count" cover whole heads. */
static bool
convert_rows(Conversion *conversion, const PlannedTensor *tensor, uint64_t first, uint64_t count)
{
	const Safetensor *source = tensor->source;
	size_t input_row = tensor_row_bytes(source->type, tensor->columns);
	size_t output_row = tensor_row_bytes(tensor->type, tensor->columns);
	InferError *err = conversion->err;

	if (!buffer_reserve(&conversion->input, count * input_row, err) ||
		!buffer_reserve(&conversion->floats, tensor->columns * sizeof(float), err) ||
		!buffer_reserve(&conversion->output, count * output_row, err) ||
		!file_read(source->file, source->offset + first * input_row, conversion->input.data,
				   count * input_row, err))
		return false;
	for (uint64_t row = 0; row < count; row++)
	{
		float *floats = (float *) conversion->floats.data;

		widen_weights(source->type, conversion->input.data + source_row(tensor, row) * input_row,
					  floats, tensor->columns);
		if (quantize_weights(tensor->type, floats, conversion->output.data + row * output_row,
							 tensor->columns))
			continue;
		infer_fail(err, INFER_ERR_CORRUPT, "cannot convert tensor \"%.*s\" to %s",
				   SLICE_ARGS(source->name), tensor_type_info(tensor->type)->name);
		infer_detail(err, "One of its weights is infinite, not a number, or too large.");
		return infer_hint(err, "Check that file \"%s\" is intact.", source->file->name);
	}
	return file_append(conversion->out, conversion->output.data, count * output_row, err);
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
	uint64_t head = MAX_OF(tensor->head_size, 1);
	uint64_t batch = ROUND_UP(DIVIDE_UP(BATCH_WEIGHTS, tensor->columns), head);

	for (uint64_t row = 0; row < tensor->rows; row += batch)
		if (!convert_rows(conversion, tensor, row, MIN_OF(tensor->rows - row, batch)) ||
			!progress_update(conversion->store->progress, conversion->out->size, conversion->err))
			return false;
	return pad(conversion);
}

/* The table of llama3 scaling, which is the file's last tensor if it has one. */
static int
count_rope_divisors(const HfConfig *config)
{
	return config->rope.scaling == SCALING_LLAMA3 ? config->head_size / 2 : 0;
}

static bool
write_rope_divisors(Conversion *conversion)
{
	int count = count_rope_divisors(&conversion->config);
	float divisors[MODEL_MAX_HEAD_SIZE / 2];

	for (int pair = 0; pair < count; pair++)
		divisors[pair] = hf_config_rope_divisor(&conversion->config, pair);
	return file_append(conversion->out, divisors, count * sizeof(float), conversion->err) &&
		   pad(conversion);
}

static bool
write_header(Conversion *conversion, const Quantization *quantization)
{
	ByteBuffer header = {0};
	bool ok = gguf_writer_finish(&conversion->writer, &header, conversion->err);
	uint64_t total = header.len + conversion->writer.data_bytes;

	progress_start(conversion->store->progress, "converting to", quantization->name, total);
	ok = ok && store_check_room(conversion->store, total, conversion->out->name, conversion->err) &&
		 file_append(conversion->out, header.data, header.len, conversion->err);
	buffer_free(&header);
	return ok;
}

static bool
read_config(Conversion *conversion, const Json **json)
{
	if (!folder_read_json(conversion->folder, CONFIG_FILE, json, conversion->err))
		return false;
	if (*json != NULL)
		return hf_config_read(&conversion->config, *json, conversion->err);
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
	hf_config_write(config, writer);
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
	if (count_rope_divisors(config) > 0)
		gguf_declare_tensor(writer, "rope_freqs.weight", TENSOR_F32, count_rope_divisors(config),
							0);
	return true;
}

bool
convert_folder(Folder *folder, const Quantization *quantization, const Store *store, File *out,
			   InferError *err)
{
	Conversion conversion = {folder, store, out, .err = err};
	bool ok = describe_model(&conversion, quantization) && write_header(&conversion, quantization);

	for (size_t i = 0; ok && i < conversion.plan.count; i++)
		ok = write_tensor(&conversion, &conversion.plan.tensors[i]);
	ok = ok && write_rope_divisors(&conversion);
	buffer_free(&conversion.input);
	buffer_free(&conversion.floats);
	buffer_free(&conversion.output);
	safetensors_close(&conversion.sources);
	gguf_writer_free(&conversion.writer);
	return ok;
}
