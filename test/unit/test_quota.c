/*
 * test_quota.c
 *		The CPU quota, read from copies of what systemd and container runtimes set up.
 */
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "machine/quota.h"
#include "test/unit/scratch_folder.h"
#include "test/unit/support.h"

#define DISK "25 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define UNIFIED "30 25 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static void
put(void **state, const char *path, const char *text)
{
	const ScratchFolder *folder = *state;

	for (const char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;)
	{
		char parent[256];

		(void) snprintf(parent, sizeof parent, "%.*s", (int) (slash - path), path);
		mkdirat(folder->fd, parent, S_IRWXU);
	}
	scratch_folder_write(folder, path, slice_of(text));
}

static bool
quota_is(void **state, double cpus)
{
	return quota_cpus(((const ScratchFolder *) *state)->path) == cpus;
}

static void
version_2_takes_the_lowest_of_nested_limits(void **state)
{
	put(state, "proc/self/mountinfo", DISK UNIFIED);
	put(state, "proc/self/cgroup", "0::/system.slice/db.slice/postgresql@16:main.service\n");
	put(state, "cg/system.slice/db.slice/postgresql@16:main.service/cpu.max", "max 100000\n");
	put(state, "cg/user.slice/cpu.max", "1000 100000\n");
	assert_true(quota_is(state, INFINITY));
	put(state, "cg/system.slice/db.slice/postgresql@16:main.service/cpu.max", "800000 100000\n");
	assert_true(quota_is(state, 8));
	put(state, "cg/system.slice/cpu.max", "125000 50000\n");
	assert_true(quota_is(state, 2.5));
}

static void
a_namespace_has_its_limit_at_the_top(void **state)
{
	put(state, "proc/self/mountinfo", UNIFIED);
	put(state, "proc/self/cgroup", "0::/\n");
	put(state, "cg/cpu.max", "300000 100000\n");
	put(state, "cpu.max", "100000 100000\n");
	assert_true(quota_is(state, 3));
	put(state, "proc/self/cgroup", "0::/../outside\n");
	assert_true(quota_is(state, INFINITY));
}

static void
version_1_in_a_container_mounts_only_its_own_group(void **state)
{
	put(state, "proc/self/mountinfo",
		UNIFIED "41 25 0:31 /docker/a\\134x2db /set rw - cgroup cgroup rw,cpuset\n"
				"42 25 0:32 /docker/a\\134x2db /my\\040cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
	put(state, "proc/self/cgroup",
		"5:cpuset:/docker/a\\x2db\n4:cpu,cpuacct:/docker/a\\x2db/inner\n0::/\n");
	put(state, "set/inner/cpu.cfs_quota_us", "1000\n");
	put(state, "set/inner/cpu.cfs_period_us", "100000\n");
	put(state, "my cpu/cpu.cfs_quota_us", "400000\n");
	put(state, "my cpu/cpu.cfs_period_us", "100000\n");
	put(state, "my cpu/inner/cpu.cfs_quota_us", "-1\n");
	put(state, "my cpu/inner/cpu.cfs_period_us", "100000\n");
	assert_true(quota_is(state, 4));
	put(state, "my cpu/inner/cpu.cfs_quota_us", "150000\n");
	assert_true(quota_is(state, 1.5));
	put(state, "proc/self/cgroup", "4:cpu,cpuacct:/docker/a\\x2dbc\n");
	assert_true(quota_is(state, INFINITY));
}

static void
what_cannot_be_read_sets_no_limit(void **state)
{
	static const char *const limits[] = {"", "0 0", "100000", "100000 0", "-5 -5", "lots"};

	assert_true(quota_is(state, INFINITY));
	put(state, "proc/self/mountinfo", "\n - \n1 2 - cgroup2\n1 2 3 / /cg\\0 - cgroup\n" UNIFIED);
	assert_true(quota_is(state, INFINITY));
	put(state, "proc/self/cgroup", "\n0\n0:\n0::/\n");
	for (size_t i = 0; i < COUNT_OF(limits); i++)
	{
		put(state, "cg/cpu.max", limits[i]);
		assert_true(quota_is(state, INFINITY));
	}
	put(state, "cg/cpu.max", "200000 100000");
	assert_true(quota_is(state, 2));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_folder_test(version_2_takes_the_lowest_of_nested_limits),
		scratch_folder_test(a_namespace_has_its_limit_at_the_top),
		scratch_folder_test(version_1_in_a_container_mounts_only_its_own_group),
		scratch_folder_test(what_cannot_be_read_sets_no_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
