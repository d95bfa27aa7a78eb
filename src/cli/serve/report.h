/*
 * report.h
 *		Tells the worker what has changed in the engine.
 */
#ifndef INFER_REPORT_H
#define INFER_REPORT_H

#include "engine/engine.h"

/* Sends the status, then each job's output, and frees the jobs that have finished. */
extern void report_changes(Engine *engine);

#endif
