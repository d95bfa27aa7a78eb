/*
 * template.h
 *		Asks "infer-engine check-template" whether a model's chat template compiles.
 */
#ifndef INFER_PG_TEMPLATE_H
#define INFER_PG_TEMPLATE_H

#include "pg/models/catalog.h"

/* Raises the error that a call would get.  The model need not have a chat_template. */
extern void template_check(const Model *model);

#endif
