/*
 * bert_character.c
 *		Looks a character up in the tables of BERT's normalizer.
 */
#include "text/bert_character.h"

#include <utf8proc.h>

#include "text/character_class.h"

/* Every stride-th character from first to last has its lower case this far on. */
typedef struct Capitals
{
	int32_t first;
	int32_t last;
	int32_t stride;
	int32_t shift;
} Capitals;

static const uint32_t flag_runs[] = {
#include "text/bert_flags.inc"
};

static const Capitals capitals[] = {
#include "text/bert_capitals.inc"
};

uint8_t
bert_flags(int32_t character)
{
	return character_run_value(flag_runs, COUNT_OF(flag_runs), character);
}

int32_t
bert_lowercase(int32_t character)
{
	const Capitals *run = capitals;

	for (size_t count = COUNT_OF(capitals); count > 1; count -= count / 2)
		run += run[count / 2].first <= character ? count / 2 : 0;
	if (character < run->first || character > run->last ||
		(character - run->first) % run->stride != 0)
		return character;
	return character + run->shift;
}

/* Unicode never changes a decomposition, so any version of utf8proc gives the same. */
int
bert_decompose(int32_t character, int32_t parts[BERT_MAX_PARTS])
{
	utf8proc_ssize_t count =
		utf8proc_decompose_char(character, parts, BERT_MAX_PARTS, UTF8PROC_DECOMPOSE, NULL);

	return count >= 0 && count <= BERT_MAX_PARTS ? (int) count : 0;
}
