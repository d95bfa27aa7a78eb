/*
 * context.c
 *		Words a template's errors, and keeps it within its memory.
 */
#include "text/jinja/context.h"

#include <stdarg.h>
#include <stdio.h>

void
jinja_set_error(Context *cx, InferErrorCode code, const char *format, ...)
{
	InferError *err = cx->err;
	char phrase[256];
	va_list args;

	if (cx->failed)
		return;
	cx->failed = true;
	va_start(args, format);
	(void) vsnprintf(phrase, sizeof phrase, format, args);
	va_end(args);
	if (code == INFER_ERR_UNSUPPORTED)
		infer_fail(err, code, "chat template uses %s, which is not supported", phrase);
	else if (code == INFER_ERR_LIMIT)
		infer_fail(err, code, "chat template %s", phrase);
	else if (code == INFER_ERR_INVALID_ARGUMENT)
		infer_fail(err, code, "syntax error in chat template: %s", phrase);
	else
		infer_fail(err, code, "chat template cannot render this conversation: %s", phrase);
	if (cx->line > 0)
		infer_detail(err, "This is at line %d of the template.", cx->line);
	if (code == INFER_ERR_INVALID_INPUT)
		infer_hint(err, "Check that the messages have the roles and keys that the model expects.");
	else
		infer_hint(err, "A model's option \"chat_template\" replaces the template in its file.");
}

void *
jinja_alloc(Context *cx, size_t count, size_t size)
{
	void *block;

	if (count > cx->memory_left / size)
		jinja_set_error(cx, INFER_ERR_LIMIT, "needs too much memory");
	if (cx->failed)
		return NULL;
	cx->memory_left -= count * size;
	block = arena_alloc(&cx->arena, count, size, cx->err);
	cx->failed = block == NULL;
	return block;
}
