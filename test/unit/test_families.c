/*
 * test_families.c
 *		Each family, through the importer, computes what transformers does, and would not if any
 *		one of its features were switched off.
 */
#include <math.h>

#include "test/unit/family_model.h"
#include "test/unit/runner.h"

/* These are as in test/oracle/make_families.py. */
#define EVERY 10
#define OUTPUTS 8

/* Of the outputs' own size.  The cache's halves account for what error there is. */
#define TOLERANCE 0.003

static int
token_at(int position)
{
	return (position * position * 31 + position * 7 + 5) % RANDOM_VOCABULARY;
}

static double
relative_error(const Model *model, const Json *fixture)
{
	static Batch batch;
	static float states[RUNNER_TOKENS][RANDOM_VOCABULARY];
	const Json *expected = json_get(fixture, "outputs");
	bool wants_states = model->config.is_for_embedding;
	int width = wants_states ? model->config.width : model->config.vocabulary;
	double squares[2] = {0};
	Kernels kernels;
	Runner runner;

	kernels_select(&kernels, "auto");
	runner_open(&runner, model, &kernels, 1, KV_F16, 0, 0);
	memset(states, 0, sizeof states);
	batch.nrows = batch.npicks = 0;
	for (int at = 0; at < fixture_int(fixture, "tokens"); at++)
	{
		if (at % EVERY == 0)
			batch.picks[batch.npicks++] =
				(Pick){.row = at, .state = wants_states ? states[at / EVERY] : NULL};
		batch.rows[batch.nrows++] = runner_row(&runner, 0, token_at(at), at);
	}
	model_forward(model, runner.backend, &batch);
	assert_int_equal(expected->count, batch.npicks * OUTPUTS);
	for (int i = 0; i < batch.npicks * OUTPUTS; i++)
	{
		const float *row = wants_states ? states[i / OUTPUTS]
										: runner.backend->ops->logits(runner.backend, i / OUTPUTS);
		double value;

		assert_true(json_to_double(&expected->items[i], &value));
		squares[0] += pow(row[width - OUTPUTS + i % OUTPUTS] - value, 2);
		squares[1] += value * value;
	}
	runner_close(&runner);
	return sqrt(squares[0] / squares[1]);
}

static void
load(Model *model, const Gguf *gguf, const Json *fixture)
{
	InferError err;

	assert_true(model_load(model, gguf, &err));
	if (fixture_int(fixture, "context_length") > 0)
		model_limit_context(model, fixture_int(fixture, "context_length"));
}

/* A model that can be tampered with. */
typedef struct Victim
{
	Model *model;
	ModelConfig *config;
	Architecture architecture;
	double plain_turns[MODEL_MAX_HEAD_SIZE / 2]; /* of a RoPE without scaling */
	bool changed;
} Victim;

#define SET(place, value) (v->changed |= (place) != (value), (place) = (value))
#define SET_IF(condition, place, value) ((condition) ? (void) SET(place, value) : (void) 0)

/* Each statement is run for each layer.  It must leave alone a model that lacks the feature. */
#define FEATURES(X) \
	X(query_bias, SET(layer->query.bias, NULL)) \
	X(rotated_key_bias, SET_IF(layer->rope != ROPE_NONE, layer->key.bias, NULL)) \
	X(value_bias, SET(layer->value.bias, NULL)) \
	X(output_bias, SET(layer->attention_output.bias, NULL)) \
	X(gate_bias, SET(layer->gate.bias, NULL)) \
	X(up_bias, SET(layer->up.bias, NULL)) \
	X(down_bias, SET(layer->down.bias, NULL)) \
	X(head_bias, SET(v->model->head.bias, NULL)) \
	X(norm_bias, SET(layer->attention_norm.bias, NULL)) \
	X(centering, SET(v->architecture.layer_norm, false)) \
	X(query_norm, SET(layer->query_norm.weights, NULL)) \
	X(key_norm, SET(layer->key_norm.weights, NULL)) \
	X(attention_post_norm, SET(layer->attention_post_norm.weights, NULL)) \
	X(ffn_post_norm, SET(layer->ffn_post_norm.weights, NULL)) \
	X(shared_norm, \
	  SET_IF(!layer->ffn_norm.weights, layer->ffn_norm.weights, layer->attention_norm.weights), \
	  layer->ffn_norm.bias = layer->attention_norm.bias, \
	  v->changed &= v->architecture.norms == NORMS_SHARED) \
	X(stream_norms, \
	  SET_IF(v->architecture.norms == NORMS_ON_STREAM, v->architecture.norms, NORMS_BEFORE)) \
	X(bidirectional, SET(v->architecture.is_encoder, false)) \
	X(gelu, SET(v->architecture.activation, ACTIVATION_SILU)) \
	X(gate, SET(layer->gate.data, NULL)) \
	X(window, SET(layer->window, 0)) \
	X(edge_of_window, SET_IF(layer->window > 0, layer->window, v->config->window + 1)) \
	X(global_layers, SET(layer->window, v->config->window)) \
	X(rope, SET(layer->rope, ROPE_NONE)) \
	X(layers_without_rope, \
	  SET_IF(v->config->rope_size > 0 && layer->rope == ROPE_NONE, layer->rope, ROPE_GLOBAL)) \
	X(local_rope, SET_IF(layer->rope == ROPE_LOCAL, layer->rope, ROPE_GLOBAL)) \
	X(rope_of_halves, SET(v->architecture.rope_style, ROPE_ADJACENT)) \
	X(rope_scaling, SET_IF(is_scaled(v), v->model->ropes[ROPE_GLOBAL].turns, v->plain_turns)) \
	X(rope_magnitude, SET_IF(layer->rope != ROPE_NONE, v->model->ropes[ROPE_GLOBAL].magnitude, 1)) \
	X(long_table, \
	  SET_IF(v->model->ropes[ROPE_GLOBAL].short_turns != NULL, v->model->ropes[ROPE_GLOBAL].turns, \
			 v->model->ropes[ROPE_GLOBAL].short_turns)) \
	X(positions, SET(v->model->embedding.positions.data, NULL)) \
	X(segments, SET(v->model->embedding.segments.data, NULL)) \
	X(score_scale, SET_IF(fabs(v->config->score_divisor - sqrt(v->config->head_size)) > 1e-3, \
						  v->config->score_divisor, sqrt(v->config->head_size))) \
	X(embedding_scale, SET(v->model->embedding.tokens.scale, 1)) \
	X(residual_scale, SET(layer->down.scale, 1)) \
	X(logit_scale, SET_IF(v->model->head.data != NULL, v->model->head.scale, 1)) \
	X(logit_cap, SET(v->config->logit_cap, 0))

static bool
is_scaled(Victim *v)
{
	int npairs = v->config->rope_size / 2;

	for (int pair = 0; pair < npairs; pair++)
		v->plain_turns[pair] = pow(v->config->rope.base, -(double) pair / npairs) / (2 * M_PI);
	return npairs > 0 &&
		   v->model->ropes[ROPE_GLOBAL].turns[npairs - 1] < 0.99 * v->plain_turns[npairs - 1];
}

#define DEFINE(name, ...) \
	static void without_##name(Victim *v, Layer *layer) \
	{ \
		__VA_ARGS__; \
	}
FEATURES(DEFINE)

#define LIST(name, ...) {#name, without_##name},
static const struct
{
	const char *name;
	void (*switch_off)(Victim *v, Layer *layer);
} features[] = {FEATURES(LIST)};

/* Returns whether the model has the feature. */
static bool
check_feature_counts(const Gguf *gguf, const Json *fixture, size_t feature)
{
	Model model;
	Victim victim = {&model, &model.config, .changed = false};
	double error;

	load(&model, gguf, fixture);
	victim.architecture = *model.config.architecture;
	model.config.architecture = &victim.architecture;
	for (int i = 0; i < model.config.nlayers; i++)
		features[feature].switch_off(&victim, &model.layers[i]);
	if (victim.changed && !((error = relative_error(&model, fixture)) > 2 * TOLERANCE))
		fail_msg("%s hardly needs its %s: the error is %g", fixture->key.data,
				 features[feature].name, error);
	model_free(&model);
	return victim.changed;
}

static void
check_pooling(const ModelConfig *config, const Json *fixture)
{
	static const char *const flags[] = {"", "pooling_mode_mean_tokens", "pooling_mode_cls_token",
										"pooling_mode_lasttoken"};

	assert_string_equal(json_get(fixture, "pooling")->text.data,
						flags[config->is_for_embedding ? config->pooling : 0]);
}

static void
families_match_transformers(void **state)
{
	const Json *fixtures = family_fixtures();
	bool tested[COUNT_OF(features)] = {0};

	for (const Json *fixture = fixtures->items; fixture < fixtures->items + fixtures->count;
		 fixture++)
	{
		Gguf gguf;
		Model model;
		double error;

		open_family_model(fixture, "f16", &gguf);
		load(&model, &gguf, fixture);
		error = relative_error(&model, fixture);
		print_message("%-22s error %.5f\n", fixture->key.data, error);
		assert_true(error < TOLERANCE);
		check_pooling(&model.config, fixture);
		model_free(&model);
		for (size_t i = 0; i < COUNT_OF(features); i++)
			tested[i] |= check_feature_counts(&gguf, fixture, i);
		gguf_close(&gguf);
	}
	for (size_t i = 0; i < COUNT_OF(features); i++)
		if (!tested[i])
			fail_msg("no model has a %s", features[i].name);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(families_match_transformers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
