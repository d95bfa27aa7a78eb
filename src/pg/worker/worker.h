/*
 * worker.h
 *		The background worker, which relays between backends and engines and supervises the latter.
 */
#ifndef INFER_PG_WORKER_H
#define INFER_PG_WORKER_H

extern void worker_register(void);

#endif
