/*
 * test_sandbox.c
 *		What a process can and cannot do once it has entered the sandbox.
 *
 * Each deed is done in a child, first without the sandbox, so that a refusal is the sandbox's.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine/sandbox.h"
#include "test/unit/support.h"

enum
{
	DONE = 10,
	REFUSED,
	NO_SANDBOX
};

typedef bool (*Deed)(void);

static pthread_barrier_t entered;
static int pair[2];
static const char *secret;

static bool
open_a_file(void)
{
	return open("Makefile", O_RDONLY | O_CLOEXEC) >= 0;
}

static bool
look_at_a_path(void)
{
	struct stat status;

	return stat("Makefile", &status) == 0 || access("Makefile", R_OK) == 0;
}

static bool
make_a_socket(void)
{
	return socket(AF_INET, SOCK_STREAM, 0) >= 0 || socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool
start_a_process(void)
{
	pid_t pid = fork();

	if (pid == 0)
		_exit(0);
	return pid > 0;
}

static bool
run_a_program(void)
{
	execl("/bin/sh", "sh", "-c", "exit 10", (char *) NULL);
	return false;
}

static bool
signal_the_parent(void)
{
	static pid_t parent;

	/* The test's own process calls this first. */
	if (parent == 0)
		parent = getpid();
	return kill(parent, 0) == 0 || tgkill(parent, parent, 0) == 0;
}

static bool
read_the_environment(void)
{
	return getenv("HF_TOKEN") != NULL || secret[0] != '\0';
}

static void *
use_the_socket(void *unused)
{
	char byte = 'x';
	struct iovec part = {&byte, 1};

	return sendmsg(pair[0], &(struct msghdr){.msg_iov = &part, .msg_iovlen = 1}, 0) == 1 &&
				   recv(pair[1], &byte, 1, 0) == 1
			   ? pair
			   : NULL;
}

static bool
work_as_an_engine(void)
{
	void *block = calloc(1, 64 << 20);
	void *result = NULL;
	pthread_t thread;
	cpu_set_t cpus;
	bool done = block != NULL && pthread_create(&thread, NULL, use_the_socket, NULL) == 0 &&
				pthread_join(thread, &result) == 0 && result != NULL &&
				sched_getaffinity(0, sizeof cpus, &cpus) == 0 &&
				sched_setaffinity(0, sizeof cpus, &cpus) == 0 && raise(SIGCONT) == 0;

	free(block);
	return done;
}

static void *
do_once_entered(void *deed)
{
	pthread_barrier_wait(&entered);
	_exit((*(Deed *) deed)() ? DONE : REFUSED);
}

/* The deed is done by a thread that was running before, and is not the one that enters. */
static int
outcome_of(Deed deed, bool sandboxed)
{
	pid_t child = fork();
	int status = 0;

	if (child == 0)
	{
		pthread_t thread;
		InferError err;

		pthread_barrier_init(&entered, NULL, 2);
		pthread_create(&thread, NULL, do_once_entered, &deed);
		if (sandboxed && !sandbox_enter(&err))
			_exit(NO_SANDBOX);
		pthread_barrier_wait(&entered);
		pthread_join(thread, NULL);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	if (WEXITSTATUS(status) == NO_SANDBOX)
		skip();
	return WEXITSTATUS(status);
}

static void
the_world_is_out_of_reach(void **state)
{
	static const Deed deeds[] = {open_a_file,		  look_at_a_path, make_a_socket,
								 start_a_process,	  run_a_program,  signal_the_parent,
								 read_the_environment};

	setenv("HF_TOKEN", "hf_secret", true);
	secret = getenv("HF_TOKEN");
	assert_true(signal_the_parent());
	for (size_t i = 0; i < COUNT_OF(deeds); i++)
	{
		assert_int_equal(outcome_of(deeds[i], false), DONE);
		assert_int_equal(outcome_of(deeds[i], true), REFUSED);
	}
}

static void
threads_memory_and_open_sockets_work(void **state)
{
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
	assert_int_equal(outcome_of(work_as_an_engine, true), DONE);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_world_is_out_of_reach),
		cmocka_unit_test(threads_memory_and_open_sockets_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
