/*
 * regex_compile.c
 *		From a regular expression's tree to an automaton, by way of a nondeterministic one.
 */
#include "grammar/regex.h"

#define MAX_STEPS 200000
#define MATCH 0 /* the step that ends every path */

typedef enum StepKind
{
	STEP_MATCH,
	STEP_READ,
	STEP_FORK,
	STEP_BEGIN,
	STEP_END
} StepKind;

typedef struct Step
{
	StepKind kind;
	int next;
	int other; /* a fork's second way, or the number of the set to read */
} Step;

typedef VECTOR(int32_t) Integers;

typedef struct Nfa
{
	Build *build;
	Slice pattern;
	VECTOR(Step) steps;
	Numbering sets;		   /* each a list of firsts and lasts */
	Integers *set_classes; /* of each set */
	Alphabet alphabet;
	int *visited; /* the last search that met each step */
	int search;
	Integers stack;
} Nfa;

static int
add_step(Nfa *nfa, StepKind kind, int next, int other)
{
	if (nfa->steps.count == MAX_STEPS)
		build_too_complex(nfa->build);
	return PUSH(nfa->build, nfa->steps, (Step){kind, next, other});
}

static int
add_read(Nfa *nfa, const CharRange *ranges, int count, int next)
{
	static const CharRange none;
	const int32_t *bounds = (const int32_t *) (count > 0 ? ranges : &none);

	return add_step(nfa, STEP_READ, next, number_list(nfa->build, &nfa->sets, bounds, 2 * count));
}

static int add_regex(Nfa *nfa, const Regex *regex, int next);

static int
add_repeat(Nfa *nfa, const Regex *repeat, int next)
{
	const Regex *body = repeat->parts.items[0];
	int entry = next;
	int copies = repeat->min;

	if (repeat->max == UNBOUNDED)
	{
		int loop = add_step(nfa, STEP_FORK, next, next);
		int again = add_regex(nfa, body, loop);

		nfa->steps.items[loop].other = again;
		entry = copies-- > 0 ? again : loop;
	}
	else
		for (int i = repeat->min; i < repeat->max; i++)
			entry = add_step(nfa, STEP_FORK, add_regex(nfa, body, entry), next);
	for (int i = 0; i < copies; i++)
		entry = add_regex(nfa, body, entry);
	return entry;
}

/* Adds steps that match the regex and go on to "next", and returns the first. */
static int
add_regex(Nfa *nfa, const Regex *regex, int next)
{
	int entry = next;

	build_spend(nfa->build, 4);
	switch (regex->kind)
	{
		case REGEX_SET:
			return add_read(nfa, regex->set.items, regex->set.count, next);
		case REGEX_SEQUENCE:
			for (int i = regex->parts.count; i-- > 0;)
				entry = add_regex(nfa, regex->parts.items[i], entry);
			return entry;
		case REGEX_CHOICE:
			entry = add_regex(nfa, regex->parts.items[0], next);
			for (int i = 1; i < regex->parts.count; i++)
				entry =
					add_step(nfa, STEP_FORK, add_regex(nfa, regex->parts.items[i], next), entry);
			return entry;
		case REGEX_REPEAT:
			return add_repeat(nfa, regex, next);
		case REGEX_BEGIN:
			return add_step(nfa, STEP_BEGIN, next, 0);
		case REGEX_END:
			return add_step(nfa, STEP_END, next, 0);
		default:
			build_fail(nfa->build, INFER_ERR_UNSUPPORTED,
					   "cannot enforce a lookahead past the start of regular expression \"%.*s\"",
					   SLICE_ARGS(nfa->pattern));
	}
}

/* Cuts the characters into spans at the edges of every set. */
static void
find_spans(Nfa *nfa)
{
	Integers edges = {0};

	for (int i = 0; i <= any_characters.alphabet.nspans; i++)
		PUSH(nfa->build, edges, any_characters.alphabet.starts[i]);
	for (int set = 0; set < nfa->sets.lists.count; set++)
		for (int i = 0; i < nfa->sets.lists.items[set].count; i++)
			PUSH(nfa->build, edges, nfa->sets.lists.items[set].values[i] + i % 2);
	build_spend(nfa->build, 20 * (int64_t) edges.count);
	nfa->alphabet.nspans = sort_distinct(edges.items, edges.count) - 1;
	nfa->alphabet.starts =
		build_keep(nfa->build, edges.items, nfa->alphabet.nspans + 1, sizeof(int32_t));
}

/* For each span, the sets that hold it. */
static Integers *
find_holders(Nfa *nfa)
{
	const Alphabet *alphabet = &nfa->alphabet;
	Integers *holders = SCRATCH(nfa->build, Integers, alphabet->nspans);

	for (int set = 0; set < nfa->sets.lists.count; set++)
	{
		Numbered bounds = nfa->sets.lists.items[set];

		for (int i = 0; i < bounds.count; i += 2)
			for (int span = alphabet_span(alphabet, bounds.values[i]);
				 alphabet->starts[span] <= bounds.values[i + 1]; span++)
				PUSH(nfa->build, holders[span], set);
	}
	return holders;
}

/* Spans that lie in the same sets make a class. */
static void
find_classes(Nfa *nfa)
{
	Build *build = nfa->build;
	Alphabet *alphabet = &nfa->alphabet;
	const Integers *holders = find_holders(nfa);
	uint16_t *classes = KEEP(build, uint16_t, alphabet->nspans);
	Numbering distinct = {0};

	number_list(build, &distinct, (int32_t[]){-1}, 1);
	for (int span = 0; span < alphabet->nspans; span++)
		if (alphabet_class(&any_characters.alphabet, alphabet->starts[span]) != 0)
			classes[span] =
				number_list(build, &distinct, holders[span].count > 0 ? holders[span].items : &span,
							holders[span].count);
	if (distinct.lists.count > UINT16_MAX)
		build_too_complex(build);
	alphabet->classes = classes;
	alphabet->nclasses = distinct.lists.count;
	alphabet_complete(build, alphabet);
	nfa->set_classes = SCRATCH(build, Integers, nfa->sets.lists.count);
	for (int i = 1; i < alphabet->nclasses; i++)
		for (int j = 0; j < distinct.lists.items[i].count; j++)
			PUSH(build, nfa->set_classes[distinct.lists.items[i].values[j]], i);
}

/*
 * Follows the steps that read nothing, and says whether they lead to a match.  If the text goes on,
 * "moves" gets, for each class, the steps that reading it leads to; NULL says that it ends here.
 */
static bool
explore(Nfa *nfa, Numbered from, bool at_start, Integers *moves)
{
	Build *build = nfa->build;

	nfa->search++;
	for (int i = 0; i < from.count; i++)
		PUSH(build, nfa->stack, from.values[i]);
	while (nfa->stack.count > 0)
	{
		int at = nfa->stack.items[--nfa->stack.count];
		Step step = nfa->steps.items[at];

		if (nfa->visited[at] == nfa->search)
			continue;
		nfa->visited[at] = nfa->search;
		build_spend(build, 3);
		if (step.kind == STEP_FORK)
			PUSH(build, nfa->stack, step.other);
		if (step.kind == STEP_FORK || (step.kind == STEP_BEGIN && at_start) ||
			(step.kind == STEP_END && moves == NULL))
			PUSH(build, nfa->stack, step.next);
		if (step.kind == STEP_READ && moves != NULL)
			for (int i = 0; i < nfa->set_classes[step.other].count; i++)
				PUSH(build, moves[nfa->set_classes[step.other].items[i]], step.next);
	}
	return nfa->visited[MATCH] == nfa->search;
}

/* A state is the set of steps that the last character led to. */
static const Automaton *
determinize(Nfa *nfa, int entry, bool to_the_end)
{
	Build *build = nfa->build;
	Integers *moves = SCRATCH(build, Integers, nfa->alphabet.nclasses);
	Numbering states = {0};
	VECTOR(uint16_t) next = {0};
	VECTOR(bool) accepts = {0};

	nfa->visited = SCRATCH(build, int, nfa->steps.count);
	number_list(build, &states, &entry, 0);
	number_list(build, &states, &entry, 1);
	for (int state = 0; state < states.lists.count; state++)
	{
		Numbered steps = states.lists.items[state];
		bool settled = explore(nfa, steps, state == START, moves) && !to_the_end;

		PUSH(build, accepts, explore(nfa, steps, state == START, NULL));
		for (int i = 0; i < nfa->alphabet.nclasses; i++)
		{
			int to = DEAD;

			build_spend(build, 1 + 8 * (int64_t) moves[i].count);
			if (settled && i > 0)
				to = number_list(build, &states, (int32_t[]){MATCH}, 1);
			else if (moves[i].count > 0)
				to = number_list(build, &states, moves[i].items,
								 sort_distinct(moves[i].items, moves[i].count));
			PUSH(build, next, to);
			moves[i].count = 0;
		}
		if (states.lists.count > MAX_STATES)
			build_too_complex(build);
	}
	return automaton_create(build, &nfa->alphabet, accepts.count, next.items, accepts.items);
}

static const Automaton *
compile_tree(Build *build, Slice pattern, const Regex *regex, bool from_the_start, bool to_the_end)
{
	Nfa nfa = {.build = build, .pattern = pattern};
	int entry = add_regex(&nfa, regex, add_step(&nfa, STEP_MATCH, 0, 0));

	if (!from_the_start)
	{
		int skip;

		entry = add_step(&nfa, STEP_FORK, entry, 0);
		skip = add_read(&nfa, &(CharRange){0, MAX_CHARACTER}, 1, entry);
		nfa.steps.items[entry].other = skip;
	}
	/* No move may lead back to START, where alone "^" holds. */
	entry = add_step(&nfa, STEP_FORK, entry, entry);
	find_spans(&nfa);
	find_classes(&nfa);
	return determinize(&nfa, entry, to_the_end);
}

/* Lookaheads at the start of the text are conditions on all of it, with automata of their own. */
const Automaton *
regex_compile(Build *build, Slice pattern, bool whole)
{
	Regex *regex = regex_parse(build, pattern);
	const Automaton *allowed = &any_characters;
	bool anchored = whole;

	for (; regex->kind == REGEX_SEQUENCE && regex->parts.count > 0; regex->parts.count--)
	{
		const Regex *first = regex->parts.items[0];

		if (first->kind == REGEX_BEGIN)
			anchored = true;
		else if (anchored && (first->kind == REGEX_AHEAD || first->kind == REGEX_NOT_AHEAD))
			allowed = (first->kind == REGEX_AHEAD ? automaton_intersect : automaton_subtract)(
				build, allowed, compile_tree(build, pattern, first->parts.items[0], true, false));
		else
			break;
		regex->parts.items++;
	}
	return automaton_intersect(build, allowed,
							   compile_tree(build, pattern, regex, anchored, whole));
}
