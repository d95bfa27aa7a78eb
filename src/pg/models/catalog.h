/*
 * catalog.h
 *		The table infer_model_catalog, which names this database's models.
 */
#ifndef INFER_PG_CATALOG_H
#define INFER_PG_CATALOG_H

#include "nodes/pg_list.h"
#include "storage/itemptr.h"

/* A row.  A null is NULL or 0 here. */
typedef struct Model
{
	char *name;
	bool is_default; /* among those for generation, or among those for embedding */

	char *file;
	char *source;
	char *quantize;
	char *revision;
	char *sha256;
	char *architecture;
	char *quantization;
	int64 size;
	int32 trained_context;
	int32 dimensions;
	bool is_for_embedding;

	int32 context_length;
	char *kv_type;
	int32 kv_recent_window;
	char *chat_template;
	char *allowed_role;
	char *draft_model;
	int32 gpu_layers; /* -1: as many as fit */

	char *draft_file;		  /* that model's file: no column */
	ItemPointerData location; /* invalid until it is stored */
} Model;

/* These read the latest committed rows, as PostgreSQL reads its own catalogs. */
extern List *catalog_models(void);
extern Model *catalog_find(const char *name);
/* Raises an error if there is no such model. */
extern Model *catalog_get(const char *name);
extern Model *catalog_find_default(bool for_embedding);
/* False in a database without the extension. */
extern bool catalog_exists(void);
/* Also false if the extension is of a release with other columns. */
extern bool catalog_is_readable(void);
/* Those of a list of file names that a model has.  NIL without the extension. */
extern List *catalog_named_files(const List *files);

/* Writers take this before they read, and hold it until the transaction ends. */
extern void catalog_lock(void);
extern void catalog_store(Model *model);
extern void catalog_delete(Model *model);

/* Counts this backend's changes, and the rollbacks that may have taken one back. */
extern uint64 catalog_version(void);
extern void catalog_install_hooks(void);

#endif
