/*
 * described_frames.c
 *		Encodes the requests that a description lists.
 */
#include "test/fuzz/described_frames.h"

#include "wire/request.h"

static const char *const field_names[WIRE_FIELDS] = {
	[WIRE_INPUT] = "input",
	[WIRE_MESSAGES] = "messages",
	[WIRE_SYSTEM_PROMPT] = "system_prompt",
	[WIRE_TEMPLATE] = "template",
	[WIRE_STOP] = "stop",
	[WIRE_SCHEMA] = "schema",
	[WIRE_REGEX] = "regex",
	[WIRE_EXAMPLES] = "examples",
	[WIRE_INSTRUCTION] = "instruction",
	[WIRE_LABELS] = "labels",
};

static int32_t
integer(const Json *object, const char *key, int32_t usual)
{
	return json_get(object, key) != NULL ? (int32_t) fuzz_integer(json_get(object, key)) : usual;
}

static float
real(const Json *object, const char *key, double usual)
{
	json_to_double(json_get(object, key), &usual);
	return (float) usual;
}

static WireParams
params_of(const Json *json)
{
	return (WireParams){
		.kind = integer(json, "kind", WIRE_GENERATE),
		.flags = integer(json, "flags", 0),
		.scope = integer(json, "scope", 0),
		.sampling = {.seed = integer(json, "seed", 0),
					 .temperature = real(json, "temperature", 0),
					 .top_k = integer(json, "top_k", 0),
					 .top_p = real(json, "top_p", 1),
					 .min_p = real(json, "min_p", 0),
					 .repeat_penalty = real(json, "repeat_penalty", 1),
					 .presence_penalty = real(json, "presence_penalty", 0),
					 .frequency_penalty = real(json, "frequency_penalty", 0),
					 .max_tokens = integer(json, "max_tokens", 8)},
		.thought_tokens = integer(json, "thinking", 0),
		.date = integer(json, "date", 0),
	};
}

static void
encode_request(const Json *json, ByteBuffer *bytes)
{
	WireRequest request = {.params = params_of(json)};
	ByteBuffer fields[WIRE_FIELDS] = {0};
	InferError err;

	for (int i = 0; i < WIRE_FIELDS; i++)
	{
		const Json *field = field_names[i] != NULL ? json_get(json, field_names[i]) : NULL;

		if (field == NULL)
			continue;
		append_contents(&fields[i], field);
		request.fields[i] = buffer_slice(&fields[i]);
	}
	assert_true(buffer_reserve(bytes, wire_request_size(&request), &err));
	wire_request_encode(&request, bytes->data);
	bytes->len = wire_request_size(&request);
	for (int i = 0; i < WIRE_FIELDS; i++)
		buffer_free(&fields[i]);
}

static void
append_frame(ByteBuffer *frames, WireHeader header, WireFrameKind kind, const void *payload,
			 size_t len)
{
	header.kind = kind;
	header.len = len;
	append_slice(frames, (Slice){(const char *) &header, sizeof header});
	append_slice(frames, (Slice){payload, len});
}

static void
append_request(ByteBuffer *frames, WireHeader header, const Json *json)
{
	size_t room = (size_t) integer(json, "cut", WIRE_PAYLOAD_BYTES - 1) % WIRE_PAYLOAD_BYTES + 1;
	ByteBuffer bytes = {0};

	encode_request(json, &bytes);
	header.total = bytes.len;
	for (size_t at = 0; at < bytes.len; at += room, room = WIRE_PAYLOAD_BYTES)
		append_frame(frames, header, at == 0 ? WIRE_BEGIN : WIRE_MORE, bytes.data + at,
					 MIN_OF(bytes.len - at, room));
	buffer_free(&bytes);
}

void
append_frames(ByteBuffer *frames, const Json *description)
{
	for (size_t i = 0; i < description->count; i++)
	{
		const Json *json = &description->items[i];
		WireHeader header = {.job = i + 1, .client = i, .slot = params_of(json).kind};
		WireShare share = {.kv_limit = (uint32_t) integer(json, "kv_limit", 0), .busy_engines = 1};

		if (json->kind != JSON_OBJECT)
			continue;
		append_request(frames, header, json);
		if ((header.total = integer(json, "steps", 0)) > 0)
			append_frame(frames, header, FRAME_PAUSE, NULL, 0);
		if (json_is(json_get(json, "cancel"), JSON_TRUE))
			append_frame(frames, header, WIRE_CANCEL, NULL, 0);
		if (share.kv_limit > 0)
			append_frame(frames, header, WIRE_SHARE, &share, sizeof share);
	}
}
