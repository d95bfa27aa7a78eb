/*
 * request.c
 *		Encodes, decodes and checks a request: its parameters, each field's length, the fields.
 */
#include "wire/request.h"

#define ABSENT UINT32_MAX

typedef struct Preamble
{
	WireParams params;
	uint32_t lengths[ROUND_UP(WIRE_FIELDS, 2)]; /* an even count leaves no padding */
} Preamble;

size_t
wire_request_size(const WireRequest *request)
{
	size_t size = sizeof(Preamble);

	for (int i = 0; i < WIRE_FIELDS; i++)
		size += request->fields[i].len;
	return size;
}

void
wire_request_encode(const WireRequest *request, char *out)
{
	Preamble preamble = {.params = request->params};
	char *next = out + sizeof preamble;

	for (int i = 0; i < WIRE_FIELDS; i++)
	{
		Slice field = request->fields[i];

		preamble.lengths[i] = field.data != NULL ? (uint32_t) field.len : ABSENT;
		if (field.data != NULL)
			memcpy(next, field.data, field.len);
		next += field.len;
	}
	memcpy(out, &preamble, sizeof preamble);
}

static bool
malformed(InferError *err)
{
	return infer_fail(err, INFER_ERR_INTERNAL, "the engine received a malformed request");
}

bool
wire_request_decode(Slice bytes, WireRequest *request, InferError *err)
{
	Preamble preamble;
	size_t at = sizeof preamble;

	if (bytes.len < sizeof preamble)
		return malformed(err);
	memcpy(&preamble, bytes.data, sizeof preamble);
	*request = (WireRequest){.params = preamble.params};
	for (int i = 0; i < WIRE_FIELDS; i++)
	{
		if (preamble.lengths[i] == ABSENT)
			continue;
		if (preamble.lengths[i] > bytes.len - at)
			return malformed(err);
		request->fields[i] = (Slice){bytes.data + at, preamble.lengths[i]};
		at += preamble.lengths[i];
	}
	if (at != bytes.len || request->params.kind >= WIRE_REQUEST_KINDS)
		return malformed(err);
	return true;
}

static bool
check_range(const char *name, double value, double min, double max, InferError *err)
{
	if (value >= min && value <= max)
		return true;
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"%s\" is out of range", name);
	infer_detail(err, "The value is %.7g.", value);
	return infer_hint(err, "Use a value from %.10g to %.10g.", min, max);
}

static bool
check_stop_strings(Slice list, InferError *err)
{
	int count = 0;

	for (size_t at = 0, len; at < list.len; at += len + 1)
	{
		len = strnlen(list.data + at, list.len - at);
		if (at + len == list.len)
			return malformed(err);
		if (++count > WIRE_MAX_STOP_STRINGS || len == 0 || len > WIRE_MAX_STOP_BYTES)
		{
			infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"stop\" is out of range");
			infer_detail(err, "String %d has %zu bytes.", count, len);
			return infer_hint(err, "Give at most %d strings, each of 1 to %d bytes.",
							  WIRE_MAX_STOP_STRINGS, WIRE_MAX_STOP_BYTES);
		}
	}
	return true;
}

/* Each of these could leave an answer that does not fit its schema or pattern. */
static bool
check_constraints(const WireRequest *request, InferError *err)
{
	bool has_schema = request->fields[WIRE_SCHEMA].data != NULL;
	bool has_regex = request->fields[WIRE_REGEX].data != NULL;
	const char *conflict = NULL;

	if (has_schema && has_regex)
		conflict = "regex";
	else if (request->fields[WIRE_STOP].len > 0)
		conflict = "stop";
	else if ((request->params.flags & WIRE_IGNORE_EOS) != 0)
		conflict = "ignore_eos";
	if (conflict == NULL || !(has_schema || has_regex))
		return true;
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "option \"%s\" cannot be used with %s", conflict,
			   has_schema ? "a schema" : "option \"regex\"");
	return infer_hint(err, "Leave it out: a structured answer ends where its form does.");
}

bool
wire_request_check(const WireRequest *request, InferError *err)
{
	const WireSampling *sampling = &request->params.sampling;

	if (request->fields[WIRE_MESSAGES].data != NULL && request->params.kind != WIRE_GENERATE &&
		request->params.kind != WIRE_RENDER)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "this function takes no messages");
	if (!wire_kind_generates(request->params.kind))
		return true;
	return check_range("max_tokens", sampling->max_tokens, 1, INT32_MAX, err) &&
		   check_range("thinking", request->params.thought_tokens, 0, INT32_MAX, err) &&
		   check_range("temperature", sampling->temperature, 0, 100, err) &&
		   check_range("top_k", sampling->top_k, 0, INT32_MAX, err) &&
		   check_range("top_p", sampling->top_p, 0, 1, err) &&
		   check_range("min_p", sampling->min_p, 0, 1, err) &&
		   check_range("repeat_penalty", sampling->repeat_penalty, 0.125, 8, err) &&
		   check_range("presence_penalty", sampling->presence_penalty, -100, 100, err) &&
		   check_range("frequency_penalty", sampling->frequency_penalty, -100, 100, err) &&
		   check_stop_strings(request->fields[WIRE_STOP], err) && check_constraints(request, err);
}
