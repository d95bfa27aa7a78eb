/*
 * charset.c
 *		The sets of characters that a regular expression can name.
 */
#include <pthread.h>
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

/* Unicode has a few thousand runs of characters of one category. */
#define MAX_RUNS 8192

static struct
{
	CharRange range;
	int category;
} runs[MAX_RUNS];
static int nruns;

static void
find_runs(void)
{
	/* Planes 4 to 13 are unassigned, like the characters on either side of them. */
	for (int32_t character = 0; character <= MAX_CHARACTER && nruns < MAX_RUNS;
		 character = character == 0x3FFFF ? 0xE0000 : character + 1)
	{
		int category = (int) utf8proc_category(character);

		if (nruns == 0 || runs[nruns - 1].category != category)
		{
			runs[nruns].range.first = character;
			runs[nruns++].category = category;
		}
		runs[nruns - 1].range.last = character;
	}
}

bool
charset_add_property(Build *build, CharSet *set, Slice name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	uint32_t categories = categories_named(name);

	pthread_once(&once, find_runs);
	if (categories == 0 || nruns == MAX_RUNS)
		return false;
	build_spend(build, 20 * (int64_t) nruns);
	for (int i = 0; i < nruns; i++)
		if (categories >> runs[i].category & 1)
			PUSH(build, *set, runs[i].range);
	return true;
}
