/*
 * program.c
 *		Starts and ends infer-engine, which is installed beside postgres.
 */
#include "postgres.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"

#include "pg/program.h"

/*
 * exec keeps ignored and blocked signals, and the server signals whole process groups, so the
 * child gets defaults and a group of its own.
 */
static int
spawn_detached(const char *path, const char *const *argv, const posix_spawn_file_actions_t *actions,
			   pid_t *pid)
{
	posix_spawnattr_t attributes;
	sigset_t signals;
	int failure = posix_spawnattr_init(&attributes);

	if (failure != 0)
		return failure;
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
											  POSIX_SPAWN_SETSIGMASK);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	failure = posix_spawn(pid, path, actions, &attributes, (char *const *) argv, environ);
	posix_spawnattr_destroy(&attributes);
	return failure;
}

/* Returns 0 or an errno. */
static int
spawn_with_fds(const char *path, const char *const *argv, const int *fds, int nfds, int first_fd,
			   pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int copies[PROGRAM_MAX_FDS];
	int ncopies = 0;
	int failure = posix_spawn_file_actions_init(&actions);

	Assert(nfds <= PROGRAM_MAX_FDS);
	if (failure != 0)
		return failure;

	/* Go through higher numbers, or one dup2 could overwrite the source of the next. */
	for (int i = 0; i < nfds && failure == 0; i++)
	{
		int copy = fcntl(fds[i], F_DUPFD_CLOEXEC, first_fd + nfds);

		if (copy < 0)
			failure = errno;
		else
		{
			copies[ncopies++] = copy;
			failure = posix_spawn_file_actions_adddup2(&actions, copy, first_fd + i);
		}
	}
	if (failure == 0)
		failure = spawn_detached(path, argv, &actions, pid);

	for (int i = 0; i < ncopies; i++)
		close(copies[i]);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

bool
program_start(const char *const *argv, const int *fds, int nfds, int first_fd, pid_t *pid,
			  InferError *err)
{
	char path[MAXPGPATH];
	char release[2 * sizeof(WireHello)];

	snprintf(release, sizeof release, WIRE_RELEASE_FORMAT, INFER_VERSION, WIRE_PROTOCOL);
	strlcpy(path, my_exec_path, sizeof path);
	get_parent_directory(path);
	join_path_components(path, path, PROGRAM_NAME);

	if (setenv(WIRE_RELEASE_VARIABLE, release, true) == 0 &&
		(errno = spawn_with_fds(path, argv, fds, nfds, first_fd, pid)) == 0)
		return true;
	infer_fail_errno(err, "could not start program \"%s\"", PROGRAM_NAME);
	return infer_hint(err, "\"make install\" puts it in the directory that holds postgres.");
}

bool
program_reap(pid_t pid, int timeout_ms, int *status)
{
	for (int waited_ms = 0; waitpid(pid, status, WNOHANG) == 0; waited_ms++)
	{
		if (waited_ms >= timeout_ms)
			return false;
		pg_usleep(1000);
	}
	return true;
}

bool
program_mismatch(const WireHello *its, InferError *err)
{
	infer_fail(err, INFER_ERR_UNSUPPORTED, "program \"%s\" does not match the loaded library",
			   PROGRAM_NAME);
	if (its != NULL)
		infer_detail(err,
					 "The library is release %s with protocol %d, and the program is release %.*s "
					 "with protocol %u.",
					 INFER_VERSION, WIRE_PROTOCOL, (int) sizeof its->version, its->version,
					 its->protocol);
	else
		infer_detail(err, "The library is release %s with protocol %d.", INFER_VERSION,
					 WIRE_PROTOCOL);
	return infer_hint(err, "Install both from one release, then restart the server.");
}
