/*
 * import.h
 *		Runs "infer-engine import", which brings a model's file into the model directory.
 */
#ifndef INFER_PG_IMPORT_H
#define INFER_PG_IMPORT_H

#include "pg/models/catalog.h"

/* Checks the form of a source, and that the current role may read it. */
extern void import_check_source(const char *source);

/*
 * Imports from the model's source, quantize and, if they are set, revision and sha256.  Then fills
 * in the fields that describe the file.  The caller holds directory_lock().
 */
extern void import_model(Model *model);

#endif
