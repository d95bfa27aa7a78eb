/*
 * release.h
 *		This program's release, as it tells the library.
 */
#ifndef INFER_CLI_RELEASE_H
#define INFER_CLI_RELEASE_H

/* Exits, having said HELLO there, if a library of another release has started this process. */
extern void release_check_library(int fd);

/* Writes the HELLO frame.  If nobody is listening, the next write finds out. */
extern void release_say_hello(int fd);

#endif
