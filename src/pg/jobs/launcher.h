/*
 * launcher.h
 *		The background worker that starts job runners.
 */
#ifndef INFER_PG_JOBS_LAUNCHER_H
#define INFER_PG_JOBS_LAUNCHER_H

extern void launcher_register(void);

#endif
