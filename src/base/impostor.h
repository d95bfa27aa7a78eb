/*
 * impostor.h
 *		Recognizes what a careless download leaves in place of a model's file.
 */
#ifndef INFER_IMPOSTOR_H
#define INFER_IMPOSTOR_H

#include "base/error.h"
#include "base/slice.h"

/* So many of a file's first bytes are enough to tell. */
#define IMPOSTOR_BYTES 512

/* Fails for a Git LFS pointer, a web page or a server's refusal.  "what" names the file. */
extern bool refuse_impostor(Slice start, const char *what, InferError *err);

#endif
