/*
 * request.h
 *		What a backend asks of an engine, and the form of each answer.
 *
 * All text is UTF-8.  Equal requests encode to equal bytes, so the encoding can serve as a key.
 */
#ifndef INFER_REQUEST_H
#define INFER_REQUEST_H

#include "base/error.h"
#include "base/slice.h"

#define WIRE_MAX_REQUEST_BYTES (16 << 20)
#define WIRE_MAX_SCHEMA_BYTES (4 << 20) /* or of a regex */
#define WIRE_MAX_STOP_STRINGS 64
#define WIRE_MAX_STOP_BYTES 256 /* in each of them */

/* Each comment says what the WIRE_OUTPUT frames add up to. */
typedef enum WireRequestKind
{
	WIRE_LOAD,		   /* nothing: it is done once the model is loaded */
	WIRE_GENERATE,	   /* valid UTF-8 without NULs; each frame holds whole characters */
	WIRE_TOKENIZE,	   /* an int32_t for each token of the input */
	WIRE_COUNT_TOKENS, /* nothing: see WireUsage.prompt_tokens */
	WIRE_DETOKENIZE,   /* valid UTF-8 without NULs; the input is an int32_t for each token */
	WIRE_RENDER,	   /* the prompt's text */
	WIRE_LOGPROBS,	   /* a WireLogprob and its piece for each token of the input */
	WIRE_EXTRACT,	   /* like WIRE_GENERATE: what the input states, in the form of the schema */
	WIRE_CLASSIFY,	   /* an int32_t: the place among the labels of the one that scores highest */
	WIRE_SCORES,	   /* a double for each label, in their order; they sum to 1 */
	WIRE_JUDGE,		   /* a double: the probability that the instruction holds for the input */
	WIRE_EMBED,		   /* a float for each dimension: a vector of unit length */
	WIRE_REQUEST_KINDS
} WireRequestKind;

enum
{
	WIRE_RAW = 1 << 0,		  /* no chat template, and control tokens in the input count */
	WIRE_IGNORE_EOS = 1 << 1, /* never choose a token that ends generation */
	WIRE_STREAM = 1 << 2,	  /* send output after each step, not only at the end */
	WIRE_TRUNCATE = 1 << 3,	  /* cut the input, or the last message, to fit the context */
	WIRE_NO_PREFIX_CACHE = 1 << 4,
	WIRE_CLOSE = 1 << 5, /* end a structured answer within max_tokens, rather than fail it */
	WIRE_ITEMS = 1 << 6, /* any number of answers to the schema, each followed by WIRE_ITEM_END */
	WIRE_SPECULATE = 1 << 7 /* try guesses at its next tokens, where that saves time */
};

/* The record separator, which JSON text cannot hold.  Each item is sent as soon as it is whole. */
#define WIRE_ITEM_END '\x1e'

/* The defaults that change nothing are 0, but 1 for top_p and repeat_penalty. */
typedef struct WireSampling
{
	uint64_t seed;
	float temperature; /* 0 takes the likeliest token */
	int32_t top_k;
	float top_p;
	float min_p;
	float repeat_penalty;
	float presence_penalty;
	float frequency_penalty;
	int32_t max_tokens;
} WireSampling;

/* Has no padding. */
typedef struct WireParams
{
	uint32_t kind;
	uint32_t flags;
	uint64_t scope; /* database and role: cached prefixes are shared only within one */
	WireSampling sampling;
	int32_t thought_tokens; /* the most that may come before the answer; 0 turns thinking off */
	int32_t date;			/* for the chat template, as YYYYMMDD; 0 for the fixed one */
} WireParams;

typedef enum WireField
{
	WIRE_INPUT,
	WIRE_MESSAGES,		/* a JSON array, in place of the input */
	WIRE_SYSTEM_PROMPT, /* goes before the input or the messages */
	WIRE_TEMPLATE,		/* in place of the model's own */
	WIRE_STOP,			/* strings, each followed by a NUL */
	WIRE_SCHEMA,		/* a JSON Schema that the answer must fit */
	WIRE_REGEX,			/* or a pattern that all of it must match */
	WIRE_EXAMPLES,		/* a JSON array of objects with an "input" and an "output" */
	WIRE_INSTRUCTION,	/* for WIRE_EXTRACT and the kinds that choose */
	WIRE_LABELS,		/* JSON: an array of strings, or an object of descriptions or nulls */
	WIRE_FIELDS
} WireField;

typedef struct WireRequest
{
	WireParams params;
	Slice fields[WIRE_FIELDS]; /* data is NULL in an absent field, which differs from empty */
} WireRequest;

/* Followed by the piece: valid UTF-8 without NULs, and not padded. */
typedef struct WireLogprob
{
	int32_t token;
	float logprob; /* NaN for a token with nothing before it */
	uint32_t piece_len;
} WireLogprob;

/* Is the output text that the model writes? */
static inline bool
wire_kind_generates(uint32_t kind)
{
	return kind == WIRE_GENERATE || kind == WIRE_EXTRACT;
}

/* Does the model weigh a fixed set of answers? */
static inline bool
wire_kind_chooses(uint32_t kind)
{
	return kind == WIRE_CLASSIFY || kind == WIRE_SCORES || kind == WIRE_JUDGE;
}

static inline bool
wire_kind_runs_model(uint32_t kind)
{
	return wire_kind_generates(kind) || wire_kind_chooses(kind) || kind == WIRE_LOGPROBS ||
		   kind == WIRE_EMBED;
}

extern size_t wire_request_size(const WireRequest *request);
/* "out" has room for wire_request_size(), which is at most WIRE_MAX_REQUEST_BYTES. */
extern void wire_request_encode(const WireRequest *request, char *out);
/* The fields point into "bytes". */
extern bool wire_request_decode(Slice bytes, WireRequest *request, InferError *err);
/* Are the sampling options and the stop strings in range?  Errors use their SQL names. */
extern bool wire_request_check(const WireRequest *request, InferError *err);

#endif
