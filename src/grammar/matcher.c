/*
 * matcher.c
 *		Follows one answer, token by token.
 */
#include "base/alloc.h"
#include "grammar/compiler.h"
#include "grammar/ending.h"
#include "grammar/mask.h"
#include "text/utf8.h"

#define MAX_ANSWER_BYTES (16 << 20)
/* A mark is a string with its quotes and what follows it: `"", ` at least. */
#define BYTES_PER_MARK 3

typedef struct Progress
{
	int ntokens;
	int next_item; /* where in the text the search for one goes on */
	bool ended;	   /* by a token that ends generation */
} Progress;

struct Matcher
{
	Grammar *grammar;
	const Lexicon *lexicon;
	int max_tokens;
	int max_bytes;
	bool needs_space; /* its shortest answer starts with one */
	bool skips_space;
	Machine machine;
	Masker masker;
	Track track;
	Progress progress;
	State saved;
	Progress saved_progress;
	char *saved_memory;
	Track trial; /* for looking ahead */
	int *sizes;
	Token *tokens;		 /* handed out */
	Token *trial_tokens; /* only counted */
	void *memory;
};

static void *
carve(char *memory, size_t *used, size_t count, size_t size)
{
	size_t start = *used;

	*used += ROUND_UP(count * size, _Alignof(max_align_t));
	return memory != NULL ? memory + start : NULL;
}

static void
carve_track(Track *track, const Matcher *matcher, char *memory, size_t *used)
{
	int width = matcher->machine.width;

	track->limit = STACK_BYTES(width);
	for (int i = 0; i < 2; i++)
		track->halves[i] = carve(
			memory, used, 1, track->limit + (matcher->lexicon->longest + 2) * STEP_BYTES(width));
}

/* Points the matcher's buffers into the memory, if there is any yet, and returns their size. */
static size_t
lay_out(Matcher *matcher, char *memory)
{
	size_t text_bytes = (size_t) matcher->max_bytes + MAX_PIECE + ENDING_SLACK;
	size_t used = 0;

	matcher->masker.memory =
		carve(memory, &used, (MEMO_COUNT + 1) * matcher->lexicon->nwords, sizeof(uint64_t));
	matcher->sizes = carve(memory, &used, 2 * (size_t) matcher->machine.width, sizeof(int));
	matcher->tokens = carve(memory, &used, matcher->max_tokens, sizeof(Token));
	matcher->trial_tokens = carve(memory, &used, matcher->max_tokens, sizeof(Token));
	matcher->machine.text = carve(memory, &used, text_bytes, 1);
	matcher->machine.marks = carve(memory, &used, text_bytes / BYTES_PER_MARK + 1, sizeof(Mark));
	matcher->saved_memory = carve(memory, &used, 1, STACK_BYTES(matcher->machine.width));
	carve_track(&matcher->track, matcher, memory, &used);
	carve_track(&matcher->trial, matcher, memory, &used);
	return used;
}

/* The tokens of the shortest ending from a state, if there are at most "room"; else a failure. */
static int
find_ending(Matcher *matcher, const State *state, Token *tokens, int room)
{
	int limit =
		(int) MIN_OF(state->len + (int64_t) room * matcher->lexicon->longest, matcher->max_bytes);
	EndingResult result;

	track_start(&matcher->trial, state);
	result = write_ending(&matcher->machine, &matcher->trial, limit, matcher->sizes);
	if (result != ENDING_WRITTEN)
		return result;
	return lexicon_cut(
		matcher->lexicon,
		(Slice){matcher->machine.text + state->len, matcher->trial.state.len - state->len}, tokens,
		room);
}

static bool
start_matcher(Matcher *matcher, InferError *err)
{
	const Grammar *grammar = matcher->grammar;
	int shortest;

	/* Not zeroed: most of it is for the worst case, and is never touched. */
	matcher->memory = infer_realloc(NULL, 1, lay_out(matcher, NULL), err);
	if (matcher->memory == NULL)
		return false;
	lay_out(matcher, matcher->memory);
	matcher->track.state =
		machine_start(grammar->root, grammar->syntax == GRAMMAR_REGEX, matcher->track.halves[0]);
	matcher_save(matcher);
	shortest = find_ending(matcher, &matcher->track.state, matcher->tokens, matcher->max_tokens);
	matcher->needs_space = shortest > 0 && matcher->machine.text[0] == ' ';
	if (shortest >= 0)
		return true;
	if (shortest == ENDING_TOO_COMPLEX)
	{
		infer_fail(err, INFER_ERR_TOO_COMPLEX, "schema is too complex");
		infer_detail(err, "Its shortest answer, of about %d characters, is too hard to find.",
					 grammar->root->size);
		return infer_hint(err, "Lower its minimum lengths and counts.");
	}
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "max_tokens is too small for any valid answer");
	infer_detail(err, "The shortest has about %d characters, which do not fit in %d token%s.",
				 grammar->root->size, matcher->max_tokens, matcher->max_tokens == 1 ? "" : "s");
	return infer_hint(err, "Raise max_tokens, or require less.");
}

Matcher *
matcher_create(Grammar *grammar, int max_tokens, InferError *err)
{
	const Lexicon *lexicon = &grammar->compiler->lexicon;
	Matcher *matcher = infer_alloc(1, sizeof *matcher, err);

	if (matcher == NULL)
		return NULL;
	matcher->grammar = counted_hold(&grammar->counted);
	matcher->lexicon = lexicon;
	matcher->max_tokens = MIN_OF(MAX_OF(max_tokens, 0), MAX_ANSWER_BYTES / lexicon->longest);
	matcher->max_bytes = matcher->max_tokens * lexicon->longest;
	matcher->machine.width = grammar->width;
	matcher->masker = (Masker){.lexicon = lexicon, .machine = &matcher->machine};
	if (start_matcher(matcher, err))
		return matcher;
	matcher_free(matcher);
	return NULL;
}

void
matcher_free(Matcher *matcher)
{
	if (matcher == NULL)
		return;
	grammar_release(matcher->grammar);
	infer_free(matcher->memory);
	infer_free(matcher);
}

bool
matcher_skip_space(Matcher *matcher)
{
	matcher->skips_space = !matcher->needs_space;
	return matcher->skips_space;
}

static bool
awaits_space(const Matcher *matcher)
{
	return matcher->skips_space && matcher->progress.ntokens == 0;
}

static int
tokens_left(const Matcher *matcher)
{
	return matcher->max_tokens - matcher->progress.ntokens;
}

bool
matcher_may_end(Matcher *matcher)
{
	return machine_may_end(&matcher->machine, &matcher->track.state);
}

void
matcher_mask(Matcher *matcher, uint64_t *mask)
{
	const Vocabulary *vocabulary = tokenizer_vocabulary(matcher->lexicon->tokenizer);

	if (matcher->progress.ended)
		memset(mask, 0, matcher->lexicon->nwords * sizeof(uint64_t));
	else if (awaits_space(matcher))
		find_mask_past_space(&matcher->masker, &matcher->track.state, mask);
	else
		find_mask(&matcher->masker, &matcher->track.state, mask);
	if (matcher_may_end(matcher))
		for (int i = 0; i < vocabulary->nenders; i++)
			mask_allow(mask, vocabulary->enders[i]);
}

static bool
commit_ender(Matcher *matcher, Token token)
{
	const Vocabulary *vocabulary = tokenizer_vocabulary(matcher->lexicon->tokenizer);

	for (int i = 0; i < vocabulary->nenders; i++)
		if (vocabulary->enders[i] == token && matcher_may_end(matcher))
		{
			matcher->progress.ended = true;
			matcher->progress.ntokens++;
			return true;
		}
	return false;
}

/* A quote or a sign must leave room for a token more, or the ending would make up all the value. */
static bool
leaves_an_ending(Matcher *matcher, const State *after)
{
	bool is_bare = after->phase == PHASE_STRING
					   ? after->len == after->start
					   : after->phase == PHASE_NUMBER && after->numeral.part == NUMBER_START;
	int room = tokens_left(matcher) - (is_bare ? 2 : 1);

	return room >= 0 && find_ending(matcher, after, matcher->trial_tokens, room) >= 0;
}

/* The state after a token that the lexicon offers.  False if the grammar forbids it. */
static bool
read_token(Matcher *matcher, Token token, State *state)
{
	Slice piece = tokenizer_piece(matcher->lexicon->tokenizer, token);

	*state = matcher->track.state;
	for (size_t i = awaits_space(matcher) && piece.data[0] == ' '; i < piece.len; i++)
	{
		State before = *state;

		if (!machine_step(&matcher->machine, &before, piece.data[i], state))
			return false;
	}
	return true;
}

static bool
commit(Matcher *matcher, Token token, bool closable)
{
	State state;

	if (tokens_left(matcher) == 0)
		return false;
	if (matcher->progress.ended || !lexicon_offers(matcher->lexicon, token))
		return commit_ender(matcher, token);
	if (!read_token(matcher, token, &state) || (closable && !leaves_an_ending(matcher, &state)))
		return false;
	track_advance(&matcher->track, &state);
	matcher->progress.ntokens++;
	return true;
}

bool
matcher_commit(Matcher *matcher, Token token)
{
	return commit(matcher, token, false);
}

bool
matcher_commit_closable(Matcher *matcher, Token token)
{
	return commit(matcher, token, true);
}

/* NULL unless a string or a number is open. */
static const Closers *
open_closers(const Matcher *matcher)
{
	const Closers *closers = matcher->grammar->compiler->closers;
	Phase phase = matcher->track.state.phase;

	if (phase == PHASE_STRING)
		return &closers[OPEN_STRING];
	return phase == PHASE_NUMBER ? &closers[OPEN_NUMBER] : NULL;
}

void
matcher_choices(Matcher *matcher, uint64_t *mask)
{
	const Closers *closers = open_closers(matcher);

	matcher_mask(matcher, mask);
	if (closers != NULL)
		closers_allow(closers, mask);
}

Token
matcher_stand_in(Matcher *matcher, Token token)
{
	const Closers *closers = open_closers(matcher);
	const Closer *closer = closers != NULL ? closers_find(closers, token) : NULL;
	State after;

	if (closer == NULL || read_token(matcher, token, &after))
		return token;
	for (int i = 0; i < closer->count; i++)
		if (read_token(matcher, closer->stand_ins[i], &after))
			return closer->stand_ins[i];
	return token;
}

int
matcher_ending(Matcher *matcher, const Token **tokens)
{
	*tokens = matcher->tokens;
	return find_ending(matcher, &matcher->track.state, matcher->tokens, tokens_left(matcher));
}

/* Counts the bytes that can come next, up to "enough", and gives the last. */
static int
count_next_bytes(const Machine *machine, const State *state, int enough, char *byte)
{
	ByteSet bytes = machine_next_bytes(state);
	int count = 0;

	for (int word = 0; word < 4; word++)
		for (uint64_t bits = bytes.words[word]; bits != 0 && count < enough; bits &= bits - 1)
		{
			char candidate = (char) (64 * word + __builtin_ctzll(bits));
			State next;

			if (machine_step(machine, state, candidate, &next))
			{
				*byte = candidate;
				count++;
			}
		}
	return count;
}

bool
matcher_must_end(Matcher *matcher)
{
	char byte;

	return matcher->progress.ended ||
		   (matcher_may_end(matcher) &&
			count_next_bytes(&matcher->machine, &matcher->track.state, 1, &byte) == 0);
}

/* Moves the trial track over the text that must come next, and returns it. */
static Slice
forced_text(Matcher *matcher)
{
	const Machine *machine = &matcher->machine;
	Track *trial = &matcher->trial;
	int start = matcher->track.state.len;
	int limit = MIN_OF(start + MAX_FORCED, matcher->max_bytes);
	char byte;

	track_start(trial, &matcher->track.state);
	while (trial->state.len < limit && !machine_may_end(machine, &trial->state) &&
		   count_next_bytes(machine, &trial->state, 2, &byte) == 1)
		track_step(trial, machine, byte);
	return (Slice){machine->text + start, trial->state.len - start};
}

static Slice
with_awaited_space(const Matcher *matcher, Slice text, char *room)
{
	if (!awaits_space(matcher) || text.len == 0)
		return text;
	room[0] = ' ';
	memcpy(room + 1, text.data, text.len);
	return (Slice){room, 1 + text.len};
}

int
matcher_forced(Matcher *matcher, const Token **tokens)
{
	GrammarCompiler *compiler = matcher->grammar->compiler;
	char spaced[1 + MAX_FORCED];
	Slice rest = with_awaited_space(matcher, forced_text(matcher), spaced);
	Slice whole = {rest.data, utf8_valid_length(rest)};
	InferError ignored;
	int count = 0;

	*tokens = matcher->tokens;
	compiler->encoded.len = 0;
	if (whole.len == 0 ||
		!tokenizer_continue(compiler->tokenizer, whole, NULL, &compiler->encoded, &ignored))
		return 0;
	for (; count < MIN_OF((int) (compiler->encoded.len / sizeof(Token)), tokens_left(matcher));
		 count++)
	{
		Token token = ((const Token *) (const void *) compiler->encoded.data)[count];
		Slice piece = tokenizer_piece(compiler->tokenizer, token);

		/* A tokenizer that normalizes may give other bytes than it was given. */
		if (!lexicon_offers(matcher->lexicon, token) || !slice_starts_with(rest, piece) ||
			can_extend(&matcher->masker, &matcher->trial.state, rest))
			break;
		matcher->tokens[count] = token;
		rest = (Slice){rest.data + piece.len, rest.len - piece.len};
	}
	return count;
}

/* The length of the JSON value that starts a text, or 0 if it is not yet whole. */
static size_t
value_length(Slice text)
{
	bool quoted = false;
	int depth = 0;

	for (size_t at = 0; at < text.len; at++)
	{
		char byte = text.data[at];

		if (quoted && byte == '\\')
			at++;
		else if (byte == '"')
			quoted = !quoted;
		else if (!quoted && depth == 0 && (byte == ',' || byte == ']'))
			return at;
		else if (!quoted)
			depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
		if (!quoted && depth == 0 && (byte == '"' || byte == ']' || byte == '}'))
			return at + 1;
	}
	return 0;
}

bool
matcher_next_item(Matcher *matcher, Slice *item)
{
	const char *text = matcher->machine.text;
	int len = matcher->track.state.len;
	int at = matcher->progress.next_item;

	/* The search starts at the opening bracket, or at the comma after the last item. */
	if (matcher->grammar->syntax == GRAMMAR_REGEX || at >= len || text[at] != (at == 0 ? '[' : ','))
		return false;
	at = MIN_OF(at == 0 ? 1 : at + ITEM_PUNCTUATION, len);
	*item = (Slice){text + at, value_length((Slice){text + at, len - at})};
	if (item->len > 0)
		matcher->progress.next_item = at + (int) item->len;
	return item->len > 0;
}

void
matcher_save(Matcher *matcher)
{
	matcher->saved = machine_move(&matcher->track.state, matcher->saved_memory);
	matcher->saved_progress = matcher->progress;
}

void
matcher_restore(Matcher *matcher)
{
	int next_item = matcher->progress.next_item;

	matcher->track.state = machine_move(&matcher->saved, matcher->track.halves[0]);
	matcher->progress = matcher->saved_progress;
	if (next_item <= matcher->saved.len)
		matcher->progress.next_item = next_item;
}
