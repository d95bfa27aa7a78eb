/*
 * described_gguf.h
 *		A GGUF file as JSON, so that a mutation can change its meaning and leave its form sound.
 *
 *	{"keys": {"general.architecture": "llama", "block_count": 2}, "tensors": {NAME: [TYPE, COLUMNS,
 *ROWS]}}
 *
 * An architecture's own keys go without their prefix.  Every weight's bytes are alike.
 */
#ifndef INFER_DESCRIBED_GGUF_H
#define INFER_DESCRIBED_GGUF_H

#include "model/gguf.h"
#include "test/fuzz/fuzz.h"

extern void describe_gguf(const Gguf *gguf, ByteBuffer *description);
/* Appends all of the file but its weights, and returns their size. */
extern size_t append_gguf_header(ByteBuffer *header, const Json *description);
/* Returns the descriptor of a file in memory. */
extern int gguf_file_of(Slice header, size_t weight_bytes);

#endif
