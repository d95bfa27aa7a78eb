/*
 * sandbox.h
 *		Gives up the network, the file system and other processes, for good.
 */
#ifndef INFER_SANDBOX_H
#define INFER_SANDBOX_H

#include "base/error.h"

/*
 * From then on every thread, running or future, can only compute, map memory and use the
 * descriptors that are open.  Any other system call fails with ENOSYS.  The environment is wiped,
 * so no other thread may be reading it.  False if the kernel refuses.
 */
extern bool sandbox_enter(InferError *err);

#endif
