/*
 * prompter.h
 *		Turns a request into its prompt, its tokens and its job.
 *
 * All parsing of what users send happens here, so it belongs on a thread other than the one
 * that runs steps.  It is the only user of its tokenizer's encoder: each lane has its own.
 */
#ifndef INFER_PROMPTER_H
#define INFER_PROMPTER_H

#include "engine/engine.h"
#include "engine/prompt/conversation.h"
#include "engine/prompt/label_cache.h"
#include "grammar/grammar.h"
#include "text/dialect.h"

/* The conversation of the last request that chose among labels, which only its row will change. */
typedef struct KeptChoice
{
	Arena arena;
	Slice key; /* as for the label cache; empty while there is none */
	WireRequest request;
	Conversation conversation;
} KeptChoice;

typedef struct Prompter
{
	const EngineInfo *info;
	const Gguf *gguf;
	uint64_t model_weights;
	ChatTemplate *chat_template; /* the one last used */
	ByteBuffer template_source;
	Dialect dialect; /* of that template */
	Arena arena;	 /* for one request's messages */
	Prompt prompt;
	bool in_thought;		   /* the prompt ends inside one */
	ByteBuffer tokens;		   /* of Token */
	GrammarCompiler *compiler; /* made when it is first needed */
	LabelCache label_cache;
	KeptChoice choice;
} Prompter;

extern void prompter_init(Prompter *prompter, const EngineInfo *info, const Gguf *gguf);
/* Frees what a large request has left behind. */
extern void prompter_trim(Prompter *prompter);
extern void prompter_free(Prompter *prompter);

/* Leaves the result in prompter->prompt. */
extern bool prompter_render(Prompter *prompter, const WireRequest *request, InferError *err);
/* Leaves the tokens of plain text in prompter->tokens. */
extern bool prompter_tokenize(Prompter *prompter, Slice text, InferError *err);
/* The same for text that goes on from other tokens.  "trusted" is for all of it. */
extern bool prompter_continue(Prompter *prompter, Slice text, bool trusted, InferError *err);
/* The same for a text that must fit the context, after the token that the model begins with. */
extern bool prompter_encode_plain(Prompter *prompter, Slice text, InferError *err);
/* Leaves only the token that the model begins with, if it has one. */
extern bool prompter_begin_plain(Prompter *prompter, InferError *err);
/* No longer text fits the context, unless the tokenizer drops some of it. */
extern size_t prompter_most_bytes(const Prompter *prompter);

/* Forgets the conversation before. */
extern bool prompter_start(Prompter *prompter, Conversation *conversation,
						   const WireRequest *request, InferError *err);
/* The same for a kind that chooses, with its label_cache_key().  It reads equal labels once. */
extern bool prompter_start_choice(Prompter *prompter, Conversation *conversation,
								  const WireRequest *request, Slice *key, InferError *err);
/*
 * Leaves the prompt's tokens in prompter->tokens, and room for least_room more in the context.
 * A row that leaves less, and may be cut, is cut to leave wanted_room, up to half the context.
 */
extern bool prompter_encode(Prompter *prompter, Conversation *conversation, int least_room,
							int wanted_room, InferError *err);

/* Would the tokenizer put a space before the answer to the tokens that prompter_encode() left? */
extern bool prompter_expects_space(const Prompter *prompter, const Conversation *conversation);

/* make_job.c: for a request of a kind that runs the model. */
extern Job *prompter_make_job(Prompter *prompter, const WireRequest *request, InferError *err);

/* make_embedding.c: two of its cases. */
extern Job *prompter_make_embedding_job(Prompter *prompter, const WireRequest *request,
										InferError *err);
extern Job *prompter_make_nearest_job(Prompter *prompter, const WireRequest *request,
									  InferError *err);

static inline int
prompter_count(const Prompter *prompter)
{
	return (int) (prompter->tokens.len / sizeof(Token));
}

static inline TokenRun
prompter_run(const Prompter *prompter)
{
	return (TokenRun){(const Token *) prompter->tokens.data, prompter_count(prompter)};
}

/* For a job whose prompt is in prompter->tokens. */
static inline JobSource
prompter_source(const Prompter *prompter, const WireRequest *request)
{
	TokenRun prompt = prompter_run(prompter);

	return (JobSource){request, prompter->info->tokenizer, prompt.tokens, .nprompt = prompt.count};
}

#endif
