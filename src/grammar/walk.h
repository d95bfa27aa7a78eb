/*
 * walk.h
 *		Random answers, for checking a grammar against a validator.
 */
#ifndef INFER_GRAMMAR_WALK_H
#define INFER_GRAMMAR_WALK_H

#include "grammar/grammar.h"

/*
 * Appends an answer made as generation makes one, with a seeded choice in place of the model.
 * "mask" is room for one.  Fails with INFER_ERR_INTERNAL if the matcher breaks a promise, and
 * with INFER_ERR_TOO_COMPLEX if it offers a token whose ending is too far away to be checked.
 */
extern bool grammar_walk(Grammar *grammar, uint64_t seed, uint64_t *mask, ByteBuffer *text,
						 InferError *err);

#endif
