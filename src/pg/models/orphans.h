/*
 * orphans.h
 *		Tells the worker of engines that no model names any more, which SQL could not stop.
 */
#ifndef INFER_PG_ORPHANS_H
#define INFER_PG_ORPHANS_H

#include "pg/models/catalog.h"

extern void orphans_install_hooks(void);

/* Call this under catalog_lock(), before the model is stored or deleted. */
extern void orphans_note_change(const Model *model);

/* The model has just been read for a call, so its engine is no orphan. */
extern void orphans_adopt(const Model *model);

#endif
