/*
 * discretion.h
 *		Keeps the text of a statement that calls a model out of the server log.
 */
#ifndef INFER_PG_DISCRETION_H
#define INFER_PG_DISCRETION_H

extern void discretion_install_hooks(void);

/* What the client has sent may hold a prompt.  This lasts until its next message. */
extern void discretion_note_prompt(void);

#endif
