/*
 * encoding.c
 *		Text between the database's encoding and the engine's UTF-8.
 *
 * A user cannot choose which characters a model writes, so one that the database cannot store
 * does not fail the statement: it becomes its plain ASCII form or a question mark.
 * A SQL_ASCII database is taken to hold UTF-8.
 */
#include "postgres.h"

#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "pg/encoding.h"

#define CHUNK_BYTES 1024

/* Typographic punctuation, which models write often and most 8-bit encodings lack. */
static const struct
{
	pg_wchar first;
	pg_wchar last;
	const char *ascii;
} stand_ins[] = {
	{0x2000, 0x200A, " "}, {0x2010, 0x2015, "-"},	{0x2018, 0x201B, "'"}, {0x201C, 0x201F, "\""},
	{0x2022, 0x2022, "*"}, {0x2026, 0x2026, "..."}, {0x2212, 0x2212, "-"},
};

static bool
database_holds_utf8(void)
{
	return GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
}

static size_t
valid_utf8_bytes(Slice text)
{
	return pg_encoding_verifymbstr(PG_UTF8, text.data, (int) text.len);
}

/* Looks in pg_catalog alone, so that search_path has no say. */
static Oid
find_conversion(int from, int to)
{
	Oid function = FindDefaultConversion(PG_CATALOG_NAMESPACE, from, to);

	if (!OidIsValid(function))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot call a model in a database with encoding \"%s\"",
							   GetDatabaseEncodingName()),
						errdetail("That encoding has no conversion to and from UTF8.")));
	return function;
}

/* Appends as much of "text" as converts, and returns how many of its bytes that was. */
static size_t
append_converted(StringInfo out, Slice text, int from, int to)
{
	Oid function = find_conversion(from, to);
	size_t done = 0;
	int taken;

	do
	{
		unsigned char chunk[CHUNK_BYTES * MAX_CONVERSION_GROWTH + 1];

		taken = pg_do_encoding_conversion_buf(
			function, from, to, (unsigned char *) text.data + done,
			(int) Min(text.len - done, CHUNK_BYTES), chunk, sizeof chunk, true);
		appendStringInfoString(out, (char *) chunk);
		done += taken;
	} while (taken > 0 && done < text.len);
	return done;
}

bool
encoding_to_utf8(Slice text, Slice *utf8)
{
	StringInfoData out;
	size_t done;

	*utf8 = text;
	if (database_holds_utf8())
		return GetDatabaseEncoding() == PG_UTF8 || valid_utf8_bytes(text) == text.len;

	initStringInfo(&out);
	done = append_converted(&out, text, GetDatabaseEncoding(), PG_UTF8);
	*utf8 = (Slice){out.data, out.len};
	return done == text.len;
}

/* Appends what stands for the character or stray byte at the start, and returns its length. */
static size_t
append_stand_in(StringInfo out, Slice utf8)
{
	int len = pg_encoding_verifymbchar(PG_UTF8, utf8.data, (int) utf8.len);
	pg_wchar code = len > 0 ? utf8_to_unicode((const unsigned char *) utf8.data) : 0;
	const char *ascii = "?";

	for (size_t i = 0; i < lengthof(stand_ins); i++)
		if (code >= stand_ins[i].first && code <= stand_ins[i].last)
			ascii = stand_ins[i].ascii;
	appendStringInfoString(out, ascii);
	return Max(len, 1);
}

char *
encoding_from_utf8(Slice utf8, bool *replaced)
{
	StringInfoData out;

	initStringInfo(&out);
	while (utf8.len > 0)
	{
		size_t done;

		if (database_holds_utf8())
		{
			done = valid_utf8_bytes(utf8);
			appendBinaryStringInfo(&out, utf8.data, (int) done);
		}
		else
			done = append_converted(&out, utf8, PG_UTF8, GetDatabaseEncoding());
		if (done < utf8.len)
		{
			done += append_stand_in(&out, (Slice){utf8.data + done, utf8.len - done});
			if (replaced != NULL)
				*replaced = true;
		}
		utf8 = (Slice){utf8.data + done, utf8.len - done};
	}
	return out.data;
}
