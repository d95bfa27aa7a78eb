/*
 * dialect.h
 *		The ways of a chat template that the rest of the engine must allow for.
 *
 * They are learned by trying the template, so no list of models is kept.
 */
#ifndef INFER_DIALECT_H
#define INFER_DIALECT_H

#include "text/chat.h"
#include "text/tokenizer.h"

/* How a model sets its thought apart from its answer.  All of it is trusted text. */
typedef struct ThoughtStyle
{
	const char *sign; /* by which a template shows that it has this style */
	const char *opener;
	const char *margin; /* after the opener, and before the closer */
	const char *closer;
	const char *bridge;		/* between the closer and the answer */
	const char *answer_end; /* what the model writes after its answer, if anything */
} ThoughtStyle;

typedef struct Dialect
{
	bool lacks_system;			 /* it refuses a system message, or leaves it out */
	Token turn_end;				 /* what follows the model's answer, or NO_TOKEN */
	const ThoughtStyle *thought; /* or NULL */
} Dialect;

/* A conversation that ends with the model's turn to speak, in the tokenizer's terms. */
extern Chat dialect_chat(const Tokenizer *tokenizer, const Json *messages);

extern bool dialect_learn(Dialect *dialect, const ChatTemplate *chat_template, Slice source,
						  Tokenizer *tokenizer, InferError *err);

/*
 * Ends a rendered prompt inside a thought if one is wanted, and otherwise outside.  If the template
 * has closed a thought already, as a message may have told it to, *thinks becomes false.
 */
extern bool dialect_settle_thought(const Dialect *dialect, Prompt *prompt, bool *thinks,
								   InferError *err);

#endif
