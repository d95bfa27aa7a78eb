/*
 * rewrite.h
 *		Adds ReadAhead nodes to each finished plan that calls a model for many rows.
 */
#ifndef INFER_PG_REWRITE_H
#define INFER_PG_REWRITE_H

extern void read_ahead_install_hooks(void);

#endif
