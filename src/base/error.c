/*
 * error.c
 *		Filling in an InferError.
 */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void PRINTF_LIKE(3, 0)
	start_error(InferError *err, InferErrorCode code, const char *format, va_list args)
{
	/* Built aside, so that the arguments may quote the error that this one replaces. */
	InferError fresh = {.code = code};

	(void) vsnprintf(fresh.message, sizeof fresh.message, format, args);
	*err = fresh;
}

void
infer_set_error(InferError *err, InferErrorCode code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	start_error(err, code, format, args);
	va_end(args);
}

static InferErrorCode
code_for_errno(int number)
{
	switch (number)
	{
		case ENOMEM:
			return INFER_ERR_OUT_OF_MEMORY;
		case ENOENT:
		case ENOTDIR:
			return INFER_ERR_NOT_FOUND;
		case EACCES:
		case EPERM:
		case EROFS:
			return INFER_ERR_PERMISSION;
		case ENOSPC:
		case EDQUOT:
		case EFBIG:
			return INFER_ERR_DISK_FULL;
		default:
			return INFER_ERR_IO;
	}
}

void
infer_set_errno(InferError *err, const char *format, ...)
{
	int number = errno;
	va_list args;
	size_t len;

	va_start(args, format);
	start_error(err, code_for_errno(number), format, args);
	va_end(args);
	len = strlen(err->message);
	infer_set_text(err->message + len, sizeof err->message - len, ": %s", strerror(number));
}

void
infer_set_text(char *text, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	(void) vsnprintf(text, size, format, args);
	va_end(args);
}
