/*
 * main.c
 *		gpu-check [--no-timing | --only-timing | --small-timing]
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/cuda/self_check.h"
#include "test/cuda/check/check.h"

static void
print_error(const InferError *err)
{
	printf("# %s\n", err->message);
	if (err->detail[0] != '\0')
		printf("# %s\n", err->detail);
}

void
report(Checker *checker, bool passed, const char *format, ...)
{
	va_list arguments;

	printf("%s %d - ", passed ? "ok" : "not ok", ++checker->nchecks);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	if (!passed)
		print_error(&checker->err);
	checker->nfailures += !passed;
	(void) fflush(stdout);
}

static bool
all_kernels_ran(Checker *checker)
{
	for (int kernel = 0; kernel < KERNELS; kernel++)
		if (checker->gpu->launches[kernel] == 0)
			return infer_fail(&checker->err, INFER_ERR_INTERNAL, "kernel %d never ran", kernel);
	return true;
}

static void
check_kernels(Checker *checker)
{
	report(checker, cuda_self_check(checker->gpu, &checker->err), "the self-check");
	report(checker, all_kernels_ran(checker), "the self-check runs every kernel");
	check_products(checker);
	check_layers(checker);
	check_sampler(checker);
}

int
main(int argc, char **argv)
{
	const char *option = argc == 2 ? argv[1] : "";
	bool is_small = strcmp(option, "--small-timing") == 0;
	bool checks = strcmp(option, "--only-timing") != 0;
	bool times = strcmp(option, "--no-timing") != 0;
	Checker checker = {0};

	if (argc > 1 && checks && times && !is_small)
	{
		puts("usage: gpu-check [--no-timing | --only-timing | --small-timing]");
		return EXIT_FAILURE;
	}
	kernels_select(&checker.reference, "scalar");
	if ((checker.pool = pool_create(1, &checker.err)) == NULL ||
		(checker.gpu = gpu_open(0, &checker.err)) == NULL)
	{
		report(&checker, false, "a GPU is usable");
		pool_free(checker.pool);
		return EXIT_FAILURE;
	}
	printf("# %s: %d multiprocessors, %.0f GB/s\n", checker.gpu->name, checker.gpu->multiprocessors,
		   checker.gpu->bytes_per_second / 1e9);
	if (checks)
		check_kernels(&checker);
	if (times)
		time_model(&checker, is_small);
	gpu_close(checker.gpu);
	pool_free(checker.pool);
	printf("1..%d\n# %d failed\n", checker.nchecks, checker.nfailures);
	return checker.nfailures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
