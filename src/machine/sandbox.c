/*
 * sandbox.c
 *		A seccomp filter that lists what a loaded CPU engine does.
 *
 * A call that is not listed fails, and does not kill: libc looks at files such as /etc/localtime
 * when it pleases, and does without them.  ENOSYS also makes it fall back from clone3, whose flags
 * a filter cannot read, to clone.
 */
#include "machine/sandbox.h"

#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The level of libseccomp's API at which the kernel knows SECCOMP_FILTER_FLAG_SPEC_ALLOW. */
#define API_WITH_SPEC_ALLOW 4

/* clang-format off */
static const int harmless_calls[] = {
	/* Memory.  qsort asks how much there is. */
	SCMP_SYS(brk), SCMP_SYS(madvise), SCMP_SYS(mmap), SCMP_SYS(mprotect), SCMP_SYS(mremap),
	SCMP_SYS(munmap), SCMP_SYS(sysinfo),
	/* Threads. */
	SCMP_SYS(exit), SCMP_SYS(exit_group), SCMP_SYS(futex), SCMP_SYS(getcpu), SCMP_SYS(getpid),
	SCMP_SYS(gettid), SCMP_SYS(rseq), SCMP_SYS(sched_getaffinity), SCMP_SYS(sched_yield),
	SCMP_SYS(set_robust_list),
	/* Signals. */
	SCMP_SYS(restart_syscall), SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask),
	SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack),
	/* Time and chance. */
	SCMP_SYS(clock_gettime), SCMP_SYS(clock_nanosleep), SCMP_SYS(getrandom), SCMP_SYS(getrusage),
	SCMP_SYS(gettimeofday), SCMP_SYS(nanosleep),
	/* Descriptors that are open. */
	SCMP_SYS(close), SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(pread64), SCMP_SYS(read),
	SCMP_SYS(recvfrom), SCMP_SYS(sendmsg), SCMP_SYS(write), SCMP_SYS(writev),
};
/* clang-format on */

/* Allows a call if these bits of its first argument have this value. */
static int
allow_if(scmp_filter_ctx filter, int call, scmp_datum_t bits, scmp_datum_t value)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
							SCMP_A0(SCMP_CMP_MASKED_EQ, bits, value));
}

/* Like libseccomp, it returns 0 or a negated errno. */
static int
load_filter(scmp_filter_ctx filter)
{
	int failure = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);

	for (size_t i = 0; i < COUNT_OF(harmless_calls) && failure == 0; i++)
		failure = seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless_calls[i], 0);
	if (failure != 0 ||
		(failure = allow_if(filter, SCMP_SYS(clone), CLONE_THREAD, CLONE_THREAD)) != 0 ||
		(failure = allow_if(filter, SCMP_SYS(sched_setaffinity), UINT32_MAX, 0)) != 0 ||
		(failure = allow_if(filter, SCMP_SYS(tgkill), UINT32_MAX, getpid())) != 0)
		return failure;

	/* Before Linux 5.16 a filter would also turn off store bypass, and slow every kernel down. */
	if (seccomp_api_get() >= API_WITH_SPEC_ALLOW)
		(void) seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	(void) seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	return seccomp_load(filter);
}

/* It is the server's, with HF_TOKEN and perhaps passwords in it. */
static void
wipe_environment(void)
{
	for (char **entry = environ; entry != NULL && *entry != NULL; entry++)
		explicit_bzero(*entry, strlen(*entry));
	clearenv();
}

bool
sandbox_enter(InferError *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int failure = filter != NULL ? load_filter(filter) : -ENOSYS;

	seccomp_release(filter);
	wipe_environment();
	errno = -failure;
	return failure == 0 || infer_fail_errno(err, "could not install a seccomp filter");
}
