/*
 * board.c
 *		The shared memory through which backends, the launcher and runners tell each other of work.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "pg/jobs/board.h"
#include "pg/shared.h"

static Listener *my_place;

static Board *
lock_board(void)
{
	LWLockAcquire(shared->board_lock, LW_EXCLUSIVE);
	return &shared->board;
}

static void
unlock_and_wake(Latch *latch)
{
	LWLockRelease(shared->board_lock);
	if (latch != NULL)
		SetLatch(latch);
}

static Listener *
find_listener(Board *board, Beat beat)
{
	for (int i = 0; i < MAX_RUNNERS; i++)
		if (board->listeners[i].latch != NULL && beat_equal(board->listeners[i].beat, beat))
			return &board->listeners[i];
	return NULL;
}

/* One that is rung already needs no signal, which spares a busy table's writers a system call. */
bool
board_ring(Beat beat)
{
	Listener *listener = find_listener(lock_board(), beat);
	Latch *latch = NULL;

	if (listener != NULL && !listener->rung)
	{
		listener->rung = true;
		latch = listener->latch;
	}
	unlock_and_wake(latch);
	return listener != NULL;
}

void
board_dismiss(Beat beat)
{
	Listener *listener = find_listener(lock_board(), beat);

	if (listener != NULL)
		listener->dismissed = true;
	unlock_and_wake(listener != NULL ? listener->latch : NULL);
}

void
board_post(Beat beat, TimestampTz due)
{
	Board *board;
	int i = 0;

	if (due == DT_NOEND || (due <= GetCurrentTimestamp() && board_ring(beat)))
		return;
	board = lock_board();
	while (i < board->notice_count && !beat_equal(board->notices[i].beat, beat))
		i++;
	if (i < board->notice_count)
		board->notices[i].due = Min(board->notices[i].due, due);
	else if (i < MAX_NOTICES)
		board->notices[board->notice_count++] = (Notice){beat, due};
	else
		board->overflowed = true;
	unlock_and_wake(board->launcher);
}

bool
board_is_crowded(void)
{
	bool crowded = lock_board()->notice_count > MAX_NOTICES / 2;

	unlock_and_wake(NULL);
	return crowded;
}

void
board_set_launcher(Latch *latch)
{
	lock_board()->launcher = latch;
	unlock_and_wake(NULL);
}

int
board_take_notices(Notice notices[MAX_NOTICES], bool *overflowed)
{
	Board *board = lock_board();
	int count = board->notice_count;

	memcpy(notices, board->notices, count * sizeof(Notice));
	*overflowed = board->overflowed;
	board->notice_count = 0;
	board->overflowed = false;
	unlock_and_wake(NULL);
	return count;
}

/* The runners of a launcher that has just exited may still hold the places. */
void
board_listen(Beat beat)
{
	Board *board = lock_board();

	for (int i = 0; i < MAX_RUNNERS && my_place == NULL; i++)
		if (board->listeners[i].latch == NULL)
		{
			my_place = &board->listeners[i];
			*my_place = (Listener){.latch = MyLatch, .beat = beat};
		}
	unlock_and_wake(NULL);
	if (my_place == NULL)
		elog(ERROR, "too many infer job runners");
}

Listener
board_look(bool clear_ring)
{
	Listener seen;

	(void) lock_board();
	seen = *my_place;
	my_place->rung = seen.rung && !clear_ring;
	unlock_and_wake(NULL);
	return seen;
}

void
board_leave(TimestampTz due)
{
	Listener last;

	(void) lock_board();
	last = *my_place;
	my_place->latch = NULL;
	unlock_and_wake(NULL);
	board_post(last.beat, last.rung ? GetCurrentTimestamp() : due);
}
