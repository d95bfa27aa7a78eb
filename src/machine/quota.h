/*
 * quota.h
 *		The processor time that this process's control groups allow it.
 */
#ifndef INFER_QUOTA_H
#define INFER_QUOTA_H

/*
 * In CPUs: the lowest limit of its group and those above it, in version 1 or 2, or infinity.
 * "root" goes before every path, and is empty except in tests.
 */
extern double quota_cpus(const char *root);

#endif
