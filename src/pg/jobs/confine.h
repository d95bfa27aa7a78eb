/*
 * confine.h
 *		Ends the settings that another role's function makes in a job, as that function returns.
 */
#ifndef INFER_PG_JOBS_CONFINE_H
#define INFER_PG_JOBS_CONFINE_H

#include "fmgr.h"

/* For fmgr_hook, with the FmgrInfo that it is given as the function starts. */
extern void confine_settings(FmgrInfo *function);

#endif
