/*
 * impostor.c
 *		Recognizes what a careless download leaves in place of a model's file.
 */
#include "base/impostor.h"

#include <strings.h>

typedef struct Impostor
{
	const char *name;
	const char *hint;
	const char *openings[8];
} Impostor;

static const Impostor impostors[] = {
	{"only a Git LFS pointer",
	 "Run \"git lfs pull\" in its repository, or use an hf:// source.",
	 {"version https://git-lfs."}},
	{"an HTML page",
	 "A login page, a proxy's notice or a page about the file came in its place. Download the file "
	 "itself.",
	 {"<!doctype html", "<html", "<head>", "<!--"}},
	/* From Hugging Face, and from the object stores to which it redirects. */
	{"a server's error message",
	 "Download the file again, with the right address and any access token that it needs.",
	 {"<?xml ", "<Error>", "Entry not found", "Repository not found",
	  "Invalid username or password", "Access to model ", "Found. Redirecting to "}},
};

bool
refuse_impostor(Slice start, const char *what, InferError *err)
{
	char copy[IMPOSTOR_BYTES + 1] = {0};
	const char *text;

	start = slice_without_bom(start);
	memcpy(copy, start.data, MIN_OF(start.len, IMPOSTOR_BYTES));
	text = copy + strspn(copy, " \t\r\n");
	for (const Impostor *impostor = impostors; impostor < impostors + COUNT_OF(impostors);
		 impostor++)
		for (const char *const *opening = impostor->openings; *opening != NULL; opening++)
			if (strncasecmp(text, *opening, strlen(*opening)) == 0)
			{
				infer_fail(err, INFER_ERR_CORRUPT, "%s is %s", what, impostor->name);
				return infer_hint(err, "%s", impostor->hint);
			}
	return true;
}
