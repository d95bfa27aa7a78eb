/*
 * spelling.h
 *		The conventions of vocabularies, which the importer and the tokenizers must agree on.
 */
#ifndef INFER_TEXT_SPELLING_H
#define INFER_TEXT_SPELLING_H

/* U+2581: a space in SentencePiece, and the start of a word in GGUF's WordPiece. */
#define SPACE_SIGN "\xE2\x96\x81"
#define SPACE_SIGN_BYTES 3

/* Before a piece that goes on with a word, in Hugging Face's WordPiece. */
#define WORDPIECE_PREFIX "##"
/* A word of more characters is the unknown token. */
#define WORDPIECE_LONGEST_WORD 100

#endif
