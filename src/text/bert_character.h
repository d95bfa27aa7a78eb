/*
 * bert_character.h
 *		What BERT's normalizer does with each character.
 *
 * The tables are made from Hugging Face's tokenizers, so that ids do not depend on the Unicode
 * version of the system's libraries.
 */
#ifndef INFER_BERT_CHARACTER_H
#define INFER_BERT_CHARACTER_H

#include "base/common.h"

enum
{
	BERT_DROPPED = 1 << 0,
	BERT_SPACE = 1 << 1,
	BERT_PUNCTUATION = 1 << 2,
	BERT_IDEOGRAPH = 1 << 3,
	BERT_ACCENT = 1 << 4,
	BERT_DECOMPOSES = 1 << 5
};

/* The most characters that one decomposes into. */
#define BERT_MAX_PARTS 4

extern uint8_t bert_flags(int32_t character);
extern int32_t bert_lowercase(int32_t character);
/* For a character that has BERT_DECOMPOSES.  Returns how many parts it has. */
extern int bert_decompose(int32_t character, int32_t parts[BERT_MAX_PARTS]);

#endif
