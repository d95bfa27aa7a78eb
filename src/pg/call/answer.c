/*
 * answer.c
 *		What the converters of answers share.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "pg/call/answer.h"
#include "pg/encoding.h"

/* As much as converts. */
static void
copy_as_utf8(char *out, size_t size, const char *text)
{
	Slice utf8;

	encoding_to_utf8(slice_of(text), &utf8);
	infer_set_text(out, size, "%.*s", (int) utf8.len, utf8.data);
}

void
answer_fail(Answer *answer, InferErrorCode code, const char *message, const char *detail)
{
	InferError *error = palloc0(sizeof(InferError));

	error->code = code;
	copy_as_utf8(error->message, sizeof error->message, message);
	copy_as_utf8(error->detail, sizeof error->detail, detail);
	answer->error = error;
}

char *
answer_text(Answer *answer, Slice utf8, bool *replaced)
{
	bool lossy = false;
	char *text = encoding_from_utf8(utf8, answer->call->structured ? &lossy : replaced);

	if (!lossy)
		return text;
	answer_fail(
		answer, INFER_ERR_INVALID_INPUT, "could not store the answer",
		psprintf("It has a character that encoding \"%s\" lacks.", GetDatabaseEncodingName()));
	return NULL;
}
