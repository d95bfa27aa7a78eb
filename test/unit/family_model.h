/*
 * family_model.h
 *		The small models of test/fixtures/families.json, one or more for each family.
 *
 * They have the tokens and the chat template of random_model.h.
 */
#ifndef INFER_FAMILY_MODEL_H
#define INFER_FAMILY_MODEL_H

#include "test/unit/random_model.h"
#include "test/unit/scratch_folder.h"

/* An object with a member for each model.  It is read once, and lasts. */
extern const Json *family_fixtures(void);
extern int fixture_int(const Json *fixture, const char *key);

/* Writes a model's Hugging Face files, with the weights that test/oracle/families.py gave it. */
extern void write_family_folder(const Json *fixture, const ScratchFolder *folder);
/* Converts the folder in memory, and opens the result. */
extern bool import_folder(const ScratchFolder *scratch, const char *quantization, Gguf *gguf,
						  InferError *err);
/* Both of those, in a folder of its own. */
extern void open_family_model(const Json *fixture, const char *quantization, Gguf *gguf);

#endif
