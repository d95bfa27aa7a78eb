/*
 * character_class.c
 *		Looks a character up in the table of classes.
 */
#include "text/character_class.h"

/* Each entry is the first code point of a run, followed by a byte that is the run's class. */
static const uint32_t runs[] = {
#include "text/character_class.inc"
};

CharacterClass
character_class(int32_t character)
{
	const uint32_t *run = runs;

	for (size_t count = COUNT_OF(runs); count > 1; count -= count / 2)
		run += run[count / 2] >> 8 <= (uint32_t) character ? count / 2 : 0;
	return (CharacterClass) (*run & 0xFF);
}
