/*
 * suspects.h
 *		The requests, by fingerprint, that an isolated engine was running when it was lost.
 */
#ifndef INFER_PG_SUSPECTS_H
#define INFER_PG_SUSPECTS_H

extern void suspects_add(uint64 fingerprint);
extern void suspects_remove(uint64 fingerprint);
extern bool suspects_include(uint64 fingerprint);

#endif
