/*
 * hub.h
 *		The files of one commit of a Hugging Face repository.
 */
#ifndef INFER_HUB_H
#define INFER_HUB_H

#include "import/http.h"
#include "import/source.h"
#include "import/store.h"

typedef struct Hub
{
	const HubSource *source;
	Store *store;
	Http *http;
	Slice endpoint;
	bool has_token;
	const char *revision;			/* what goes into a URL */
	char commit[SHA256_DIGITS + 1]; /* empty if the server does not say */
	int unchecked_files;
} Hub;

/*
 * Settle on a commit, by asking for the source's GGUF file or else its config.json.  "pin" is a
 * commit to prefer, or NULL.  If "pin_may_fail", the source's revision stands in for a pin that
 * the server lacks.  The Hub must be closed even if this fails.
 */
extern bool hub_open(Hub *hub, const HubSource *source, const char *pin, bool pin_may_fail,
					 Store *store, InferError *err);
extern void hub_close(Hub *hub);

/* Download a file, whose name is safe in a URL.  If there is none, succeed with NO_FILE. */
extern bool hub_fetch(Hub *hub, const char *name, Draft *draft, InferError *err);

#endif
