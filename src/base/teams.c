/*
 * teams.c
 *		Forms teams, and the order in which each helps the others.
 */
#include "base/teams.h"

#define FARTHEST 2

static int
end_of_node(const Seating *seating, int first)
{
	int end = first;

	while (end < seating->count && seating->seats[end].node == seating->seats[first].node)
		end++;
	return end;
}

static int
distance(const Seat *a, const Seat *b)
{
	if (a->node == b->node)
		return 0;
	return a->package == b->package ? 1 : FARTHEST;
}

/* Each begins with its own successor, so that they do not all descend on the same team. */
static void
rank_neighbours(const Seating *seating, Team *teams, int nteams, int self)
{
	const Seat *home = &seating->seats[teams[self].first];
	int count = 0;

	for (int far = 0; far <= FARTHEST; far++)
		for (int i = 0; i < nteams; i++)
		{
			int other = (self + i) % nteams;

			if (distance(home, &seating->seats[teams[other].first]) == far)
				teams[self].nearest[count++] = (uint8_t) other;
		}
}

int
teams_form(const Seating *seating, Team *teams)
{
	int nteams = 0;

	for (int first = 0; first < seating->count; first = teams[nteams++].end)
	{
		int left = end_of_node(seating, first) - first;

		teams[nteams].first = first;
		teams[nteams].end = first + left / DIVIDE_UP(left, TEAM_SEATS);
	}
	for (int team = 0; team < nteams; team++)
		rank_neighbours(seating, teams, nteams, team);
	return nteams;
}
