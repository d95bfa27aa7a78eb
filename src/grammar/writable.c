/*
 * writable.c
 *		Refuses strings that the vocabulary cannot write.
 *
 * Some vocabularies have no token for a few rare bytes.  To need one would be a dead end.
 */
#include "grammar/writable.h"

#include "grammar/lexicon.h"
#include "text/utf8.h"

static bool
can_write(const Build *build, int32_t character)
{
	char bytes[MAX_SPELLING];
	Token tokens[MAX_SPELLING];
	Slice spelling = {bytes, spell_character(character, build->root != NULL, bytes)};

	return lexicon_cut(build->lexicon, spelling, tokens, MAX_SPELLING) >= 0;
}

static _Noreturn void
refuse(Build *build, int32_t character)
{
	build_fail(build, INFER_ERR_UNSUPPORTED,
			   "cannot enforce character U+%04X, which the model's vocabulary cannot write",
			   (unsigned) character);
}

static void
check_word(Build *build, Slice word)
{
	for (size_t at = 0; at < word.len;)
	{
		int32_t character = next_spelled(word, &at);

		if ((character < ' ' || character > '~') && !can_write(build, character))
			refuse(build, character);
	}
}

/* An ending writes a class by its sample. */
static void
check_class(Build *build, const Automaton *automaton, int class)
{
	int32_t sample = automaton->alphabet.samples[class];

	if ((sample >= ' ' && sample <= '~') || can_write(build, sample))
		return;
	build_spend(build, automaton->nstates);
	for (int state = START; state < automaton->nstates; state++)
		if (automaton_row(automaton, state)[class] != DEAD)
			refuse(build, sample);
}

void
check_writable(Build *build, const Strings *strings)
{
	const Automaton *automaton = strings->automaton;

	for (int i = 0; automaton == NULL && i < strings->words.count; i++)
	{
		build_spend(build, (int64_t) strings->words.items[i].len);
		check_word(build, strings->words.items[i]);
	}
	for (int class = 1; automaton != NULL && class < automaton->alphabet.nclasses; class ++)
	{
		build_spend(build, 4);
		check_class(build, automaton, class);
	}
}
