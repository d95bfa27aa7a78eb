/*
 * document.c
 *		From the JSON text that a model wrote to a call's result.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/fmgrprotos.h"

#include "pg/call/answer.h"
#include "pg/typed/document.h"
#include "pg/typed/value.h"

#define ESCAPE_BYTES 6 /* as in \u00e9 */

/* The UTF-16 unit of the escape at "at", or 0 if there is none. */
static pg_wchar
escaped_unit(Slice json, size_t at)
{
	char digits[5] = {0};

	if (at + ESCAPE_BYTES > json.len || json.data[at] != '\\' || json.data[at + 1] != 'u')
		return 0;
	memcpy(digits, json.data + at + 2, 4);
	return (pg_wchar) strtol(digits, NULL, 16);
}

/* Appends the character or escape at "at", and returns how many bytes that took. */
static size_t
append_unescaped(StringInfo out, Slice json, size_t at)
{
	pg_wchar code = escaped_unit(json, at);
	unsigned char utf8[4];
	size_t len = ESCAPE_BYTES;

	if (code < 0x80)
	{
		len = json.data[at] == '\\' && at + 1 < json.len ? 2 : 1;
		appendBinaryStringInfo(out, json.data + at, (int) len);
		return len;
	}
	if (is_utf16_surrogate_first(code) && is_utf16_surrogate_second(escaped_unit(json, at + len)))
	{
		code = surrogate_pair_to_codepoint(code, escaped_unit(json, at + len));
		len += ESCAPE_BYTES;
	}
	unicode_to_utf8(code, utf8);
	appendBinaryStringInfo(out, (char *) utf8, pg_encoding_mblen(PG_UTF8, (char *) utf8));
	return len;
}

/* jsonb would raise an error for an escape that the database's encoding has no character for. */
static Slice
unescape_non_ascii(Slice json)
{
	StringInfoData out;

	if (memchr(json.data, '\\', json.len) == NULL)
		return json;
	initStringInfo(&out);
	for (size_t at = 0; at < json.len;)
		at += append_unescaped(&out, json, at);
	return (Slice){out.data, out.len};
}

Datum
document_result(Answer *answer, Slice utf8)
{
	const Call *call = answer->call;
	Source source = {call->input, answer->fcinfo->fncollation};
	char *text = answer_text(answer, unescape_non_ascii(utf8), NULL);
	NullableDatum value;
	Jsonb *document;

	if (text == NULL)
		return 0;
	document = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text)));
	if (call->shape == NULL)
		return JsonbPGetDatum(verbatim_is_on(&call->verbatim)
								  ? verbatim_filter(&call->verbatim, &source, document)
								  : document);
	value = value_from_document(answer, &source, document);
	answer->fcinfo->isnull = value.isnull;
	return value.value;
}

Datum
as_document(Answer *answer)
{
	return document_result(answer, answer_output(answer));
}
