/*
 * next_bytes.c
 *		A quick bound on the bytes that the machine takes next, which spares a walk most steps.
 */
#include "grammar/step.h"

static void
add_bytes(ByteSet *set, const char *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		set->words[(uint8_t) bytes[i] / 64] |= 1ULL << ((uint8_t) bytes[i] % 64);
}

#define ADD_BYTES(set, literal) add_bytes(set, literal, sizeof(literal) - 1)

static ByteSet
next_in_string(const State *state)
{
	size_t offset = state->len - state->start;
	ByteSet set = {0};

	for (const Thread *thread = state->threads; thread < state->threads + state->nthreads; thread++)
	{
		const Slice *words = thread->strings->words.items;

		if (thread->strings->automaton != NULL)
			return (ByteSet){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
		for (int i = thread->first; i < thread->end;)
			if (words[i].len == offset)
			{
				ADD_BYTES(&set, "\"");
				i++;
			}
			else
			{
				add_bytes(&set, words[i].data + offset, 1);
				i = first_word_from(words, i + 1, thread->end, offset,
									(uint8_t) words[i].data[offset] + 1);
			}
	}
	return set;
}

ByteSet
machine_next_bytes(const State *state)
{
	char punctuation = phase_punctuation(state->phase);
	ByteSet set = {0};

	if (state_in_string(state))
		return next_in_string(state);
	if (punctuation != '\0')
		add_bytes(&set, &punctuation, 1);
	else if (state->phase == PHASE_LITERAL)
		add_bytes(&set, kind_opening(state->kind) + (state->len - state->start) + 1, 1);
	else if (state->phase == PHASE_NUMBER)
		ADD_BYTES(&set, "0123456789.eE+-,]}");
	else if (state->phase == PHASE_AFTER_VALUE)
		ADD_BYTES(&set, ",]}");
	else if (state->phase == PHASE_OPENED && state->kind == JSON_OBJECT)
		ADD_BYTES(&set, "\"}");
	else if (state->phase != PHASE_DONE)
		ADD_BYTES(&set, "nft-0123456789\"[{]");
	return set;
}
