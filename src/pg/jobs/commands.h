/*
 * commands.h
 *		The utility commands that concern jobs but fire no trigger.
 */
#ifndef INFER_PG_JOBS_COMMANDS_H
#define INFER_PG_JOBS_COMMANDS_H

extern void commands_install_hooks(void);

#endif
