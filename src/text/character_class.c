/*
 * character_class.c
 *		Looks a character up in the table of classes.
 */
#include "text/character_class.h"

static const uint32_t runs[] = {
#include "text/character_class.inc"
};

CharacterClass
character_class(int32_t character)
{
	return (CharacterClass) character_run_value(runs, COUNT_OF(runs), character);
}
