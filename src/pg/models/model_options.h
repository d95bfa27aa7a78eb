/*
 * model_options.h
 *		The keys of a model's "options".
 */
#ifndef INFER_PG_MODEL_OPTIONS_H
#define INFER_PG_MODEL_OPTIONS_H

#include "utils/jsonb.h"

#include "pg/models/catalog.h"

/* For "kv_type", and for infer_add_model's "quantize".  NULL ends the list. */
extern const char *const number_formats[];

extern void model_options_reset(Model *model);
/* Changes those that are given.  "options" may be NULL. */
extern void model_options_read(Jsonb *options, Model *model);

#endif
