/*
 * intake.h
 *		The thread that reads the worker's frames.
 *
 * It answers the requests that need no forward pass, and posts the rest as ready jobs, so a
 * step never waits for a template or the tokenizer, nor they for a step.
 */
#ifndef INFER_INTAKE_H
#define INFER_INTAKE_H

#include "cli/serve/mailbox.h"
#include "engine/prompt/prompter.h"

typedef struct Intake
{
	Prompter prompter;
	Mailbox *mailbox;
	Link unfinished; /* requests of which frames are still to come */
} Intake;

/* A thread's main function.  It ends the process when the socket closes. */
extern void *intake_main(void *intake);

#endif
