/*
 * join.h
 *		The parts of a split GGUF file, made into one.
 */
#ifndef INFER_JOIN_H
#define INFER_JOIN_H

#include "import/hub.h"
#include "model/gguf.h"

/* Downloads and joins the parts that follow the first, whose path in the repository is given. */
extern bool join_from_hub(Gguf *first, Hub *hub, const char *path, InferError *err);

/* Appends to "out", an empty file in the store.  Its tensors must have at most two dimensions. */
extern bool join_write(const Gguf *whole, const Store *store, File *out, InferError *err);

#endif
