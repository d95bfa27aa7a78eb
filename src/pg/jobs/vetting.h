/*
 * vetting.h
 *		Finds other roles' code in what a job is about to run.
 */
#ifndef INFER_PG_JOBS_VETTING_H
#define INFER_PG_JOBS_VETTING_H

extern void vetting_install_hooks(void);

#endif
