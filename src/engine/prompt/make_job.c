/*
 * make_job.c
 *		Makes the kind of job that a request asks for.
 */
#include "engine/job/kinds.h"
#include "engine/job/thought.h"
#include "engine/prompt/phrase.h"
#include "engine/prompt/prompter.h"

/* Enough to close a thought of any style a byte at a time, with some to spare. */
#define LEAST_THINKING_ROOM 32

static Job *
make_logprobs_job(Prompter *prompter, const WireRequest *request, InferError *err)
{
	static const Token placeholder = 0;
	JobSource source;

	if (!prompter_encode_plain(prompter, request->fields[WIRE_INPUT], err))
		return NULL;
	source = prompter_source(prompter, request);
	if (source.nprompt > 0)
		return logprobs_job_create(&source, tokenizer_vocabulary(source.tokenizer)->wants_bos, err);

	/* A job has at least one token, though none need be reported. */
	source.prompt = &placeholder;
	source.nprompt = 1;
	return logprobs_job_create(&source, 1, err);
}

/* A grammar that needs more tokens than this row has left may well suit other rows. */
static Job *
make_structured_job(const JobSource *source, const WireRequest *request, Grammar *grammar,
					InferError *err)
{
	Job *job = structured_job_create(source, grammar, err);
	Matcher *unhampered;

	if (job != NULL || err->code != INFER_ERR_INVALID_ARGUMENT ||
		(unhampered = matcher_create(grammar, request->params.sampling.max_tokens, err)) == NULL)
		return job;
	matcher_free(unhampered);
	infer_fail(err, INFER_ERR_LIMIT, "prompt is too long for the model's context");
	infer_detail(err, "Its %d tokens leave too few for any valid answer.", source->nprompt);
	infer_hint(err, "Shorten the input, or use a model with a longer context.");
	return NULL;
}

static bool
keep_tokens(Prompter *prompter, TokenRun *run, InferError *err)
{
	*run = prompter_run(prompter);
	return token_run_keep(run, &prompter->arena, err);
}

/* Encodes what is written for the model, for each point at which its thought can end. */
static bool
plan_thought(Prompter *prompter, bool is_free_text, ThoughtPlan *plan, InferError *err)
{
	const ThoughtStyle *style = prompter->dialect.thought;
	size_t closed = strlen(style->margin) + strlen(style->closer);
	const size_t starts[CLOSINGS] = {[CLOSING_BUT_ONE_BYTE] = closed - 1, [CLOSING_DONE] = closed};
	char text[64];

	*plan = (ThoughtPlan){style->closer, .answer_end = is_free_text ? style->answer_end : ""};
	infer_set_text(text, sizeof text, "%s%s%s", style->margin, style->closer, style->bridge);
	for (int i = 0; i < CLOSINGS; i++)
		if (!prompter_continue(prompter, slice_of(text + starts[i]), true, err) ||
			!keep_tokens(prompter, &plan->rests[i], err))
			return false;
	return true;
}

/*
 * The answer's max_tokens come first, but a thought may have half of the room if it wants it.
 * Returns what is left for the answer.
 */
static int
fit_thought(ThoughtPlan *plan, const WireParams *params, int room)
{
	room -= thought_closing_room(plan);
	plan->max_tokens =
		MIN_OF(params->thought_tokens, MAX_OF(room - params->sampling.max_tokens, room / 2));
	return room - plan->max_tokens;
}

static Job *
make_writing_job(Prompter *prompter, const WireRequest *request, Grammar *grammar, int least_room,
				 InferError *err)
{
	const WireParams *params = &request->params;
	int context = prompter->info->context_length;
	int wanted_room =
		MIN_OF(params->sampling.max_tokens, context) + MIN_OF(params->thought_tokens, context);
	WireRequest fitted = *request;
	Conversation conversation;
	ThoughtPlan thought = {0};
	JobSource source;
	int room;

	if (params->thought_tokens > 0)
		least_room += LEAST_THINKING_ROOM;
	if (!prompter_start(prompter, &conversation, request, err) ||
		(params->thought_tokens > 0 && prompter->dialect.thought != NULL &&
		 !plan_thought(prompter, grammar == NULL, &thought, err)) ||
		!prompter_encode(prompter, &conversation, least_room, wanted_room, err))
		return NULL;
	source = prompter_source(prompter, &fitted);
	source.opens_with_space = prompter_expects_space(prompter, &conversation);
	room = context - source.nprompt;
	if (prompter->in_thought)
	{
		room = fit_thought(&thought, params, room);
		source.thought = &thought;
	}
	fitted.params.sampling.max_tokens = MIN_OF(params->sampling.max_tokens, room);
	return grammar != NULL ? make_structured_job(&source, request, grammar, err)
						   : text_job_create(&source, err);
}

static GrammarSyntax
syntax_of(const WireRequest *request)
{
	if (request->fields[WIRE_REGEX].data != NULL)
		return GRAMMAR_REGEX;
	if ((request->params.flags & WIRE_ITEMS) != 0)
		return GRAMMAR_JSON_ITEMS;
	return request->params.kind == WIRE_EXTRACT ? GRAMMAR_JSON_FACTS : GRAMMAR_JSON_SCHEMA;
}

static Job *
make_constrained_job(Prompter *prompter, const WireRequest *request, InferError *err)
{
	GrammarSyntax syntax = syntax_of(request);
	Grammar *grammar;
	Job *job;

	if (prompter->compiler == NULL &&
		(prompter->compiler = grammar_compiler_create(prompter->gguf, err)) == NULL)
		return NULL;
	grammar_compiler_set_scope(prompter->compiler, request->params.scope);
	grammar =
		grammar_compile(prompter->compiler, syntax,
						request->fields[syntax == GRAMMAR_REGEX ? WIRE_REGEX : WIRE_SCHEMA], err);
	if (grammar == NULL)
		return NULL;
	job = make_writing_job(prompter, request, grammar, 1, err);
	/* A prompt that fits may yet leave too little for any valid answer. */
	if (job == NULL && err->code == INFER_ERR_LIMIT && (request->params.flags & WIRE_TRUNCATE) != 0)
		job = make_writing_job(
			prompter, request, grammar,
			MIN_OF(request->params.sampling.max_tokens, prompter->info->context_length / 2), err);
	grammar_release(grammar);
	return job;
}

static bool
encode_label(Prompter *prompter, const Wording *wording, const Label *label, TokenRun *run,
			 InferError *err)
{
	Token end = prompter->dialect.turn_end;
	Phrase phrase = {.err = err};
	Slice text;

	phrase_say(&phrase, " ");
	phrase_add(&phrase, label->words);
	if (!phrase_finish(&phrase, &prompter->arena, &text) ||
		!prompter_continue(prompter, text, false, err))
		return false;
	if (wording->ends_label && end != NO_TOKEN &&
		!buffer_append(&prompter->tokens, &end, sizeof end, err))
		return false;
	return keep_tokens(prompter, run, err);
}

/* If a baseline's prompt does not fit, no row's will. */
static bool
encode_baseline(Prompter *prompter, Conversation *conversation, Slice input, int height,
				TokenRun *run, InferError *err)
{
	Slice row = conversation->row;

	if (conversation_set_row(conversation, input, err) &&
		prompter_encode(prompter, conversation, height, height, err))
		return keep_tokens(prompter, run, err) && conversation_set_row(conversation, row, err);
	if (err->code != INFER_ERR_LIMIT)
		return false;
	err->code = INFER_ERR_TOO_COMPLEX;
	return infer_hint(
		err, "The instruction, labels and examples leave no room for an input: shorten them.");
}

static LabelTree *
make_label_tree(Prompter *prompter, Conversation *conversation, InferError *err)
{
	const Labels *labels = &conversation->labels;
	TokenRun *runs = arena_alloc(&prompter->arena, labels->count, sizeof(TokenRun), err);
	const Slice *inputs = conversation->wording.baselines;
	Baselines baselines = {0};
	int height = 0;

	if (runs == NULL)
		return NULL;
	for (int i = 0; i < labels->count; i++)
	{
		if (!encode_label(prompter, &conversation->wording, &labels->items[i], &runs[i], err))
			return NULL;
		height = MAX_OF(height, runs[i].count);
	}
	for (int i = 0; i < MAX_BASELINES && inputs[i].data != NULL; i++)
		if (!encode_baseline(prompter, conversation, inputs[i], height,
							 &baselines.prompts[baselines.count++], err))
			return NULL;
	return label_tree_create(runs, labels->count, &baselines, err);
}

static Job *
make_choice_job(Prompter *prompter, const WireRequest *request, InferError *err)
{
	Conversation conversation;
	JobSource source;
	LabelTree *tree;
	Slice key;

	if (!prompter_start_choice(prompter, &conversation, request, &key, err))
		return NULL;
	if ((tree = label_cache_find(&prompter->label_cache, key)) == NULL &&
		((tree = make_label_tree(prompter, &conversation, err)) == NULL ||
		 !label_cache_add(&prompter->label_cache, key, &tree->counted, err)))
		return NULL;
	if (!prompter_encode(prompter, &conversation, tree->height, tree->height, err))
		return NULL;
	source = prompter_source(prompter, request);
	return choice_job_create(&source, tree, err);
}

static Job *
make_job_without_logits(Prompter *prompter, const WireRequest *request, InferError *err)
{
	if (request->params.kind == WIRE_CLASSIFY || request->params.kind == WIRE_SCORES)
		return prompter_make_nearest_job(prompter, request, err);
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "an embedding model cannot write or judge text");
	infer_hint(err, "Use it with infer_embed, infer_classify or infer_scores, or name a model that "
					"generates text.");
	return NULL;
}

Job *
prompter_make_job(Prompter *prompter, const WireRequest *request, InferError *err)
{
	if (!wire_request_check(request, err))
		return NULL;
	if (request->params.kind == WIRE_EMBED)
		return prompter_make_embedding_job(prompter, request, err);
	if (prompter->info->model->is_for_embedding)
		return make_job_without_logits(prompter, request, err);
	if (request->params.kind == WIRE_LOGPROBS)
		return make_logprobs_job(prompter, request, err);
	if (wire_kind_chooses(request->params.kind))
		return make_choice_job(prompter, request, err);
	if (request->fields[WIRE_SCHEMA].data != NULL || request->fields[WIRE_REGEX].data != NULL)
		return make_constrained_job(prompter, request, err);
	return make_writing_job(prompter, request, NULL, 1, err);
}
