/*
 * hf_config.h
 *		A model's config.json, and the GGUF keys that say the same.
 */
#ifndef INFER_HF_CONFIG_H
#define INFER_HF_CONFIG_H

#include "import/family.h"
#include "import/gguf_writer.h"

#define CONFIG_FILE "config.json"

typedef enum RopeScaling
{
	SCALING_NONE,
	SCALING_LINEAR,
	SCALING_LLAMA3
} RopeScaling;

typedef struct HfRope
{
	double base;
	RopeScaling scaling;
	double factor;
	/* For llama3: pairs that turn fewer than "low" times in the original context are scaled in
	 * full, and those that turn more than "high" times not at all. */
	double low_turns;
	double high_turns;
	int original_context;
} HfRope;

typedef struct HfConfig
{
	const Family *family;
	int nlayers;
	int width;
	int ffn_width;
	int nheads;
	int nkv_heads;
	int head_size;
	int vocabulary;
	int context_length;
	double norm_epsilon;
	bool needs_head; /* it says that the embedding does not serve as the head */
	HfRope rope;
} HfConfig;

/* Refuses, by name, any setting that would change the arithmetic in a way that we cannot follow. */
extern bool hf_config_read(HfConfig *config, const Json *json, InferError *err);
extern void hf_config_write(const HfConfig *config, GgufWriter *writer);

extern uint64_t hf_config_extent(const HfConfig *config, Extent extent);
/* What llama3 scaling divides the angle of this pair of dimensions by. */
extern float hf_config_rope_divisor(const HfConfig *config, int pair);

#endif
