/*
 * directory.h
 *		The model directory, which all databases of the cluster share.
 *
 *	FILE			a model, supplied by the user or made by us
 *	.made/FILE		an empty marker: we made FILE, so we may remove it
 *	.retired/FILE	no model names it any more, but a running transaction has pinned it
 *
 * The two subdirectories exist only while they hold something.
 */
#ifndef INFER_PG_DIRECTORY_H
#define INFER_PG_DIRECTORY_H

#include "nodes/pg_list.h"

/* A plain name that cannot lead out of the directory or into its subdirectories. */
extern bool directory_name_is_valid(const char *file);

/* Returns the absolute path, having created the directory if need be. */
extern char *directory_prepare(void);

/* Those who add or remove files take turns.  Held until the transaction ends. */
extern void directory_lock(void);
extern bool directory_try_lock(int timeout_ms);

/* The names of the files that we made. */
extern List *directory_made_files(void);

/* Keeps the file usable until the transaction ends. */
extern void directory_pin_file(const char *file);

/* The rest raise no error, so they can run at commit and abort. */

/* Like open(2) and stat(2), and they find a retired file too. */
extern int directory_open(const char *file);
struct stat;
extern bool directory_stat(const char *file, struct stat *status);

extern void directory_mark_made(const char *file);
extern bool directory_was_made(const char *file);
extern void directory_remove(const char *file);
extern void directory_retire(const char *file);

/* These two may raise an error. */
extern bool directory_is_pinned(const char *file);
/* Removes the retired files that are no longer pinned. */
extern void directory_sweep(void);

#endif
