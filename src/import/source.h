/*
 * source.h
 *		What the text of a source names, and what to call the model that comes from it.
 */
#ifndef INFER_SOURCE_H
#define INFER_SOURCE_H

#include "base/error.h"
#include "base/slice.h"

#define HUB_SCHEME "hf://"
#define STEM_SIZE 128

/* Each part can go into a URL as it is. */
typedef struct HubSource
{
	char repository[200]; /* owner/name */
	char revision[200];	  /* a branch, tag or commit; its slashes are escaped */
	char file[400];		  /* a GGUF file in the repository, or empty */
} HubSource;

/* Reads hf://owner/repo[@revision][/file.gguf]. */
extern bool source_parse_hub(const char *text, HubSource *source, InferError *err);

/* Is this one step of a path, which means nothing special to a file system or in a URL? */
extern bool source_is_plain_name(Slice name);

/* The start of a name for the model at this path: short, portable, and never hidden. */
extern void source_stem(const char *path, char stem[STEM_SIZE]);

#endif
