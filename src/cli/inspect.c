/*
 * inspect.c
 *		infer-engine inspect: says what a GGUF file is, and whether we can run it.
 *
 * It describes the file from its keys alone, so that it also serves for one that we refuse.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/options.h"
#include "import/examine.h"
#include "text/chat.h"

#define LABEL "%-16s"
#define GREETING "[{\"role\": \"user\", \"content\": \"Hello\"}]"

/* A file's text must not reach the terminal as escape sequences. */
static void
print_text(Slice text)
{
	for (size_t i = 0; i < MIN_OF(text.len, 200); i++)
		putchar((unsigned char) text.data[i] < ' ' || text.data[i] == 0x7f ? '?' : text.data[i]);
}

static Slice
string_at(const Gguf *gguf, const char *key)
{
	Slice text = {"", 0};
	InferError ignored;

	gguf_get_string(gguf, key, &text, &ignored);
	return text;
}

/* Prints nothing if the key is absent, and the length of an array. */
static void
print_key(const Gguf *gguf, const char *label, const char *key)
{
	const GgufValue *value = gguf_find(gguf, key);
	double number;

	if (value == NULL)
		return;
	printf(LABEL, label);
	if (value->is_array)
		printf("%zu items", value->count);
	else if (gguf_item_float(value, 0, &number))
		printf("%.10g", number);
	else
		print_text(string_at(gguf, key));
	putchar('\n');
}

static void
print_shape(const Gguf *gguf)
{
	static const char *const rows[][2] = {
		{"layers", "block_count"},
		{"width", "embedding_length"},
		{"feed-forward", "feed_forward_length"},
		{"heads", "attention.head_count"},
		{"KV heads", "attention.head_count_kv"},
		{"head size", "attention.key_length"},
		{"context", "context_length"},
		{"RoPE base", "rope.freq_base"},
		{"RoPE scaling", "rope.scaling.type"},
		{"RoPE factor", "rope.scaling.factor"},
		{"sliding window", "attention.sliding_window"},
		{"experts", "expert_count"},
	};
	Slice architecture = string_at(gguf, "general.architecture");

	print_key(gguf, "name", "general.name");
	print_key(gguf, "architecture", "general.architecture");
	for (size_t i = 0; i < COUNT_OF(rows); i++)
	{
		char key[160];

		infer_set_text(key, sizeof key, "%.*s.%s", SLICE_ARGS(architecture), rows[i][1]);
		print_key(gguf, rows[i][0], key);
	}
}

static void
print_tensors(const Gguf *gguf)
{
	size_t counts[TENSOR_TYPE_LIMIT] = {0};
	uint64_t weights = 0;

	for (size_t i = 0; i < gguf->ntensors; i++)
	{
		counts[gguf->tensors[i].type]++;
		weights += tensor_weights(&gguf->tensors[i]);
	}
	printf(LABEL "%" PRIu64 "\n", "weights", weights);
	printf(LABEL "%s\n", "quantization", examine_quantization(gguf));
	printf(LABEL "%zu", "tensors", gguf->ntensors);
	for (int type = 0; type < TENSOR_TYPE_LIMIT; type++)
		if (counts[type] > 0)
			printf(", %zu of them %s", counts[type], tensor_type_info(type)->name);
	putchar('\n');
}

/* An unknown filter or function shows only when a rendering reaches it. */
static bool
try_template(Slice source, InferError *err)
{
	ChatTemplate *compiled = chat_template_compile(source, err);
	Chat chat = {
		.bos_token = slice_of(""), .eos_token = slice_of(""), .add_generation_prompt = true};
	Prompt prompt = {0};
	Arena arena = {0};
	bool ok = compiled != NULL &&
			  (chat.messages = json_parse(slice_of(GREETING), "a trial", &arena, err)) != NULL &&
			  chat_render(compiled, &chat, &prompt, err);

	prompt_free(&prompt);
	arena_free(&arena);
	chat_template_free(compiled);
	return ok;
}

static void
print_template(const Gguf *gguf)
{
	Slice source = string_at(gguf, "tokenizer.chat_template");
	InferError err;

	printf(LABEL, "chat template");
	if (source.len == 0)
		printf("none");
	else if (try_template(source, &err))
		printf("%zu bytes", source.len);
	else
	{
		printf("unusable: ");
		print_text(slice_of(err.message));
		printf("\n" LABEL, "");
		print_text(slice_of(err.detail));
	}
	putchar('\n');
}

static void
print_use(const ModelConfig *config)
{
	static const char *const poolings[] = {
		[POOLING_MEAN] = "the mean of the tokens' states",
		[POOLING_FIRST] = "the first token's state",
		[POOLING_LAST] = "the last token's state",
	};

	printf(LABEL "%s, with at most %d tokens\n", "use",
		   config->is_for_embedding ? "embeddings" : "generation", config->context_length);
	printf(LABEL "%s\n", "embedding", poolings[config->pooling]);
}

/* If the other parts cannot be had, the one in hand is still worth describing. */
static bool
join_other_parts(Gguf *gguf, const char *path, InferError *err)
{
	Gguf whole;

	if (gguf_find(gguf, "split.count") == NULL)
		return true;
	if (!gguf_open(&whole, path, err))
		return false;
	gguf_close(gguf);
	*gguf = whole;
	return true;
}

static bool
inspect(Gguf *gguf, const char *path, InferError *err)
{
	ModelConfig config;
	bool runs = join_other_parts(gguf, path, err) && examine_model(gguf, &config, err);
	size_t bytes = gguf->file.len;

	for (int i = 0; i < gguf->nmore; i++)
		bytes += gguf->more[i].len;
	printf(LABEL "GGUF version %u, %zu bytes\n", "format", gguf->version, bytes);
	print_key(gguf, "parts", "split.count");
	print_shape(gguf);
	print_tensors(gguf);
	print_key(gguf, "tokenizer", "tokenizer.ggml.model");
	print_key(gguf, "pre-tokenizer", "tokenizer.ggml.pre");
	print_key(gguf, "vocabulary", "tokenizer.ggml.tokens");
	print_template(gguf);
	if (runs)
		print_use(&config);
	printf(LABEL "%s\n", "can be run", runs ? "yes" : "no");
	(void) fflush(stdout);
	return runs;
}

static bool
refuse_folder(const char *path, InferError *err)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
		return true;
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"%.200s\" is a folder, not a GGUF file", path);
	return infer_hint(err, "Use \"infer-engine import\", which converts a Hugging Face folder or "
						   "says why it cannot.");
}

static bool
run_inspect(int argc, char **argv, InferError *err)
{
	const char *path;
	const Option options[] = {{"FILE", .text = &path}, {0}};
	File file = NO_FILE;
	Gguf gguf = {0};
	bool ok = options_parse(options, argc, argv, err) && refuse_folder(path, err) &&
			  file_open(&file, AT_FDCWD, path, err) && examine_open(&gguf, &file, err) &&
			  inspect(&gguf, path, err);

	gguf_close(&gguf);
	file_close(&file);
	return ok;
}

const Command inspect_command = {
	.name = "inspect",
	.summary = "describe a GGUF file, and say whether it can be run",
	.usage = "FILE\n"
			 "Fails, with the reason, if the file cannot be run.\n",
	.run = run_inspect,
};
