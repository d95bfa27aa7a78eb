/*
 * source.c
 *		What the text of a source names, and what to call the model that comes from it.
 */
#include "import/source.h"

#include <strings.h>

#define GGUF_SUFFIX ".gguf"
#define MAX_NAME_BYTES 200

static bool
is_alphanumeric(char c)
{
	return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool
is_plain(char c)
{
	return is_alphanumeric(c) || c == '-' || c == '_' || c == '.' || c == '+';
}

bool
source_is_plain_name(Slice name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!is_plain(name.data[i]))
			return false;
	return name.len > 0 && name.len <= MAX_NAME_BYTES && name.data[0] != '.';
}

static bool
has_gguf_suffix(Slice name)
{
	size_t len = strlen(GGUF_SUFFIX);

	return name.len > len && strncasecmp(name.data + name.len - len, GGUF_SUFFIX, len) == 0;
}

/* Moves up to "count" plain names from *text to "out", joined by "slash". */
static int
take_names(const char **text, int count, const char *slash, char *out, size_t size)
{
	size_t len = 0;

	for (int taken = 0; taken < count; taken++)
	{
		const char *start = *text + (taken > 0);
		Slice name;

		if (taken > 0 && **text != '/')
			return taken;
		name = (Slice){start, strcspn(start, "/@")};
		if (!source_is_plain_name(name) || len + strlen(slash) + name.len >= size)
			return taken;
		infer_set_text(out + len, size - len, "%s%.*s", taken > 0 ? slash : "", (int) name.len,
					   name.data);
		len = strlen(out);
		*text = start + name.len;
	}
	return count;
}

/* What is wrong with the text after the scheme, or NULL. */
static const char *
split_hub_source(const char *text, HubSource *source)
{
	if (take_names(&text, 2, "/", source->repository, sizeof source->repository) != 2)
		return "It must start with an owner and a repository.";
	if (*text == '@')
	{
		/* A revision has no slash, unless it is like refs/pr/7. */
		int steps = slice_starts_with(slice_of(++text), slice_of("refs/")) ? 3 : 1;

		if (take_names(&text, steps, "%2F", source->revision, sizeof source->revision) != steps)
			return "Its revision is not a branch, tag or commit.";
	}
	if (*text == '\0' || strcmp(text, "/") == 0)
		return NULL;
	if (*text++ != '/')
		return "It has more than one revision.";
	take_names(&text, INT32_MAX, "/", source->file, sizeof source->file);
	if (*text != '\0' || !has_gguf_suffix(slice_of(source->file)))
		return "What follows the repository is not the path of a .gguf file.";
	return NULL;
}

bool
source_parse_hub(const char *text, HubSource *source, InferError *err)
{
	const char *fault = "It does not start with " HUB_SCHEME ".";

	*source = (HubSource){.revision = "main"};
	if (slice_starts_with(slice_of(text), slice_of(HUB_SCHEME)))
		fault = split_hub_source(text + strlen(HUB_SCHEME), source);
	if (fault == NULL)
		return true;
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "invalid model source \"%.200s\"", text);
	infer_detail(err, "%s", fault);
	return infer_hint(err, "Write hf://owner/repo[@revision][/file.gguf], with names made of "
						   "letters, digits and \"-_.+\".");
}

/* Removes the last step from the path, and returns it. */
static Slice
pop_step(Slice *path)
{
	Slice step;

	do
	{
		size_t end;

		while (path->len > 0 && path->data[path->len - 1] == '/')
			path->len--;
		end = path->len;
		while (path->len > 0 && path->data[path->len - 1] != '/')
			path->len--;
		step = (Slice){path->data + path->len, end - path->len};
	} while (slice_is(step, "."));
	return step;
}

/* In Hugging Face's cache, a model's folder is models--OWNER--NAME/snapshots/COMMIT. */
static Slice
model_name(Slice path)
{
	Slice name = pop_step(&path);
	Slice parent = pop_step(&path);
	Slice repository = pop_step(&path);
	const char *dashes;

	if (has_gguf_suffix(name))
		return (Slice){name.data, name.len - strlen(GGUF_SUFFIX)};
	if (!slice_is(parent, "snapshots") || !slice_starts_with(repository, slice_of("models--")))
		return name;
	name = repository;
	while ((dashes = memmem(name.data, name.len, "--", 2)) != NULL)
		name = (Slice){dashes + 2, name.len - (dashes + 2 - name.data)};
	return name;
}

void
source_stem(const char *path, char stem[STEM_SIZE])
{
	Slice name = model_name(slice_of(path));
	size_t len = 0;

	for (size_t i = 0; i < name.len && len < STEM_SIZE - 1; i++)
	{
		if (len == 0 && !is_alphanumeric(name.data[i]))
			continue;
		if (is_plain(name.data[i]))
			stem[len++] = name.data[i];
		else if (stem[len - 1] != '_')
			stem[len++] = '_';
	}
	stem[len] = '\0';
	if (len == 0)
		infer_set_text(stem, STEM_SIZE, "model");
}
