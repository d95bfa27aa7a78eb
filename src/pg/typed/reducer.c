/*
 * reducer.c
 *		Reduces any number of texts to one prompt that fits a model's context.
 *
 * Texts fill a chunk in stage 0.  A full chunk goes to the model, and its answer becomes a text of
 * stage 1, and so on.  So the memory held is one chunk for each stage, and the jobs in flight.
 *
 * Jobs are collected in the order that they were sent, so what a chunk holds depends on the texts
 * alone and never on timing.  A chunk of answers holds at least two, so the stages come to an end.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/call/answer.h"
#include "pg/call/statement.h"
#include "pg/models/lookup.h"
#include "pg/settings.h"
#include "pg/typed/reducer.h"

#define DEFAULT_INSTRUCTION "Summarize the texts above."
#define SEPARATOR "\n\n"

/* A longer prompt is slow to attend over, and may need more than the whole KV cache. */
#define DEFAULT_CHUNK_TOKENS 8192
#define MIN_CHUNK_TOKENS 32
/* Texts that are joined may take a few more tokens than they did apart. */
#define SLACK_TOKENS 4
/* A text with more bytes than this for each token allowed is split without being counted. */
#define MAX_BYTES_PER_TOKEN 16
#define MAX_STAGES 64

typedef struct Stage
{
	StringInfoData chunk;
	int texts;
	int64 tokens; /* the chunk has no more than this */
} Stage;

typedef struct Pending
{
	Job *job;
	int stage; /* for its answer */
} Pending;

struct Reducer
{
	MemoryContext context;
	Arguments arguments; /* for every call but the last */
	const char *instruction;
	int chunk_tokens;
	bool failed;
	List *pending; /* oldest first */
	int nstages;
	Stage *stages[MAX_STAGES];
};

static const ModelFunction generate = {.kind = WIRE_GENERATE};
static const ModelFunction render = {.kind = WIRE_RENDER};
static const ModelFunction count = {.kind = WIRE_COUNT_TOKENS};

/* The instruction comes last, where a small model still has it in mind after a long chunk. */
static char *
prompt_for(const Reducer *reducer, int stage, const char *chunk)
{
	if (stage == 0)
		return psprintf("%s" SEPARATOR "%s", chunk, reducer->instruction);
	return psprintf("%s" SEPARATOR "Each text above answers the request below for one part of a "
					"collection. Combine them into one answer for the whole." SEPARATOR "%s",
					chunk, reducer->instruction);
}

static Job *
submit(const Reducer *reducer, const ModelFunction *function, Slice input)
{
	Arguments arguments = reducer->arguments;

	arguments.request.fields[WIRE_INPUT] = input;
	return call_submit(call_from_arguments(function, arguments), reducer->context);
}

/* Waits for the job and releases it.  Gives its text in the database's encoding, or "". */
static char *
collect(Reducer *reducer, const ModelFunction *function, Job *job, WireUsage *usage)
{
	Call call = {
		.function = function, .spec = job->spec, .null_on_error = reducer->arguments.null_on_error};
	Answer answer = {&call, job};
	bool replaced = false;
	char *text = "";

	job_wait(job);
	answer.error = job_error(job);
	if (!reducer->failed && call_settle(&answer))
		text = answer_text(&answer, answer_output(&answer), &replaced);
	else
		reducer->failed = true;
	if (replaced)
		statement_count_lossy_answer();
	*usage = job->usage;
	job_release(job);
	return text;
}

static int
count_tokens(Reducer *reducer, Slice text)
{
	WireUsage usage;

	collect(reducer, &count, submit(reducer, &count, text), &usage);
	return usage.prompt_tokens;
}

/* No token is shorter than a byte of UTF-8, so short texts need not be counted. */
static int64
most_tokens(size_t bytes)
{
	return (int64) bytes * (GetDatabaseEncoding() == PG_UTF8 ? 1 : MAX_CONVERSION_GROWTH) + 1;
}

static bool
fits(Reducer *reducer, Slice text, int tokens)
{
	return most_tokens(text.len) <= tokens || (text.len <= (size_t) tokens * MAX_BYTES_PER_TOKEN &&
											   count_tokens(reducer, text) <= tokens);
}

/* About half of it, up to a space if one is near. */
static Slice
first_half(Slice text)
{
	size_t half = text.len / 2;

	for (size_t len = half; len > half / 2; len--)
		if (text.data[len - 1] == ' ' || text.data[len - 1] == '\n')
			return (Slice){text.data, len};
	/* SQL_ASCII is taken to hold UTF-8. */
	if (GetDatabaseEncoding() == PG_SQL_ASCII)
		return (Slice){text.data,
					   pg_encoding_mbcliplen(PG_UTF8, text.data, (int) text.len, (int) half)};
	return (Slice){text.data, pg_mbcliplen(text.data, (int) text.len, (int) half)};
}

static Stage *
open_stage(Reducer *reducer, int number)
{
	if (number == MAX_STAGES)
		elog(ERROR, "infer_agg has too many stages");
	if (number == reducer->nstages)
	{
		MemoryContext caller = MemoryContextSwitchTo(reducer->context);
		Stage *stage = palloc0(sizeof(Stage));

		initStringInfo(&stage->chunk);
		reducer->stages[reducer->nstages++] = stage;
		MemoryContextSwitchTo(caller);
	}
	return reducer->stages[number];
}

static void
send_chunk(Reducer *reducer, int number)
{
	Stage *stage = reducer->stages[number];
	Pending *pending = MemoryContextAlloc(reducer->context, sizeof(Pending));
	MemoryContext caller;

	statement_count_call();
	pending->job =
		submit(reducer, &generate, slice_of(prompt_for(reducer, number, stage->chunk.data)));
	pending->stage = number + 1;
	caller = MemoryContextSwitchTo(reducer->context);
	reducer->pending = lappend(reducer->pending, pending);
	MemoryContextSwitchTo(caller);
	jobs_advance();

	resetStringInfo(&stage->chunk);
	stage->texts = 0;
	stage->tokens = 0;
}

static void
append_text(Stage *stage, Slice text)
{
	if (stage->texts++ > 0)
		appendStringInfoString(&stage->chunk, SEPARATOR);
	appendBinaryStringInfo(&stage->chunk, text.data, (int) text.len);
	stage->tokens += most_tokens(strlen(SEPARATOR) + text.len);
}

/* The text fits in a chunk of its own. */
static void
add_to_stage(Reducer *reducer, int number, Slice text)
{
	Stage *stage = open_stage(reducer, number);
	int before = stage->chunk.len;

	append_text(stage, text);
	if (stage->tokens > reducer->chunk_tokens)
		stage->tokens = count_tokens(reducer, (Slice){stage->chunk.data, stage->chunk.len});
	if (stage->tokens <= reducer->chunk_tokens || stage->texts == 1 || reducer->failed)
		return;
	stage->chunk.data[stage->chunk.len = before] = '\0';
	send_chunk(reducer, number);
	append_text(stage, text);
}

static void
collect_oldest(Reducer *reducer)
{
	Pending *pending = linitial(reducer->pending);
	WireUsage usage;
	Slice answer;

	reducer->pending = list_delete_first(reducer->pending);
	answer = slice_of(collect(reducer, &generate, pending->job, &usage));
	/* Text can take more tokens to read than it took to write. */
	while (!fits(reducer, answer, reducer->chunk_tokens / 2 - SLACK_TOKENS))
		answer = first_half(answer);
	add_to_stage(reducer, pending->stage, answer);
	pfree(pending);
}

static void
collect_until(Reducer *reducer, int in_flight)
{
	while (list_length(reducer->pending) > in_flight && !reducer->failed)
		collect_oldest(reducer);
}

/* One text may make a million calls, so what each leaves in the current context is freed. */
static void
add_in_pieces(Reducer *reducer, Slice text)
{
	Slice half;

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(CurrentMemoryContext);
	if (reducer->failed)
		return;
	if (fits(reducer, text, reducer->chunk_tokens))
	{
		add_to_stage(reducer, 0, text);
		collect_until(reducer, settings.max_in_flight - 1);
		return;
	}
	half = first_half(text);
	add_in_pieces(reducer, half);
	add_in_pieces(reducer, (Slice){text.data + half.len, text.len - half.len});
}

void
reducer_add(Reducer *reducer, Slice text)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "infer_agg row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	add_in_pieces(reducer, text);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/* The tokens of the context that the template and the instruction leave. */
static int
room_in_context(Reducer *reducer)
{
	const Model *model = model_for_call(reducer->arguments.model, false);
	int context = model->context_length > 0 ? model->context_length : model->trained_context;
	WireUsage usage;
	Job *job = submit(reducer, &render, slice_of(prompt_for(reducer, 1, "")));

	return context - count_tokens(reducer, slice_of(collect(reducer, &render, job, &usage))) -
		   SLACK_TOKENS;
}

static void
divide_context(Reducer *reducer)
{
	int32 *max_tokens = &reducer->arguments.request.params.sampling.max_tokens;
	int wanted = reducer->arguments.chunk_tokens;
	int room = room_in_context(reducer);

	if (wanted > 0)
		check_integer("chunk_tokens", wanted, MIN_CHUNK_TOKENS, PG_INT32_MAX);
	reducer->chunk_tokens =
		Min(room - Min(*max_tokens, room / 4), wanted > 0 ? wanted : DEFAULT_CHUNK_TOKENS);
	if (reducer->chunk_tokens < MIN_CHUNK_TOKENS)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("instruction leaves no room for rows in the model's context"),
						errdetail("A chunk needs %d tokens, and %d are left.", MIN_CHUNK_TOKENS,
								  Max(reducer->chunk_tokens, 0)),
						errhint("Shorten it, or use a model with a longer context.")));
	*max_tokens = Min(*max_tokens, reducer->chunk_tokens / 3);
}

Reducer *
reducer_create(const Arguments *arguments, const char *instruction, MemoryContext context)
{
	Reducer *reducer = MemoryContextAllocZero(context, sizeof(Reducer));

	reducer->context = context;
	reducer->arguments = *arguments;
	reducer->instruction = instruction != NULL ? instruction : DEFAULT_INSTRUCTION;
	/* The last call's options are checked now.  Only that call is held to a regex. */
	call_from_arguments(&generate, *arguments);
	reducer->arguments.request.fields[WIRE_REGEX] = (Slice){0};
	divide_context(reducer);
	open_stage(reducer, 0);
	return reducer;
}

/* It has no job in flight. */
static Reducer *
copy_reducer(const Reducer *reducer)
{
	Reducer *copy = memcpy(palloc(sizeof(Reducer)), reducer, sizeof(Reducer));

	copy->context = CurrentMemoryContext;
	copy->nstages = 0;
	for (int i = 0; i < reducer->nstages; i++)
	{
		const Stage *original = reducer->stages[i];
		Stage *stage = open_stage(copy, i);

		appendBinaryStringInfo(&stage->chunk, original->chunk.data, original->chunk.len);
		stage->texts = original->texts;
		stage->tokens = original->tokens;
	}
	return copy;
}

char *
reducer_last_prompt(Reducer *reducer)
{
	int last;

	collect_until(reducer, 0);
	if (reducer->failed)
		return NULL;
	reducer = copy_reducer(reducer);
	for (last = 0; last < reducer->nstages - 1 && !reducer->failed; last++)
	{
		send_chunk(reducer, last);
		collect_until(reducer, 0);
	}
	return reducer->failed ? NULL : prompt_for(reducer, last, reducer->stages[last]->chunk.data);
}
