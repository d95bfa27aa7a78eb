/*
 * xlocale.h
 *		For a server that was built against glibc 2.25 or older, whose c.h includes this file.
 *
 * The compiler looks here last, so a system that has the header uses its own.
 */
#include <locale.h>
