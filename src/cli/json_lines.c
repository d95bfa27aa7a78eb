/*
 * json_lines.c
 *		Reads a stream that has a JSON value on each line that is not blank.
 */
#include "cli/json_lines.h"

#include <stdlib.h>

bool
json_lines_read(FILE *in, JsonLineHandler handle, void *state, InferError *err)
{
	char *line = NULL;
	size_t capacity = 0;
	ssize_t len;
	bool ok = true;

	while (ok && (len = getline(&line, &capacity, in)) >= 0)
	{
		Arena arena = {0};
		const Json *value;

		if (strspn(line, " \t\r\n") == (size_t) len)
			continue;
		value = json_parse((Slice){line, (size_t) len}, "input line", &arena, err);
		ok = value != NULL && handle(state, value, err);
		arena_free(&arena);
	}
	if (ok && !feof(in))
		ok = infer_fail_errno(err, "could not read the input");
	free(line);
	return ok;
}
