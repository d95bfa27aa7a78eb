/*
 * hf_config.h
 *		A model's config.json, and the GGUF keys that say the same.
 */
#ifndef INFER_HF_CONFIG_H
#define INFER_HF_CONFIG_H

#include "import/hf_settings.h"
#include "model/config.h"

/* A divisor for the angle of each pair of dimensions, which the file holds as a tensor. */
typedef struct RopeTable
{
	const char *name;
	float divisors[MODEL_MAX_HEAD_SIZE / 2];
} RopeTable;

/* What the conversion of the tensors needs to know. */
typedef struct HfConfig
{
	const Family *family;
	const Architecture *architecture;
	int nlayers;
	int width;
	int ffn_width;
	int nheads;
	int nkv_heads;
	int head_size;
	int rope_size;
	int vocabulary;
	int context_length;
	int nsegments;
	bool needs_head; /* it says that the embedding does not serve as the head */
	bool is_for_embedding;
	int scale_block[2]; /* the rows and columns of FP8 weights that share a scale, if it says */
	int nrope_tables;
	RopeTable rope_tables[2];
} HfConfig;

/*
 * Reads the configuration and puts its keys.  Refuses, by name, any setting that would change the
 * arithmetic in a way that we cannot follow.
 */
extern bool hf_config_convert(HfConfig *config, Folder *folder, const Json *json,
							  GgufWriter *writer, InferError *err);

extern uint64_t hf_config_extent(const HfConfig *config, Extent extent);

/* The parts of hf_config_convert(), each in a file of its own. */
extern bool hf_rope_read_size(HfConfig *config, const Settings *settings);
extern bool hf_rope_convert(HfConfig *config, const Settings *settings);
extern bool hf_pooling_convert(HfConfig *config, Folder *folder, const Settings *settings);

#endif
