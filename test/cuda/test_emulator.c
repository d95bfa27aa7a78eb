/*
 * test_emulator.c
 *		Each of the emulator's checks can fail, and a kernel that behaves passes them all.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/cuda/memory.h"
#include "test/cuda/emulator/emulator.h"
#include "test/cuda/emulator/faulty_kernels.h"
#include "test/unit/support.h"

#define BYTES (MISBEHAVE_THREADS * sizeof(uint32_t))
#define INVALID_VALUE 1

typedef struct Fixture
{
	Gpu *gpu;
	GpuMemory memory;
	Mirror words;
	DriverFunction kernel;
} Fixture;

static Fixture
open_fixture(const char *settings)
{
	Fixture f = {0};
	InferError err;

	setenv(EMULATOR_VARIABLE, settings, 1);
	assert_non_null(f.memory.gpu = f.gpu = gpu_open(0, &err));
	f.words = memory_mirror(&f.memory, 1, BYTES);
	assert_true(GPU_CALL(f.gpu, cuModuleGetFunction, &f.kernel, f.gpu->module, "infer_misbehave"));
	for (int i = 0; i < MISBEHAVE_THREADS; i++)
		((uint32_t *) f.words.host)[i] = i * i;
	gpu_upload(f.gpu, f.words.device, f.words.host, BYTES);
	return f;
}

static void
close_fixture(Fixture *f)
{
	memory_free(&f->memory);
	gpu_close(f->gpu);
	assert_int_equal(emulator_counts.held, 0);
}

static DriverResult
launch(Fixture *f, MisbehaveArguments arguments, const unsigned shape[5])
{
	return f->gpu->driver.cuLaunchKernel(f->kernel, shape[0], shape[1], shape[2], shape[3], 1, 1,
										 shape[4], f->gpu->stream, (void *[]){&arguments}, NULL);
}

static bool
run(Fixture *f, void *words, Misdeed misdeed, unsigned nblocks)
{
	assert_int_equal(launch(f, (MisbehaveArguments){words, misdeed},
							(unsigned[]){nblocks, 1, 1, MISBEHAVE_THREADS, BYTES}),
					 DRIVER_SUCCESS);
	gpu_download(f->gpu, f->words.host, f->words.device, BYTES);
	return gpu_wait(f->gpu);
}

static void
expect_fault(Fixture *f, const char *words)
{
	assert_false(gpu_wait(f->gpu));
	expect_error(&f->gpu->failure, INFER_ERR_DEVICE_FAULT, words);
	close_fixture(f);
}

static void
a_kernel_that_behaves(void **state)
{
	Fixture f = open_fixture("");

	assert_true(run(&f, f.words.device, BEHAVES, 1));
	for (int i = 0; i < MISBEHAVE_THREADS; i++)
		assert_int_equal(((uint32_t *) f.words.host)[i], (i ^ 1) * (i ^ 1) + (63 - i) * (63 - i));
	close_fixture(&f);
}

static void
kernels_that_do_not(void **state)
{
	static const char *const faults[] = {
		[READS_PAST_THE_END] = "thread 63: access of 4 bytes out of bounds",
		[WRITES_BEFORE_THE_START] = "thread 0: access of 4 bytes out of bounds",
		[READS_MISALIGNED] = "misaligned",
		[READS_PAST_SHARED_MEMORY] = "thread 0: access of 4 bytes out of bounds",
		[READS_UNWRITTEN_SHARED_MEMORY] = "nobody has written",
		[READS_BEFORE_A_BARRIER] = "nobody has written",
		[WRITES_BEFORE_A_BARRIER] = "races with thread",
		[TRUSTS_LANES_TO_KEEP_STEP] = "nobody has written",
		[SHUFFLES_IN_A_BRANCH] = "not where the rest of its warp waits",
		[SKIPS_A_BARRIER] = "not at the barrier",
	};

	for (Misdeed misdeed = BEHAVES + 1; misdeed < COUNT_OF(faults); misdeed++)
	{
		Fixture f = open_fixture("");

		assert_false(run(&f, f.words.device, misdeed, 1));
		expect_fault(&f, faults[misdeed]);
	}
}

static void
a_kernel_that_reads_host_memory(void **state)
{
	Fixture f = open_fixture("");

	assert_false(run(&f, f.words.host, BEHAVES, 1));
	expect_fault(&f, "host memory");
}

/* The last writer wins, so its number tells the order of blocks, of warps and of lanes. */
static void
a_race_in_global_memory_has_many_outcomes(void **state)
{
	uint32_t differing = 0;
	uint32_t first = 0;

	for (int seed = 0; seed < 20; seed++)
	{
		char settings[32];
		Fixture f;

		(void) snprintf(settings, sizeof settings, "seed=%d", seed);
		f = open_fixture(settings);
		assert_true(run(&f, f.words.device, RACES_IN_GLOBAL_MEMORY, 4));
		first = seed == 0 ? *(uint32_t *) f.words.host : first;
		differing |= first ^ *(uint32_t *) f.words.host;
		close_fixture(&f);
	}
	assert_int_equal(differing, 4 * MISBEHAVE_THREADS - 1);
}

static void
bad_launch_sizes(void **state)
{
	static const unsigned shapes[][5] = {
		{0, 1, 1, 64, 0}, {1, 0, 1, 64, 0}, {1, 65536, 1, 64, 0}, {1, 1, 65536, 64, 0},
		{1, 1, 1, 0, 0},  {1, 1, 1, 96, 0}, {1, 1, 1, 33, 0},	  {1, 1, 1, 64, (48 << 10) + 1},
	};
	Fixture f = open_fixture("");

	for (size_t i = 0; i < COUNT_OF(shapes); i++)
		assert_int_equal(launch(&f, (MisbehaveArguments){0}, shapes[i]), INVALID_VALUE);
	assert_int_equal(f.gpu->driver.cuFuncSetAttribute(f.kernel, DRIVER_MAX_SHARED_BYTES, 100 << 10),
					 INVALID_VALUE);
	close_fixture(&f);
}

static void
bad_copies(void **state)
{
	char pageable[BYTES] = {0};
	Fixture f = open_fixture("");

	gpu_upload(f.gpu, f.words.device, pageable, BYTES);
	expect_fault(&f, "not pinned");
	f = open_fixture("");
	gpu_download(f.gpu, f.words.host, (char *) f.words.device + 1, BYTES);
	expect_fault(&f, "out of bounds");
	f = open_fixture("");
	gpu_clear(f.gpu, f.words.device, BYTES + 1);
	expect_fault(&f, "out of bounds");
	f = open_fixture("");
	gpu_copy(f.gpu, f.words.device, (char *) f.words.device + 4, 8);
	expect_fault(&f, "overlap");
}

static void
bad_orders_of_calls(void **state)
{
	Fixture f = open_fixture("");
	DriverAddress address = 0;
	DriverGraph graph;

	assert_true(GPU_CALL(f.gpu, cuMemAlloc, &address, 4));
	assert_false(GPU_CALL(f.gpu, cuMemFree, address));
	expect_fault(&f, "while work is queued");
	f = open_fixture("");
	assert_false(GPU_CALL(f.gpu, cuMemFree, address));
	expect_fault(&f, "not allocated");
	f = open_fixture("");
	assert_true(GPU_CALL(f.gpu, cuStreamBeginCapture, f.gpu->stream, DRIVER_CAPTURE_THREAD_LOCAL));
	assert_false(gpu_wait(f.gpu));
	f.gpu->driver.cuStreamEndCapture(f.gpu->stream, &graph);
	expect_fault(&f, "being captured");
}

static void
nothing_happens_before_a_wait(void **state)
{
	Fixture f = open_fixture("");
	Mirror fresh = memory_mirror(&f.memory, 1, sizeof(float));

	*(uint32_t *) fresh.host = 0;
	gpu_download(f.gpu, fresh.host, fresh.device, sizeof(float));
	assert_int_equal(*(uint32_t *) fresh.host, 0);
	assert_true(gpu_wait(f.gpu));
	assert_int_equal(*(uint32_t *) fresh.host, UINT32_MAX); /* a NaN */
	close_fixture(&f);
}

static void
unchecked_use_of_device_memory_crashes(void **state)
{
	Fixture f = open_fixture("");

	for (int by_host = 0; by_host < 2; by_host++)
	{
		pid_t child = fork();
		int status;

		if (child == 0)
		{
			(void) signal(SIGSEGV, SIG_DFL);
			(void) signal(SIGBUS, SIG_DFL);
			setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
			_exit(by_host ? *(volatile char *) f.words.device
						  : run(&f, f.words.device, GOES_ROUND_THE_CHECKS, 1));
		}
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_true(WIFSIGNALED(status));
	}
	close_fixture(&f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_kernel_that_behaves),
		cmocka_unit_test(kernels_that_do_not),
		cmocka_unit_test(a_kernel_that_reads_host_memory),
		cmocka_unit_test(a_race_in_global_memory_has_many_outcomes),
		cmocka_unit_test(bad_launch_sizes),
		cmocka_unit_test(bad_copies),
		cmocka_unit_test(bad_orders_of_calls),
		cmocka_unit_test(nothing_happens_before_a_wait),
		cmocka_unit_test(unchecked_use_of_device_memory_crashes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
