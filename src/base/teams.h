/*
 * teams.h
 *		Groups a pool's seats into small teams of near neighbours.
 *
 * A thread reads the state of each member of its own team, but only a summary of another team, so
 * the cost of a run's end grows with the number of teams and not with that of threads.
 */
#ifndef INFER_TEAMS_H
#define INFER_TEAMS_H

#include "base/seating.h"

#define TEAM_SEATS 8

/* Consecutive seats, all on one node. */
typedef struct Team
{
	int first;
	int end;
	/* Every team: itself, then those of its node, of its package, and the rest. */
	uint8_t nearest[POOL_MAX_THREADS];
} Team;

/* There must be room for a team for each seat.  Returns their number. */
extern int teams_form(const Seating *seating, Team *teams);

#endif
