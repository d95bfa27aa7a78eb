/*
 * test_request.c
 *		A request survives its encoding, and a damaged one is refused.
 */
#include <math.h>

#include "test/unit/rig.h"

static void
absent_and_empty_fields_differ(void **state)
{
	WireRequest request = rig_request((Slice){"a\0b", 3}, 9);
	WireRequest decoded;
	InferError err;
	char bytes[256];
	size_t size;

	request.fields[WIRE_SYSTEM_PROMPT] = slice_of("");
	size = wire_request_size(&request);
	wire_request_encode(&request, bytes);
	assert_true(wire_request_decode((Slice){bytes, size}, &decoded, &err));
	assert_memory_equal(&decoded.params, &request.params, sizeof request.params);
	assert_true(slice_equal(decoded.fields[WIRE_INPUT], request.fields[WIRE_INPUT]));
	assert_non_null(decoded.fields[WIRE_SYSTEM_PROMPT].data);
	assert_null(decoded.fields[WIRE_MESSAGES].data);
	for (size_t len = 0; len <= size + 1; len++)
		assert_int_equal(wire_request_decode((Slice){bytes, len}, &decoded, &err), len == size);
}

static void
options_out_of_range_are_named(void **state)
{
	WireRequest request = rig_request(slice_of("a"), 1);
	InferError err;

	request.fields[WIRE_STOP] = (Slice){"a\0bc\0", 5};
	assert_true(wire_request_check(&request, &err));
	request.fields[WIRE_STOP] = (Slice){"a\0\0", 3};
	assert_false(wire_request_check(&request, &err));
	expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "\"stop\"");
	request.params.sampling.top_p = NAN;
	assert_false(wire_request_check(&request, &err));
	expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "\"top_p\"");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(absent_and_empty_fields_differ),
		cmocka_unit_test(options_out_of_range_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
