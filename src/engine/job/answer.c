/*
 * answer.c
 *		Repairs UTF-8 and watches for stop strings, a piece at a time.
 */
#include "engine/job/answer.h"

#include "wire/request.h"

#define REPLACEMENT "\xEF\xBF\xBD"
#define REPLACEMENT_BYTES 3

size_t
answer_capacity(size_t batch, size_t longest_piece)
{
	return batch + WIRE_MAX_STOP_BYTES + REPLACEMENT_BYTES * (longest_piece + 1);
}

static void
put(Answer *answer, const void *bytes, size_t len)
{
	memcpy(answer->text + answer->len, bytes, len);
	answer->len += len;
	answer->npartial = 0;
}

/* The length of the character that a byte begins, or 0. */
static int
character_length(unsigned char lead)
{
	if (lead < 0x80)
		return lead != 0;
	if (lead < 0xc2 || lead > 0xf4)
		return 0;
	return lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

/* The second byte's range rules out overlong forms, surrogates and all past U+10FFFF. */
static bool
continues(const Answer *answer, unsigned char byte)
{
	unsigned char lead = answer->npartial == 1 ? answer->partial[0] : 0;
	unsigned char least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	unsigned char most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;

	return byte >= least && byte <= most;
}

static void
append_byte(Answer *answer, unsigned char byte)
{
	if (answer->npartial > 0 && !continues(answer, byte))
		put(answer, REPLACEMENT, REPLACEMENT_BYTES);
	answer->partial[answer->npartial++] = byte;
	if (character_length(answer->partial[0]) == 0)
		put(answer, REPLACEMENT, REPLACEMENT_BYTES);
	else if (character_length(answer->partial[0]) == answer->npartial)
		put(answer, answer->partial, answer->npartial);
}

/* Does a stop string start here?  With "whole" false, one that runs off the end counts too. */
static bool
stop_starts_at(const Answer *answer, size_t at, bool whole)
{
	Slice rest = {answer->text + at, answer->len - at};

	for (size_t offset = 0; offset < answer->stops.len;)
	{
		Slice stop = slice_of(answer->stops.data + offset);

		if (slice_starts_with(rest, stop) || (!whole && slice_starts_with(stop, rest)))
			return true;
		offset += stop.len + 1;
	}
	return false;
}

void
answer_append(Answer *answer, Slice piece)
{
	for (size_t i = 0; i < piece.len; i++)
	{
		if (!answer->skips_space || piece.data[i] != ' ')
			append_byte(answer, piece.data[i]);
		answer->skips_space = false;
	}
	while (answer->ready < answer->len && !stop_starts_at(answer, answer->ready, false))
		answer->ready++;
	for (size_t at = answer->ready; at < answer->len; at++)
		if (stop_starts_at(answer, at, true))
		{
			answer->len = answer->ready = at;
			answer->stopped = true;
		}
}

void
answer_finish(Answer *answer)
{
	answer->ready = answer->len;
}

void
answer_mark_unfinished(Answer *answer)
{
	if (answer->npartial > 0)
		put(answer, REPLACEMENT, REPLACEMENT_BYTES);
	answer_finish(answer);
}

void
answer_consume(Answer *answer)
{
	answer->len -= answer->ready;
	memmove(answer->text, answer->text + answer->ready, answer->len);
	answer->ready = 0;
}
