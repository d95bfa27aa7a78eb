/*
 * engine_options.h
 *		The options of every command that loads a model.
 */
#ifndef INFER_ENGINE_OPTIONS_H
#define INFER_ENGINE_OPTIONS_H

#include "cli/options.h"
#include "engine/engine.h"
#include "wire/isa.h"

/* Rows for an Option table. */
#define ENGINE_OPTIONS(options) \
	{"--threads", .integer = &(options)->threads}, {"--max-isa", .text = &(options)->max_isa}, \
		{"--pin-threads", .integer = &(options)->pin_threads}, \
		{"--kv-cache-size", .large = &(options)->kv_cache_size}, \
		{"--context-length", .integer = &(options)->context_length}, \
		{"--draft-model", .text = &(options)->draft_model}, \
		{"--draft-tokens", .integer = &(options)->draft_tokens}, \
		{"--device", .text = &(options)->device}, \
		{"--gpu-layers", .integer = &(options)->gpu_layers}, \
		{"--kv-type", .text = &(options)->kv_type}, \
		{"--kv-recent-window", .integer = &(options)->kv_recent_window}, \
	{ \
		"--step-tokens", .integer = &(options)->step_tokens \
	}

#define ENGINE_USAGE \
	"  --threads N           default: one for each core\n" \
	"  --pin-threads 0|1     keep each thread to one core\n" \
	"  --max-isa LEVEL       " ISA_LIST "\n" \
	"  --device NAME         auto, cpu, cuda or cuda:N\n" \
	"  --gpu-layers N        default: as many as fit\n" \
	"  --kv-cache-size BYTES default: 2 GB\n" \
	"  --context-length N    default: the model's own\n" \
	"  --kv-type TYPE        f16, q8_0 or q4_0\n" \
	"  --kv-recent-window N  tokens of a quantized cache that are also kept as f16\n" \
	"  --draft-model FILE    a smaller model that guesses the next tokens\n" \
	"  --draft-tokens N      a fixed number of guesses for each job, in place of as many as pay\n" \
	"  --step-tokens N       a fixed budget for a step, in place of the adaptive one\n"

#endif
