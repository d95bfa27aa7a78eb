/*
 * http.c
 *		Requests to one server that outlast redirects, cut connections and passing failures.
 *
 * Redirects are followed here rather than by libcurl, so that one line decides who sees the
 * token.  libcurl reads the proxy variables itself.
 */
#include "import/http.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/buffer.h"

#define MAX_REDIRECTS 10
#define MAX_HEADER_BYTES (1 << 20)
#define MAX_ATTEMPTS 5 /* in a row that bring no new bytes */
#define FIRST_PAUSE_SECONDS 0.5
#define MAX_PAUSE_SECONDS 60
#define STALL_SECONDS 30

typedef struct Request
{
	const char *url;
	const char *name;
	const char *until;
	File *file; /* NULL for HEAD */
	uint64_t size;
	uint64_t position; /* in the whole file, of the response's next byte */
	bool in_body;
	bool failed; /* a callback has filled err */
	InferError *err;
} Request;

struct Http
{
	CURL *curl;
	Progress *progress;
	char origin[HTTP_URL_SIZE]; /* up to and with the slash that starts a path */
	struct curl_slist *authorization;
	ByteBuffer headers; /* the lines of each response in a chain of redirects */
	size_t last_response;
	char reason[CURL_ERROR_SIZE];
	Request request;
};

typedef enum Outcome
{
	ANSWERED,
	TRY_AGAIN, /* with err filled, in case this was the last attempt */
	GIVE_UP
} Outcome;

static Slice
find_header(const Http *http, size_t from, const char *name)
{
	Slice all = buffer_slice(&http->headers);
	const char *end = all.data + all.len;
	size_t len = strlen(name);

	for (const char *line = all.data + from, *stop; (stop = memchr(line, '\n', end - line)) != NULL;
		 line = stop + 1)
	{
		if ((size_t) (stop - line) <= len || line[len] != ':' || strncasecmp(line, name, len) != 0)
			continue;
		line += len + 1;
		line += strspn(line, " \t");
		while (stop > line && (stop[-1] == '\r' || stop[-1] == ' '))
			stop--;
		return (Slice){line, stop - line};
	}
	return slice_of("");
}

Slice
http_first_header(const Http *http, const char *name)
{
	return find_header(http, 0, name);
}

Slice
http_last_header(const Http *http, const char *name)
{
	return find_header(http, http->last_response, name);
}

uint64_t
http_number(Slice value)
{
	uint64_t number = 0;

	/* Eighteen digits cannot overflow. */
	for (size_t i = 0; i < MIN_OF(value.len, 18) && value.data[i] >= '0' && value.data[i] <= '9';
		 i++)
		number = number * 10 + (value.data[i] - '0');
	return number;
}

long
http_status(const Http *http)
{
	long status = 0;

	curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

bool
http_was_redirected(const Http *http)
{
	return http->last_response > 0;
}

static bool
request_failed(const Request *request, const char *reason)
{
	return infer_fail(request->err, INFER_ERR_NETWORK, "could not download \"%s\": %s",
					  request->name, reason);
}

static size_t
on_header(char *line, size_t one, size_t len, void *context)
{
	Http *http = context;
	Request *request = &http->request;

	if (http->headers.len > MAX_HEADER_BYTES)
		request->failed = !request_failed(request, "the server sent too many headers");
	else
		request->failed = !buffer_append(&http->headers, line, len, request->err);
	return request->failed ? 0 : len;
}

/* A server may start before the range that was asked for, or ignore it. */
static bool
store_body(Http *http, const char *data, size_t len)
{
	Request *request = &http->request;
	size_t known;

	if (!request->in_body && http_status(http) == 206)
	{
		Slice range = http_last_header(http, "content-range");
		size_t unit = MIN_OF(range.len, strlen("bytes "));

		request->position = http_number((Slice){range.data + unit, range.len - unit});
		if (range.len == 0 || request->position > request->file->size)
			return request_failed(request, "the server sent the wrong part of it");
	}
	request->in_body = true;
	known = MIN_OF(request->file->size - request->position, len);
	request->position += len;
	if (request->size > 0 && request->position > request->size)
		return request_failed(request, "the server sent more bytes than it announced");
	return file_append(request->file, data + known, len - known, request->err);
}

static size_t
on_body(char *data, size_t one, size_t len, void *context)
{
	Http *http = context;

	if (http->request.file != NULL && http_status(http) / 100 == 2)
		http->request.failed = !store_body(http, data, len);
	return http->request.failed ? 0 : len;
}

static int
on_tick(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
	Http *http = context;
	Request *request = &http->request;

	if (!progress_update(http->progress, request->file != NULL ? request->file->size : 0,
						 request->err))
		request->failed = true;
	return request->failed;
}

static bool
starts_with(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static CURLcode
exchange(Http *http, const char *url)
{
	Request *request = &http->request;
	char range[32] = "";

	if (request->file != NULL && request->file->size > 0)
		infer_set_text(range, sizeof range, "%" PRIu64 "-", request->file->size);
	request->position = 0;
	request->in_body = false;
	http->last_response = http->headers.len;
	curl_easy_setopt(http->curl, request->file != NULL ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
	curl_easy_setopt(http->curl, CURLOPT_RANGE, range[0] != '\0' ? range : NULL);
	curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER,
					 starts_with(url, http->origin) ? http->authorization : NULL);
	curl_easy_setopt(http->curl, CURLOPT_URL, url);
	return curl_easy_perform(http->curl);
}

static Outcome
judge_failure(const Http *http, CURLcode code)
{
	const Request *request = &http->request;

	if (request->failed)
		return GIVE_UP;
	request_failed(request, http->reason[0] != '\0' ? http->reason : curl_easy_strerror(code));
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
	{
		infer_hint(request->err, "Set SSL_CERT_FILE to a file of the certificates to trust.");
		return GIVE_UP;
	}
	infer_hint(request->err, "Check the network, HF_ENDPOINT and https_proxy, and try again. "
							 "The download will resume where it stopped.");
	return code == CURLE_URL_MALFORMAT ? GIVE_UP : TRY_AGAIN;
}

static Outcome
judge_answer(const Http *http)
{
	const Request *request = &http->request;
	long status = http_status(http);
	char reason[64];

	if (status >= 500 || status == 408 || status == 429)
		infer_set_text(reason, sizeof reason, "the server answered with status %ld", status);
	else if (status / 100 == 2 && request->file != NULL && request->file->size < request->size)
		infer_set_text(reason, sizeof reason, "the server sent only a part of it");
	else
		return ANSWERED;
	request_failed(request, reason);
	infer_hint(request->err, "Try again later.");
	return TRY_AGAIN;
}

static Outcome
attempt(Http *http)
{
	const Request *request = &http->request;
	char url[HTTP_URL_SIZE];

	http->headers.len = 0;
	infer_set_text(url, sizeof url, "%s", request->url);
	for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++)
	{
		CURLcode code = exchange(http, url);
		char *next = NULL;

		if (code != CURLE_OK || request->failed)
			return judge_failure(http, code);
		curl_easy_getinfo(http->curl, CURLINFO_REDIRECT_URL, &next);
		if (next == NULL ||
			(request->until != NULL && http_last_header(http, request->until).len > 0))
			return judge_answer(http);
		if (!starts_with(next, "https://") &&
			!(starts_with(next, "http://") && starts_with(url, "http://")))
		{
			request_failed(request, "the server redirected to an insecure address");
			return GIVE_UP;
		}
		infer_set_text(url, sizeof url, "%s", next);
	}
	request_failed(request, "the server redirected too many times");
	return GIVE_UP;
}

static double
pause_after(const Http *http, int failures)
{
	Slice asked = http_last_header(http, "retry-after");

	/* Anything longer is a date, or too long to wait. */
	if (asked.len > 0 && asked.len <= 4)
		return (double) MIN_OF(http_number(asked), MAX_PAUSE_SECONDS);
	return FIRST_PAUSE_SECONDS * (1 << (failures - 1));
}

static bool
perform(Http *http, Request request)
{
	http->request = request;
	for (int failures = 0;;)
	{
		uint64_t before = request.file != NULL ? request.file->size : 0;
		Outcome outcome = attempt(http);

		failures = request.file != NULL && request.file->size > before ? 1 : failures + 1;
		if (outcome != TRY_AGAIN || failures == MAX_ATTEMPTS)
			return outcome == ANSWERED;
		if (!progress_wait(http->progress, pause_after(http, failures), request.err))
			return false;
	}
}

bool
http_head(Http *http, const char *url, const char *until, const char *name, InferError *err)
{
	return perform(http, (Request){.url = url, .name = name, .until = until, .err = err});
}

bool
http_download(Http *http, const char *url, uint64_t size, File *file, InferError *err)
{
	return perform(
		http, (Request){.url = url, .name = file->name, .file = file, .size = size, .err = err});
}

static void
set_from_environment(CURL *curl, CURLoption option, const char *variable)
{
	const char *value = getenv(variable);

	if (value != NULL && value[0] != '\0')
		curl_easy_setopt(curl, option, value);
}

static void
configure(Http *http)
{
	const char *timeout = getenv("HF_HUB_DOWNLOAD_TIMEOUT");
	long stall = (long) MIN_OF(http_number(slice_of(timeout != NULL ? timeout : "")), INT16_MAX);
	CURL *curl = http->curl;

	curl_easy_setopt(curl, CURLOPT_USERAGENT, "infer/" INFER_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->reason);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, stall > 0 ? stall : STALL_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, stall > 0 ? stall : STALL_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L * 1024);
	curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, http);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, http);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, http);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	set_from_environment(curl, CURLOPT_CAINFO, "SSL_CERT_FILE");
	set_from_environment(curl, CURLOPT_PROXY_CAINFO, "SSL_CERT_FILE");
	set_from_environment(curl, CURLOPT_CAPATH, "SSL_CERT_DIR");
}

Http *
http_open(const char *server, Slice token, Progress *progress, InferError *err)
{
	const char *slashes = strstr(server, "://");
	const char *host = slashes != NULL ? slashes + 3 : server;
	Http *http = infer_alloc(1, sizeof(Http), err);
	char header[HTTP_URL_SIZE];

	if (http == NULL)
		return NULL;
	http->progress = progress;
	infer_set_text(http->origin, sizeof http->origin, "%.*s/",
				   (int) (host + strcspn(host, "/") - server), server);
	infer_set_text(header, sizeof header, "Authorization: Bearer %.*s", (int) token.len,
				   token.data);
	if ((http->curl = curl_easy_init()) == NULL ||
		(token.len > 0 && (http->authorization = curl_slist_append(NULL, header)) == NULL))
	{
		http_close(http);
		infer_fail(err, INFER_ERR_OUT_OF_MEMORY, "could not start libcurl");
		return NULL;
	}
	configure(http);
	return http;
}

void
http_close(Http *http)
{
	if (http == NULL)
		return;
	curl_easy_cleanup(http->curl);
	curl_slist_free_all(http->authorization);
	buffer_free(&http->headers);
	infer_free(http);
}
