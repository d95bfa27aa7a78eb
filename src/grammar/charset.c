/*
 * charset.c
 *		The sets of characters that a regular expression can name.
 */
#include <stdlib.h>
#include <utf8proc.h>

#include "grammar/regex.h"

static int
compare_ranges(const void *a, const void *b)
{
	return ((const CharRange *) a)->first - ((const CharRange *) b)->first;
}

CharSet
charset_tidy(CharSet set)
{
	int kept = 0;

	if (set.count > 1)
		qsort(set.items, set.count, sizeof(CharRange), compare_ranges);
	for (int i = 0; i < set.count; i++)
		if (kept > 0 && set.items[i].first <= set.items[kept - 1].last + 1)
			set.items[kept - 1].last = MAX_OF(set.items[kept - 1].last, set.items[i].last);
		else
			set.items[kept++] = set.items[i];
	set.count = kept;
	return set;
}

CharSet
charset_invert(Build *build, CharSet set)
{
	CharSet inverse = {0};
	int32_t from = 0;

	set = charset_tidy(set);
	for (int i = 0; i < set.count; i++)
	{
		if (set.items[i].first > from)
			PUSH(build, inverse, (CharRange){from, set.items[i].first - 1});
		from = set.items[i].last + 1;
	}
	if (from <= MAX_CHARACTER)
		PUSH(build, inverse, (CharRange){from, MAX_CHARACTER});
	return inverse;
}

void
charset_add_shorthand(Build *build, CharSet *set, char letter)
{
	static const CharRange digits[] = {{'0', '9'}, {0}};
	static const CharRange word[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}, {0}};
	static const CharRange spaces[] = {
		{'\t', '\r'},
		{' ', ' '},
		{0xA0, 0xA0},
		{0x1680, 0x1680},
		{0x2000, 0x200A},
		{0x2028, 0x2029},
		{0x202F, 0x202F},
		{0x205F, 0x205F},
		{0x3000, 0x3000},
		{0xFEFF, 0xFEFF},
		{0},
	};
	const CharRange *range = letter == 'd' ? digits : letter == 'w' ? word : spaces;

	for (; range->first != 0; range++)
		PUSH(build, *set, *range);
}

/* A bit for each of utf8proc's categories that the name covers. */
static uint32_t
categories_named(Slice name)
{
	/* In the order of utf8proc_category_t. */
	static const char brief[] = "CnLuLlLtLmLoMnMcMeNdNlNoPcPdPsPePiPfPoSmScSkSoZsZlZpCcCfCsCo";
	static const char *const aliases[][2] = {
		{"Letter", "L"},
		{"Uppercase_Letter", "Lu"},
		{"Lowercase_Letter", "Ll"},
		{"Mark", "M"},
		{"Number", "N"},
		{"Decimal_Number", "Nd"},
		{"digit", "Nd"},
		{"Punctuation", "P"},
		{"Symbol", "S"},
		{"Separator", "Z"},
		{"Space_Separator", "Zs"},
		{"Control", "Cc"},
	};
	uint32_t categories = 0;

	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (slice_is(name, aliases[i][0]))
			name = slice_of(aliases[i][1]);
	for (size_t i = 0; brief[2 * i] != '\0'; i++)
		if (name.len > 0 && slice_starts_with((Slice){brief + 2 * i, 2}, name))
			categories |= 1U << i;
	return categories;
}

bool
charset_add_property(Build *build, CharSet *set, Slice name)
{
	uint32_t categories = categories_named(name);
	/* Planes 4 to 13 are unassigned, and 15 and 16 are private. */
	int32_t last = categories & (1U << UTF8PROC_CATEGORY_CN | 1U << UTF8PROC_CATEGORY_CO)
					   ? MAX_CHARACTER
					   : 0xE0FFF;

	if (categories == 0)
		return false;
	for (int32_t character = 0; character <= last; character++)
	{
		if (character == 0x40000 && last < MAX_CHARACTER)
			character = 0xE0000;
		if ((categories >> utf8proc_category(character) & 1) == 0)
			continue;
		if (set->count > 0 && set->items[set->count - 1].last == character - 1)
			set->items[set->count - 1].last = character;
		else
			PUSH(build, *set, (CharRange){character, character});
	}
	build_spend(build, last / 2);
	return true;
}
