/*
 * items.h
 *		infer_extract_all: a row for each item, as soon as the model has closed it.
 */
#ifndef INFER_PG_ITEMS_H
#define INFER_PG_ITEMS_H

#include "pg/call/call.h"

extern const ModelFunction items_function;

#endif
