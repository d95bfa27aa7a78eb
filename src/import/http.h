/*
 * http.h
 *		Requests to one server that outlast redirects, cut connections and passing failures.
 *
 * The token goes to that server alone, never to one that it redirects to.
 */
#ifndef INFER_HTTP_H
#define INFER_HTTP_H

#include "import/file.h"

#define HTTP_URL_SIZE 8192

typedef struct Http Http;

/* "server" is any URL on it.  The token may be empty. */
extern Http *http_open(const char *server, Slice token, Progress *progress, InferError *err);
extern void http_close(Http *http);

/*
 * These succeed once the server has given a lasting answer, which may be a refusal: see
 * http_status().  "name" is for messages, since a URL may hold secrets.
 */

/* Follows redirects only as far as a response that has the header "until". */
extern bool http_head(Http *http, const char *url, const char *until, const char *name,
					  InferError *err);
/* Appends what the file still lacks.  "size" is that of the whole, or 0 if it is unknown. */
extern bool http_download(Http *http, const char *url, uint64_t size, File *file, InferError *err);

extern long http_status(const Http *http);
extern bool http_was_redirected(const Http *http);
/* A header's value in the first response that has it, or in the last response.  May be empty. */
extern Slice http_first_header(const Http *http, const char *name);
extern Slice http_last_header(const Http *http, const char *name);
/* The number that a header's value starts with, or 0. */
extern uint64_t http_number(Slice value);

#endif
