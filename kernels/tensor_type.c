/*
 * tensor_type.c
 *		The size and name of each tensor type.
 */
#include "kernels/tensor_type.h"

/* Types without a constant are here so that a file can be described, and refused by name. */
static const TensorTypeInfo types[TENSOR_TYPE_LIMIT] = {
	[TENSOR_F32] = {"f32", 1, sizeof(float)},
	[TENSOR_F16] = {"f16", 1, sizeof(Half)},
	[TENSOR_BF16] = {"bf16", 1, sizeof(uint16_t)},
	[TENSOR_Q4_0] = {"q4_0", 32, sizeof(BlockQ4_0)},
	[TENSOR_Q8_0] = {"q8_0", 32, sizeof(BlockQ8_0)},
	[TENSOR_Q6_K] = {"q6_k", 256, sizeof(BlockQ6_K)},
	[3] = {"q4_1", 32, 20},
	[6] = {"q5_0", 32, 22},
	[7] = {"q5_1", 32, 24},
	[9] = {"q8_1", 32, 36},
	[10] = {"q2_k", 256, 84},
	[11] = {"q3_k", 256, 110},
	[12] = {"q4_k", 256, 144},
	[13] = {"q5_k", 256, 176},
	[15] = {"q8_k", 256, 292},
	[16] = {"iq2_xxs", 256, 66},
	[17] = {"iq2_xs", 256, 74},
	[18] = {"iq3_xxs", 256, 98},
	[19] = {"iq1_s", 256, 50},
	[20] = {"iq4_nl", 32, 18},
	[21] = {"iq3_s", 256, 110},
	[22] = {"iq2_s", 256, 82},
	[23] = {"iq4_xs", 256, 136},
	[24] = {"i8", 1, 1},
	[25] = {"i16", 1, 2},
	[26] = {"i32", 1, 4},
	[27] = {"i64", 1, 8},
	[28] = {"f64", 1, 8},
	[29] = {"iq1_m", 256, 56},
	[34] = {"tq1_0", 256, 54},
	[35] = {"tq2_0", 256, 66},
	[39] = {"mxfp4", 32, 17},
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
