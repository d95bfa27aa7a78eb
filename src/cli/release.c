/*
 * release.c
 *		This program's release, as it tells the library.
 *
 * A new release can be installed under a running server.  Its program then touches nothing, since
 * the arguments and the reports may have changed their meaning.
 */
#include "cli/release.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wire/frame.h"

static const WireHelloFrame frame = {{.kind = WIRE_HELLO, .len = sizeof(WireHello)},
									 {WIRE_PROTOCOL, INFER_VERSION}};

void
release_say_hello(int fd)
{
	(void) !write(fd, &frame, sizeof frame);
}

void
release_check_library(int fd)
{
	const char *library = getenv(WIRE_RELEASE_VARIABLE);
	char ours[2 * sizeof(WireHello)];

	infer_set_text(ours, sizeof ours, WIRE_RELEASE_FORMAT, frame.hello.version,
				   frame.hello.protocol);
	if (library == NULL || strcmp(library, ours) == 0)
		return;
	release_say_hello(fd);
	exit(EXIT_FAILURE); /* the library reports it */
}
