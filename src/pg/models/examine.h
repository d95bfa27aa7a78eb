/*
 * examine.h
 *		Asks infer-engine about the options of a model that a backend cannot judge itself.
 */
#ifndef INFER_PG_EXAMINE_H
#define INFER_PG_EXAMINE_H

#include "pg/models/catalog.h"

/* Each raises an error if the option is unusable.  The model need not have it. */
extern void examine_template(const Model *model);
/* The model has its draft_file. */
extern void examine_draft(const Model *model);

#endif
