/*
 * draft_file.h
 *		The draft model of a served engine, which no call may fail for.
 */
#ifndef INFER_DRAFT_FILE_H
#define INFER_DRAFT_FILE_H

#include "engine/engine.h"

/* If either finds the draft model unusable, it tells the worker why, and the engine goes on. */

/* Returns its file, or NULL. */
extern const Gguf *draft_file_load(Engine *engine);
/* After each step. */
extern void draft_file_check(Engine *engine);

#endif
