/*
 * import.h
 *		Brings a model into a directory as one GGUF file that we can run.
 */
#ifndef INFER_IMPORT_H
#define INFER_IMPORT_H

#include "import/progress.h"

typedef struct ImportRequest
{
	const char *source; /* a GGUF file, a Hugging Face folder, or hf://... */
	const char *directory;
	const char *name; /* within the directory; NULL for one made from the content */
	const char *quantization;
	const char *sha256;	  /* that the file must have; NULL or empty for any */
	const char *revision; /* a commit for an hf:// source; NULL or empty for the source's own */
} ImportRequest;

/* A failure leaves nothing behind, unless it interrupts a download that can be resumed. */
extern bool import_model(const ImportRequest *request, Progress *progress, WireImportResult *result,
						 InferError *err);

#endif
