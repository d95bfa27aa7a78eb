/*
 * board.h
 *		The shared memory through which backends, the launcher and runners tell each other of work.
 *
 * It is only ever a hint: the work itself is in tables, where the launcher's sweeps find it.
 */
#ifndef INFER_PG_JOBS_BOARD_H
#define INFER_PG_JOBS_BOARD_H

#include "datatype/timestamp.h"
#include "storage/latch.h"

#define MAX_RUNNERS 64
#define MAX_NOTICES 128

/* What one runner serves.  With no owner it surveys the database, to find which roles have work. */
typedef struct Beat
{
	Oid database;
	Oid owner;
} Beat;

static inline bool
beat_equal(Beat a, Beat b)
{
	return a.database == b.database && a.owner == b.owner;
}

/* A beat will have work at that time. */
typedef struct Notice
{
	Beat beat;
	TimestampTz due;
} Notice;

typedef struct Listener
{
	Latch *latch; /* NULL in a free place */
	Beat beat;
	bool rung;
	bool dismissed;
} Listener;

/* All zeroes is an empty board. */
typedef struct Board
{
	Latch *launcher;
	bool overflowed;
	int notice_count;
	Notice notices[MAX_NOTICES];
	Listener listeners[MAX_RUNNERS];
} Board;

/* Rings the beat's runner if the work is due, or else tells the launcher.  Safe after commit. */
extern void board_post(Beat beat, TimestampTz due);
extern bool board_is_crowded(void);

/* For the launcher. */
extern void board_set_launcher(Latch *latch);
/* Returns how many it has copied.  *overflowed says that some were lost. */
extern int board_take_notices(Notice notices[MAX_NOTICES], bool *overflowed);
/* Returns false if the beat has no runner that listens. */
extern bool board_ring(Beat beat);
/* Asks a runner to finish what it has in hand, and make way. */
extern void board_dismiss(Beat beat);

/* For a runner. */
extern void board_listen(Beat beat);
/* Returns this runner's flags. */
extern Listener board_look(bool clear_ring);
/* Posts its beat for "due", or for now if it was rung since it last looked. */
extern void board_leave(TimestampTz due);

#endif
