/*
 * spelling.c
 *		How characters are written in an answer.
 */
#include "grammar/spelling.h"

#include "text/utf8.h"

static const char escaped[] = "\"\\\b\f\n\r\t";
static const char escapes[] = "\"\\bfnrt";
static const char hex_digits[] = "0123456789abcdef";

int
spell_character(int32_t character, bool quoted, char *out)
{
	const char *brief;

	if (!quoted || (character >= ' ' && character != '"' && character != '\\'))
		return (int) utf8proc_encode_char(character, (uint8_t *) out);
	brief = memchr(escaped, character, sizeof escaped - 1);
	out[0] = '\\';
	if (brief != NULL)
	{
		out[1] = escapes[brief - escaped];
		return 2;
	}
	out[1] = 'u';
	out[2] = out[3] = '0';
	out[4] = hex_digits[character / 16];
	out[5] = hex_digits[character % 16];
	return 6;
}

static Reading
read_escape(Slice bytes, CharRange *range)
{
	const char *found;
	int32_t character;

	*range = (CharRange){1, bytes.len == 1 ? '\\' : 0x1F};
	if (bytes.len == 2 && (found = memchr(escapes, bytes.data[1], sizeof escapes - 1)) != NULL)
	{
		range->first = range->last = (uint8_t) escaped[found - escapes];
		return READ_WHOLE;
	}
	if (memcmp(bytes.data, "\\u00", MIN_OF(bytes.len, 4)) != 0 ||
		(bytes.len > 4 && bytes.data[4] != '0' && bytes.data[4] != '1'))
		return READ_INVALID;
	if (bytes.len < 6)
		return READ_PARTIAL;
	found = memchr(hex_digits, bytes.data[5], sizeof hex_digits - 1);
	character = found != NULL ? (bytes.data[4] - '0') * 16 + (int32_t) (found - hex_digits) : 0;
	*range = (CharRange){character, character};
	/* strchr finds NUL too. */
	return strchr(escaped, character) == NULL ? READ_WHOLE : READ_INVALID;
}

static Reading
read_multibyte(Slice bytes, CharRange *range)
{
	static const int32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
	uint8_t lead = bytes.data[0];
	size_t len = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
	int32_t value = lead & (0x7F >> len);
	size_t missing_bits = 6 * (len - bytes.len);

	if (lead < 0xC2 || lead > 0xF4)
		return READ_INVALID;
	for (size_t i = 1; i < bytes.len; i++)
	{
		if (!utf8_is_continuation(bytes.data[i]))
			return READ_INVALID;
		value = value << 6 | (bytes.data[i] & 0x3F);
	}
	range->first = MAX_OF(value << missing_bits, least[len]);
	range->last = MIN_OF(((value + 1) << missing_bits) - 1, MAX_CHARACTER);
	if (range->first > range->last || (range->first >= 0xD800 && range->last <= 0xDFFF))
		return READ_INVALID;
	return missing_bits == 0 ? READ_WHOLE : READ_PARTIAL;
}

Reading
read_character(Slice bytes, bool quoted, CharRange *range)
{
	uint8_t lead = bytes.data[0];

	if (lead >= 0x80)
		return read_multibyte(bytes, range);
	if (quoted && lead == '\\')
		return read_escape(bytes, range);
	*range = (CharRange){lead, lead};
	return lead == 0 || (quoted && !is_plain(lead)) ? READ_INVALID : READ_WHOLE;
}

int32_t
next_spelled(Slice text, size_t *at)
{
	Slice escape = {text.data + *at, 2};
	CharRange range;

	if (escape.data[0] != '\\')
		return utf8_next(text, at);
	if (escape.data[1] == 'u')
		escape.len = 6;
	*at += escape.len;
	read_escape(escape, &range);
	return range.first;
}
