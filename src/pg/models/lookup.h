/*
 * lookup.h
 *		From the model that a call names to the engine that runs it.
 */
#ifndef INFER_PG_LOOKUP_H
#define INFER_PG_LOOKUP_H

#include "pg/channel.h"
#include "pg/models/catalog.h"
#include "wire/request.h"

/*
 * "name" may be NULL, for the default of that kind.  Checks that the current role may call the
 * model.  The result is valid until the next call of this function.
 */
extern const Model *model_for_call(const char *name, bool for_embedding);
/* What a call that names none would use now, or NULL.  It need not exist. */
extern char *model_default_name(bool for_embedding);

extern void model_engine_key(const Model *model, EngineKey *key);
/* Makes a JobSpec's key.  "request" may be NULL. */
extern Slice model_job_key(const Model *model, const WireRequest *request);

#endif
