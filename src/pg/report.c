/*
 * report.c
 *		Turns an InferError, which another process may have filled with anything, into an ERROR.
 */
#include "postgres.h"

#include "pg/encoding.h"
#include "pg/report.h"

static const int sqlstates[] = {
	[INFER_ERR_INTERNAL] = ERRCODE_INTERNAL_ERROR,
	[INFER_ERR_OUT_OF_MEMORY] = ERRCODE_OUT_OF_MEMORY,
	[INFER_ERR_INVALID_ARGUMENT] = ERRCODE_INVALID_PARAMETER_VALUE,
	[INFER_ERR_INVALID_INPUT] = ERRCODE_DATA_EXCEPTION,
	[INFER_ERR_LIMIT] = ERRCODE_PROGRAM_LIMIT_EXCEEDED,
	[INFER_ERR_TOO_COMPLEX] = ERRCODE_STATEMENT_TOO_COMPLEX,
	[INFER_ERR_CUT_SHORT] = ERRCODE_STRING_DATA_RIGHT_TRUNCATION,
	[INFER_ERR_CACHE_TOO_SMALL] = ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
	[INFER_ERR_UNSUPPORTED] = ERRCODE_FEATURE_NOT_SUPPORTED,
	[INFER_ERR_CORRUPT] = ERRCODE_INVALID_BINARY_REPRESENTATION,
	[INFER_ERR_NOT_FOUND] = ERRCODE_UNDEFINED_FILE,
	[INFER_ERR_PERMISSION] = ERRCODE_INSUFFICIENT_PRIVILEGE,
	[INFER_ERR_DISK_FULL] = ERRCODE_DISK_FULL,
	[INFER_ERR_IO] = ERRCODE_IO_ERROR,
	/* Not class 08, which makes drivers and pools drop their own connection. */
	[INFER_ERR_NETWORK] = ERRCODE_SYSTEM_ERROR,
	[INFER_ERR_ENGINE_LOST] = ERRCODE_EXTERNAL_ROUTINE_EXCEPTION,
	[INFER_ERR_CONSTRAINT] = ERRCODE_CHECK_VIOLATION,
	[INFER_ERR_NO_DEVICE] = ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
	[INFER_ERR_DEVICE_FAULT] = ERRCODE_SYSTEM_ERROR,
	[INFER_ERR_FATAL_INPUT] = ERRCODE_EXTERNAL_ROUTINE_EXCEPTION,
};

StaticAssertDecl(lengthof(sqlstates) == INFER_ERR_COUNT, "every error code needs a SQLSTATE");

static int
sqlstate_of(const InferError *err)
{
	return (unsigned) err->code < INFER_ERR_COUNT ? sqlstates[err->code] : ERRCODE_INTERNAL_ERROR;
}

bool
error_is_of_row(const InferError *err)
{
	return err->code == INFER_ERR_INVALID_INPUT || err->code == INFER_ERR_LIMIT ||
		   err->code == INFER_ERR_CUT_SHORT || err->code == INFER_ERR_CACHE_TOO_SMALL ||
		   err->code == INFER_ERR_CONSTRAINT || err->code == INFER_ERR_FATAL_INPUT;
}

bool
error_is_loss(const InferError *err)
{
	return err->code == INFER_ERR_ENGINE_LOST || err->code == INFER_ERR_FATAL_INPUT;
}

char *
error_summary(const InferError *err)
{
	char *message = UNTRUSTED_TEXT(err->message);

	return err->detail[0] != '\0' ? psprintf("%s: %s", message, UNTRUSTED_TEXT(err->detail))
								  : message;
}

static int
add_details(const char *detail, const char *private_detail)
{
	if (private_detail == NULL)
		return *detail != '\0' ? errdetail_internal("%s", detail) : 0;
	errdetail_log("%s", *detail != '\0' ? detail : "The input is left out of the log.");
	return errdetail_internal("%s%s%s", detail, *detail != '\0' ? " " : "", private_detail);
}

void
error_raise(const InferError *err, const char *model, const char *private_detail)
{
	char *message = UNTRUSTED_TEXT(err->message);
	char *detail = UNTRUSTED_TEXT(err->detail);
	char *hint = UNTRUSTED_TEXT(err->hint);

	ereport(ERROR, (errcode(sqlstate_of(err)), errmsg_internal("%s", message),
					add_details(detail, private_detail), *hint != '\0' ? errhint("%s", hint) : 0,
					model != NULL ? errcontext("model \"%s\"", model) : 0));
}
