/*
 * intake.h
 *		The thread that reads the worker's frames.
 *
 * It parses nothing, and leaves each whole request to a lane.  So neither a step nor a
 * cancellation ever waits for a template, a schema or the tokenizer.
 */
#ifndef INFER_INTAKE_H
#define INFER_INTAKE_H

#include "cli/serve/desk.h"
#include "cli/serve/mailbox.h"
#include "engine/prompt/lanes.h"

typedef struct Intake
{
	Mailbox *mailbox;
	Link unfinished; /* requests of which frames are still to come */
	Lanes lanes;
	Desk desks[NLANES];
	double last_heartbeat;
} Intake;

/* Starts the thread and its lanes.  It ends the process when the socket closes. */
extern bool intake_start(Intake *intake, Mailbox *mailbox, const EngineInfo *info, const Gguf *gguf,
						 InferError *err);

#endif
