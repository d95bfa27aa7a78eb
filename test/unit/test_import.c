/*
 * test_import.c
 *		A whole import, with each allocation failed and each chance to cancel taken in turn.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "import/import.h"
#include "scratch_folder.h"

#define WIDTH 32
#define VOCABULARY 256

static int countdown;
static bool keep_failing;

static Slice
tokenizer_json(void)
{
	static char text[8192];
	FILE *out = fmemopen(text, sizeof text, "w");
	int spare = 256;

	(void) fputs("{\"pre_tokenizer\":{\"type\":\"ByteLevel\"},\"model\":{\"merges\":[],\"vocab\":",
				 out);
	for (int byte = 0; byte < VOCABULARY; byte++)
	{
		bool visible = (byte > ' ' && byte < 127) || (byte > 160 && byte != 173);

		(void) fprintf(out, "%c\"\\u%04x\":%d", byte ? ',' : '{', visible ? byte : spare++, byte);
	}
	(void) fputs("}}}", out);
	(void) fclose(out);
	return slice_of(text);
}

static void
write_weights(const ScratchFolder *scratch)
{
	static const char *const names[] = {
		"embed_tokens",
		"norm",
		"layers.0.input_layernorm",
		"layers.0.post_attention_layernorm",
		"layers.0.self_attn.q_proj",
		"layers.0.self_attn.k_proj",
		"layers.0.self_attn.v_proj",
		"layers.0.self_attn.o_proj",
		"layers.0.mlp.gate_proj",
		"layers.0.mlp.up_proj",
		"layers.0.mlp.down_proj",
	};
	char header[2048];
	FILE *out = fmemopen(header, sizeof header, "w");
	size_t end = 0;

	for (size_t i = 0; i < COUNT_OF(names); i++)
	{
		size_t rows = i == 0 ? VOCABULARY : WIDTH;
		size_t begin = end;

		(void) fprintf(out, "%c\"model.%s.weight\":{\"dtype\":\"F16\",\"shape\":[%zu",
					   i ? ',' : '{', names[i], rows);
		end += rows * sizeof(uint16_t) * (strstr(names[i], "norm") ? 1 : WIDTH);
		if (!strstr(names[i], "norm"))
			(void) fprintf(out, ",%d", WIDTH);
		(void) fprintf(out, "],\"data_offsets\":[%zu,%zu]}", begin, end);
	}
	(void) fputc('}', out);
	(void) fclose(out);
	scratch_folder_write_safetensors(scratch, "model.safetensors", slice_of(header), end);
}

static void
write_model(const ScratchFolder *scratch)
{
	scratch_folder_write(scratch, "config.json",
						 slice_of("{\"model_type\":\"llama\",\"num_hidden_layers\":1,"
								  "\"hidden_size\":32,\"intermediate_size\":32,"
								  "\"num_attention_heads\":2,\"vocab_size\":256}"));
	scratch_folder_write(scratch, "tokenizer.json", tokenizer_json());
	scratch_folder_write(scratch, "chat_template.jinja", slice_of("{{ messages }}"));
	write_weights(scratch);
}

static bool
may_go_on(void)
{
	countdown--;
	return keep_failing ? countdown > 0 : countdown != 0;
}

static bool
may_allocate(size_t bytes)
{
	return may_go_on();
}

static bool
observe(const WireImportProgress *progress, void *context)
{
	return may_go_on();
}

static int
lowest_free_descriptor(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

/* Fault number 1, 2, ... until a run meets none.  A run that gets past one must be right. */
static void
sweep(const ScratchFolder *scratch, Progress progress, InferErrorCode expected)
{
	char directory[sizeof scratch->path + 8];
	const ImportRequest request = {scratch->path, directory, .name = "m", .quantization = "q4_0"};
	int descriptor = lowest_free_descriptor();
	int failures = 0;
	WireImportResult sound;
	InferError err;

	infer_set_text(directory, sizeof directory, "%s/models", scratch->path);
	countdown = INT32_MAX;
	assert_true(import_model(&request, &(Progress){0}, &sound, &err));
	assert_int_equal(unlinkat(scratch->fd, "models/m", 0), 0);
	countdown = 0;
	for (int fault = 1; countdown <= 0; fault++)
	{
		Progress fresh = progress;
		WireImportResult result;

		countdown = fault;
		if (import_model(&request, &fresh, &result, &err))
		{
			assert_string_equal(result.sha256, sound.sha256);
			assert_int_equal(unlinkat(scratch->fd, "models/m", 0), 0);
		}
		else
		{
			assert_int_equal(err.code, expected);
			failures++;
		}
		assert_int_equal(rmdir(directory), 0); /* so it was empty */
		assert_int_equal(lowest_free_descriptor(), descriptor);
	}
	assert_true(failures > 10);
}

static void
survives_failed_allocations(void **state)
{
	write_model(*state);
	infer_alloc_hook = may_allocate;
	for (int i = 0; i < 2; i++)
	{
		keep_failing = i;
		sweep(*state, (Progress){0}, INFER_ERR_OUT_OF_MEMORY);
	}
	infer_alloc_hook = NULL;
}

static void
can_be_cancelled_anywhere(void **state)
{
	write_model(*state);
	sweep(*state, (Progress){.observe = observe}, INFER_ERR_IO);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_folder_test(survives_failed_allocations),
		scratch_folder_test(can_be_cancelled_anywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
