/*
 * import.h
 *		What "infer-engine import --report" writes to its standard output for a backend.
 *
 * It writes whole WireImportReports: any number of PROGRESS, then one DONE or FAILED.
 */
#ifndef INFER_WIRE_IMPORT_H
#define INFER_WIRE_IMPORT_H

#include "base/error.h"

typedef enum WireImportKind
{
	WIRE_IMPORT_PROGRESS,
	WIRE_IMPORT_DONE,
	WIRE_IMPORT_FAILED
} WireImportKind;

typedef struct WireImportProgress
{
	char phase[128]; /* such as: downloading model.safetensors */
	uint64_t done;	 /* bytes */
	uint64_t total;	 /* 0 if unknown */
} WireImportProgress;

typedef struct WireImportResult
{
	char file[256];	   /* within the model directory */
	char sha256[65];   /* of that file, in hex */
	char revision[65]; /* the commit of an hf:// source; otherwise empty */
	char architecture[32];
	char quantization[16]; /* in lower case, such as q8_0 */
	uint64_t size;
	int32_t context_length;
	int32_t dimensions; /* of an embedding */
	bool is_for_embedding;
	bool created; /* false if the file was in the directory already */
} WireImportResult;

typedef struct WireImportReport
{
	uint32_t protocol; /* WIRE_PROTOCOL */
	uint32_t kind;
	union
	{
		WireImportProgress progress;
		WireImportResult result;
		InferError error;
	};
} WireImportReport;

#endif
