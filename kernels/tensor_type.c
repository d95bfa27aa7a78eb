/*
 * tensor_type.c
 *		The size and name of each tensor type.
 */
#include "kernels/tensor_type.h"

const int8_t iq4_values[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
							   1,	 13,   25,	38,	 53,  69,  89,	113};

/* Types without a constant are here so that a file can be described, and refused by name. */
static const TensorTypeInfo types[TENSOR_TYPE_LIMIT] = {
	[TENSOR_F32] = {"f32", 1, sizeof(float)},
	[TENSOR_F16] = {"f16", 1, sizeof(Half)},
	[TENSOR_BF16] = {"bf16", 1, sizeof(uint16_t)},
	[TENSOR_Q4_0] = {"q4_0", 32, sizeof(BlockQ4_0)},
	[TENSOR_Q4_1] = {"q4_1", 32, sizeof(BlockQ4_1)},
	[TENSOR_Q5_0] = {"q5_0", 32, sizeof(BlockQ5_0)},
	[TENSOR_Q5_1] = {"q5_1", 32, sizeof(BlockQ5_1)},
	[TENSOR_Q8_0] = {"q8_0", 32, sizeof(BlockQ8_0)},
	[TENSOR_Q2_K] = {"q2_k", 256, sizeof(BlockQ2_K)},
	[TENSOR_Q3_K] = {"q3_k", 256, sizeof(BlockQ3_K)},
	[TENSOR_Q4_K] = {"q4_k", 256, sizeof(BlockQ4_K)},
	[TENSOR_Q5_K] = {"q5_k", 256, sizeof(BlockQ5_K)},
	[TENSOR_Q6_K] = {"q6_k", 256, sizeof(BlockQ6_K)},
	[TENSOR_IQ4_NL] = {"iq4_nl", 32, sizeof(BlockIQ4_NL)},
	[TENSOR_IQ4_XS] = {"iq4_xs", 256, sizeof(BlockIQ4_XS)},
	[9] = {"q8_1", 32, 36},
	[15] = {"q8_k", 256, 292},
	[16] = {"iq2_xxs", 256, 66},
	[17] = {"iq2_xs", 256, 74},
	[18] = {"iq3_xxs", 256, 98},
	[19] = {"iq1_s", 256, 50},
	[21] = {"iq3_s", 256, 110},
	[22] = {"iq2_s", 256, 82},
	[24] = {"i8", 1, 1},
	[25] = {"i16", 1, 2},
	[26] = {"i32", 1, 4},
	[27] = {"i64", 1, 8},
	[28] = {"f64", 1, 8},
	[29] = {"iq1_m", 256, 56},
	[31] = {"q4_0_4_4", 32, 18},
	[32] = {"q4_0_4_8", 32, 18},
	[33] = {"q4_0_8_8", 32, 18},
	[34] = {"tq1_0", 256, 54},
	[35] = {"tq2_0", 256, 66},
	[39] = {"mxfp4", 32, 17},
	[40] = {"nvfp4", 64, 36},
	[41] = {"q1_0", 128, 18},
	[42] = {"q2_0", 64, 18},
};

const TensorTypeInfo *
tensor_type_info(uint32_t type)
{
	return type < TENSOR_TYPE_LIMIT && types[type].name != NULL ? &types[type] : NULL;
}

size_t
tensor_row_bytes(TensorType type, size_t columns)
{
	return columns / types[type].block_weights * types[type].block_bytes;
}
