/*
 * cmocka.h
 *		The little of cmocka that the kernel tests use, since a cross compiler has only the C
 *		library.  It speaks TAP, and a failure ends the program.
 */
#ifndef INFER_TEST_CMOCKA_H
#define INFER_TEST_CMOCKA_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest
{
	const char *name;
	void (*run)(void **state);
};

#define fail_msg(format, ...) \
	(printf("not ok - %s:%d: " format "\n", __FILE__, __LINE__, __VA_ARGS__), exit(EXIT_FAILURE))
#define assert_true(condition) ((condition) ? (void) 0 : fail_msg("%s", #condition))
#define assert_false(condition) assert_true(!(condition))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_int_equal(a, b) assert_true((long long) (a) == (long long) (b))
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)
/* The emulated CPU has everything. */
#define skip() fail_msg("%s", "the test was skipped")

#define cmocka_unit_test(test) ((struct CMUnitTest){#test, test})
#define cmocka_run_group_tests(tests, set_up, tear_down) \
	run_tests(tests, sizeof(tests) / sizeof((tests)[0]))

static inline int
run_tests(const struct CMUnitTest *tests, size_t count)
{
	for (size_t i = 0; i < count; i++)
	{
		tests[i].run(&(void *){NULL});
		printf("ok %zu - %s\n", i + 1, tests[i].name);
	}
	return EXIT_SUCCESS;
}

#endif
