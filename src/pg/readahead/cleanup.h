/*
 * cleanup.h
 *		Cancels the jobs of a query as soon as it fails.
 */
#ifndef INFER_PG_CLEANUP_H
#define INFER_PG_CLEANUP_H

extern void cleanup_install_hooks(void);

#endif
