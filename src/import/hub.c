/*
 * hub.c
 *		The files of one commit of a Hugging Face repository.
 *
 * A HEAD request tells a file's commit, size and checksum.  A download is kept under its
 * checksum, so it can only ever be resumed with bytes of the same file.
 */
#include "import/hub.h"

#include <stdlib.h>

#define DEFAULT_ENDPOINT "https://huggingface.co"
#define SHA1_DIGITS 40
#define MAX_SETTING_BYTES 4000

/* What the server says of a file. */
typedef struct Listing
{
	bool found;
	uint64_t size;					/* 0 if unknown */
	char sha256[SHA256_DIGITS + 1]; /* empty if unknown */
} Listing;

/* A variable's value, less the white space that a file or a paste leaves around it. */
static bool
read_setting(const char *variable, const char *fallback, Slice *out, InferError *err)
{
	const char *blanks = " \t\r\n";
	const char *text = getenv(variable);
	const char *rest;

	text = text != NULL ? text + strspn(text, blanks) : "";
	if (text[0] == '\0')
		text = fallback;
	*out = (Slice){text, strcspn(text, blanks)};
	rest = text + out->len;
	if (rest[strspn(rest, blanks)] == '\0' && out->len <= MAX_SETTING_BYTES)
		return true;
	return infer_fail(err, INFER_ERR_INVALID_ARGUMENT,
					  "environment variable %s is too long or contains white space", variable);
}

static bool
connect_hub(Hub *hub, InferError *err)
{
	char server[HTTP_URL_SIZE];
	Slice token;

	if (!read_setting("HF_ENDPOINT", DEFAULT_ENDPOINT, &hub->endpoint, err) ||
		!read_setting("HF_TOKEN", "", &token, err))
		return false;
	while (hub->endpoint.len > 0 && hub->endpoint.data[hub->endpoint.len - 1] == '/')
		hub->endpoint.len--;
	if (!slice_starts_with(hub->endpoint, slice_of("https://")) &&
		!slice_starts_with(hub->endpoint, slice_of("http://")))
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT,
						  "environment variable HF_ENDPOINT is not an https:// or http:// address");
	infer_set_text(server, sizeof server, "%.*s", (int) hub->endpoint.len, hub->endpoint.data);
	hub->has_token = token.len > 0;
	hub->http = http_open(server, token, hub->store->progress, err);
	return hub->http != NULL;
}

static void
format_url(const Hub *hub, const char *name, char url[HTTP_URL_SIZE])
{
	infer_set_text(url, HTTP_URL_SIZE, "%.*s/%s/resolve/%s/%s", (int) hub->endpoint.len,
				   hub->endpoint.data, hub->source->repository, hub->revision, name);
}

/* Hugging Face answers for a repository that does not exist as it does for a private one. */
static bool
denied(const Hub *hub, InferError *err)
{
	const char *repository = hub->source->repository;

	infer_fail(err, INFER_ERR_PERMISSION, "access to repository \"%s\" was denied", repository);
	infer_detail(err, "The server answered with status %ld, and HF_TOKEN is %s.",
				 http_status(hub->http), hub->has_token ? "set" : "not set");
	if (http_status(hub->http) == 403 ||
		slice_is(http_last_header(hub->http, "x-error-code"), "GatedRepo"))
		return infer_hint(err,
						  "If the model is gated, accept its terms at " DEFAULT_ENDPOINT
						  "/%s and set HF_TOKEN to a token of that account.",
						  repository);
	return infer_hint(err, "Check the spelling. A private or gated repository needs a valid "
						   "token in the environment variable HF_TOKEN.");
}

static bool
refused(const Hub *hub, const char *name, InferError *err)
{
	long status = http_status(hub->http);

	if (status == 401 || status == 403)
		return denied(hub, err);
	infer_fail(err, INFER_ERR_NETWORK,
			   "could not download \"%s\": the server answered with status %ld", name, status);
	return infer_hint(err, "Check HF_ENDPOINT and the proxy variables.");
}

static bool
not_found(const Hub *hub, const char *name, InferError *err)
{
	Slice cause = http_last_header(hub->http, "x-error-code");

	infer_fail(err, INFER_ERR_NOT_FOUND, "could not find \"%s\" in repository \"%s\"", name,
			   hub->source->repository);
	if (slice_is(cause, "RepoNotFound"))
		infer_detail(err, "There is no such repository.");
	else if (slice_is(cause, "RevisionNotFound"))
		infer_detail(err, "It has no revision \"%s\".", hub->revision);
	else
		infer_detail(err, "The server has no such file at revision \"%s\".", hub->revision);
	if (hub->source->file[0] != '\0')
		return infer_hint(err, "Check the spelling, in which case matters.");
	return infer_hint(err,
					  "Check the spelling. If the repository holds only GGUF files, name one: "
					  "hf://%s/FILE.gguf.",
					  hub->source->repository);
}

/* The first answer sets the commit, and the others must agree. */
static bool
check_commit(Hub *hub, InferError *err)
{
	Slice commit = http_first_header(hub->http, "x-repo-commit");

	if (!is_hex(commit, SHA1_DIGITS) && !is_hex(commit, SHA256_DIGITS))
		return true;
	if (hub->commit[0] == '\0')
		infer_set_text(hub->commit, sizeof hub->commit, "%.*s", SLICE_ARGS(commit));
	if (slice_is(commit, hub->commit))
		return true;
	infer_fail(err, INFER_ERR_NETWORK, "repository \"%s\" changed during the download",
			   hub->source->repository);
	return infer_hint(err, "Try again.");
}

static void
read_listing(const Http *http, Listing *listing)
{
	Slice size = http_first_header(http, "x-linked-size");
	Slice etag = http_first_header(http, "x-linked-etag");

	if (size.len == 0)
		size = http_last_header(http, "content-length");
	/* A storage server's own etag can look like a SHA-256 without being one. */
	if (etag.len == 0 &&
		(!http_was_redirected(http) || http_last_header(http, "x-repo-commit").len > 0))
		etag = http_last_header(http, "etag");
	if (slice_starts_with(etag, slice_of("W/")))
		etag = (Slice){etag.data + 2, etag.len - 2};
	if (etag.len >= 2 && etag.data[0] == '"')
		etag = (Slice){etag.data + 1, etag.len - 2};
	*listing = (Listing){.found = true, .size = http_number(size)};
	if (is_hex(etag, SHA256_DIGITS))
		memcpy(listing->sha256, etag.data, etag.len);
}

static bool
look_up(Hub *hub, const char *name, Listing *listing, InferError *err)
{
	char url[HTTP_URL_SIZE];

	*listing = (Listing){0};
	format_url(hub, name, url);
	progress_start(hub->store->progress, "contacting", hub->source->repository, 0);
	if (!http_head(hub->http, url, "x-linked-size", name, err))
		return false;
	if (http_status(hub->http) == 404)
		return true;
	if (http_status(hub->http) >= 400)
		return refused(hub, name, err);
	read_listing(hub->http, listing);
	return check_commit(hub, err);
}

/* Ask by commit from now on, unless the server is a mirror that only knows branches. */
static bool
hold_commit(Hub *hub, const char *name, InferError *err)
{
	const char *branch = hub->revision;
	Listing listing;

	if (hub->commit[0] == '\0' || strcmp(hub->commit, branch) == 0)
		return true;
	hub->revision = hub->commit;
	if (!look_up(hub, name, &listing, err))
		return false;
	if (!listing.found)
		hub->revision = branch;
	return true;
}

bool
hub_open(Hub *hub, const HubSource *source, const char *pin, bool pin_may_fail, Store *store,
		 InferError *err)
{
	const char *name = source->file[0] != '\0' ? source->file : "config.json";
	Listing listing;

	*hub = (Hub){.source = source, .store = store};
	hub->revision = pin != NULL ? pin : source->revision;
	if (!connect_hub(hub, err) || !look_up(hub, name, &listing, err))
		return false;
	if (!listing.found && pin != NULL && pin_may_fail)
	{
		hub->revision = source->revision;
		if (!look_up(hub, name, &listing, err))
			return false;
	}
	return listing.found ? hold_commit(hub, name, err) : not_found(hub, name, err);
}

void
hub_close(Hub *hub)
{
	http_close(hub->http);
	hub->http = NULL;
}

/* Complete the draft, and compute its checksum. */
static bool
download(Hub *hub, const Listing *listing, Draft *draft, InferError *err)
{
	File *file = &draft->file;
	char url[HTTP_URL_SIZE];

	if (listing->size == 0 || file->size < listing->size)
	{
		format_url(hub, file->name, url);
		progress_start(hub->store->progress, "downloading", file->name, listing->size);
		if (!store_check_room(hub->store, listing->size - file->size, file->name, err) ||
			!http_download(hub->http, url, listing->size, file, err))
			return false;
		if (http_status(hub->http) / 100 != 2)
			return refused(hub, file->name, err);
		if (!check_commit(hub, err))
			return false;
	}
	return file_sha256(file, draft->sha256, hub->store->progress, err);
}

static bool
is_intact(const Listing *listing, const Draft *draft)
{
	return listing->sha256[0] == '\0' || strcmp(listing->sha256, draft->sha256) == 0;
}

static bool
fetch_listed(Hub *hub, const Listing *listing, Draft *draft, InferError *err)
{
	/* What an earlier import left gets one chance, and only if it can be checked. */
	if (draft->file.size > 0 && listing->size > 0 && listing->sha256[0] != '\0')
	{
		if (!download(hub, listing, draft, err))
			return false;
		if (is_intact(listing, draft))
			return true;
	}
	if (!file_clear(&draft->file, err) || !download(hub, listing, draft, err))
		return false;
	if (is_intact(listing, draft))
		return true;
	infer_fail(err, INFER_ERR_CORRUPT, "the download of \"%s\" has the wrong checksum",
			   draft->file.name);
	infer_detail(err, "Its SHA-256 is %s, but the server announced %s.", draft->sha256,
				 listing->sha256);
	return infer_hint(err, "Try again. If it happens again, check the mirror or proxy.");
}

bool
hub_fetch(Hub *hub, const char *name, Draft *draft, InferError *err)
{
	char unchecked[32];
	Listing listing;

	*draft = (Draft){.file = NO_FILE};
	if (!look_up(hub, name, &listing, err))
		return false;
	if (!listing.found)
		return true;
	infer_set_text(unchecked, sizeof unchecked, "unchecked-%d", hub->unchecked_files++);
	if (store_resume(hub->store, listing.sha256[0] != '\0' ? listing.sha256 : unchecked, name,
					 draft, err) &&
		fetch_listed(hub, &listing, draft, err))
		return true;
	file_close(&draft->file);
	return false;
}
