/*
 * tokenizer_file.c
 *		Opens a model for the sake of its tokenizer alone.
 */
#include "import/tokenizer_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "import/hf_config.h"
#include "import/hf_tokenizer.h"

static bool
convert(Folder *folder, GgufWriter *writer, InferError *err)
{
	const Json *config;
	int64_t size = 0;

	if (!folder_read_json(folder, CONFIG_FILE, &config, err))
		return false;
	if (config == NULL)
		return folder_lacks(folder, CONFIG_FILE, err);
	json_to_int(json_get(json_get(config, "text_config"), "vocab_size"), &size);
	json_to_int(json_get(config, "vocab_size"), &size);
	if (size < 1 || size > MAX_VOCABULARY)
		return folder_invalid(err, CONFIG_FILE, "It has no valid \"vocab_size\".");
	return hf_tokenizer_convert(folder, config, (int) size, writer, err);
}

static bool
open_in_memory(Gguf *gguf, const ByteBuffer *bytes, InferError *err)
{
	int fd = memfd_create("tokenizer", MFD_CLOEXEC);
	bool ok = fd >= 0 && write(fd, bytes->data, bytes->len) == (ssize_t) bytes->len
				  ? gguf_open_fd(gguf, fd, err)
				  : infer_fail_errno(err, "could not hold the tokenizer in memory");

	if (fd >= 0)
		close(fd);
	return ok;
}

bool
tokenizer_file_open(Gguf *gguf, const char *path, InferError *err)
{
	Folder folder = {.name = path, .fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
	GgufWriter writer = {0};
	ByteBuffer bytes = {0};
	bool ok;

	if (folder.fd < 0)
		return gguf_open(gguf, path, err);
	ok = convert(&folder, &writer, err) && gguf_writer_finish(&writer, &bytes, err) &&
		 open_in_memory(gguf, &bytes, err);
	buffer_free(&bytes);
	gguf_writer_free(&writer);
	arena_free(&folder.arena);
	close(folder.fd);
	return ok;
}
