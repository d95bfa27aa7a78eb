/*
 * options.c
 *		A command's arguments, read by a table.
 */
#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/slice.h"

static bool
parse_count(const char *text, uint64_t max, uint64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoull(text, &end, 10);
	return isdigit((unsigned char) *text) && *end == '\0' && errno == 0 && *out <= max;
}

static bool
store(const Option *option, const char *text, InferError *err)
{
	bool valid = true;
	uint64_t count;
	char *end;

	if (option->text != NULL)
		*option->text = text;
	else if (option->large != NULL)
		valid = parse_count(text, UINT64_MAX, option->large);
	else if (option->integer != NULL)
	{
		valid = parse_count(text, INT_MAX, &count);
		*option->integer = (int) count;
	}
	else if (option->real != NULL)
	{
		*option->real = strtof(text, &end);
		valid = end != text && *end == '\0';
	}
	else
		valid = false;
	return valid || infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "invalid value \"%s\" for %s", text,
							   option->name);
}

/* Reads the option at argv[*at], and moves *at to its value if that is the next argument. */
static bool
parse_named(const Option *option, char **argv, int *at, InferError *err)
{
	Slice name = {argv[*at], strcspn(argv[*at], "=")};

	while (option->name != NULL && !slice_is(name, option->name))
		option++;
	if (option->name == NULL)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "unknown option \"%.*s\"",
						  SLICE_ARGS(name));
	if (name.data[name.len] == '=')
		return store(option, name.data + name.len + 1, err);
	if (option->flag != NULL)
		return *option->flag = true;
	if (argv[++*at] == NULL)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "%s needs a value", option->name);
	return store(option, argv[*at], err);
}

static const Option *
next_positional(const Option *option)
{
	while (option->name != NULL && option->name[0] == '-')
		option++;
	return option;
}

static bool
parse_all(const Option *options, int argc, char **argv, InferError *err)
{
	const Option *positional = next_positional(options);
	bool named = true;

	for (int at = 1; at < argc; at++)
	{
		if (named && strcmp(argv[at], "--") == 0)
			named = false;
		else if (named && strncmp(argv[at], "--", 2) == 0)
		{
			if (!parse_named(options, argv, &at, err))
				return false;
		}
		else if (positional->name == NULL)
			return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "unexpected argument \"%s\"",
							  argv[at]);
		else if (store(positional, argv[at], err))
			positional = next_positional(positional + 1);
		else
			return false;
	}
	return positional->name == NULL ||
		   infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "%s is missing", positional->name);
}

bool
options_parse(const Option *options, int argc, char **argv, InferError *err)
{
	return parse_all(options, argc, argv, err) ||
		   infer_hint(err, "Try \"infer-engine %s --help\".", argv[0]);
}
