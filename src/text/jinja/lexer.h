/*
 * lexer.h
 *		A template's source as a stream of lexemes, with whitespace control already applied.
 */
#ifndef INFER_JINJA_LEXER_H
#define INFER_JINJA_LEXER_H

#include "text/jinja/value.h"

typedef enum LexemeKind
{
	LEX_END,		/* of the source; also all that comes after a failure */
	LEX_TEXT,		/* outside of tags */
	LEX_OPEN_PRINT, /* {{ */
	LEX_OPEN_TAG,	/* {% */
	LEX_CLOSE,		/* whichever matches */
	LEX_NAME,
	LEX_SYMBOL,
	LEX_CONSTANT /* a string or a number */
} LexemeKind;

typedef struct Lexeme
{
	LexemeKind kind;
	int line;
	Slice spelling;
	Value value; /* of text or a constant */
} Lexeme;

typedef struct Lexer
{
	Context *cx;
	const char *start;
	const char *at;
	const char *end; /* a NUL is there */
	int line;
	const char *closer; /* of the tag that we are in, or NULL */
	int open_brackets;
} Lexer;

/* Lexemes point into a copy of the source in the context's arena. */
extern void lexer_start(Lexer *lexer, Context *cx, Slice source);
extern Lexeme lexer_next(Lexer *lexer);

#define jinja_syntax_error(cx, ...) jinja_set_error(cx, INFER_ERR_INVALID_ARGUMENT, __VA_ARGS__)

#endif
