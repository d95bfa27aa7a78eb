/*
 * options.h
 *		A command's arguments, read by a table.
 */
#ifndef INFER_OPTIONS_H
#define INFER_OPTIONS_H

#include "base/error.h"

/* One of the pointers is set, and it says how the value is read.  A NULL name ends a table. */
typedef struct Option
{
	const char *name; /* "--threads", or "MODEL" for a required argument given by position */
	bool *flag;
	const char **text;
	int *integer;	 /* not negative */
	uint64_t *large; /* likewise */
	float *real;
} Option;

/* Takes "--name value" and "--name=value" in any place; "--" ends the options. */
extern bool options_parse(const Option *options, int argc, char **argv, InferError *err);

#endif
