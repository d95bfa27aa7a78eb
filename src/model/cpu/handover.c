/*
 * handover.c
 *		Shows the CPU back end's rows to the device that takes them over.
 */
#include "model/handover.h"

#include "model/cpu/state.h"

Handover
cpu_hand_over(const Backend *backend)
{
	const Cpu *cpu = (const Cpu *) backend;
	Handover handover = {
		.hidden = cpu->hidden.floats,
		.hidden_stride = cpu->hidden.stride,
		.rotation_stride = cpu->cosines[ROPE_GLOBAL].stride,
		.last_keys = cpu->last_keys,
	};

	for (int kind = 0; kind < ROPE_KINDS; kind++)
	{
		handover.cosines[kind] = cpu->cosines[kind].floats;
		handover.sines[kind] = cpu->sines[kind].floats;
	}
	return handover;
}
