/*
 * fiber.h
 *		Stacks that take turns on one thread.
 *
 * A kernel switches at every shuffle, and swapcontext() makes a system call each time.  So it
 * serves only where there is no switch of our own.
 */
#ifndef INFER_EMULATOR_FIBER_H
#define INFER_EMULATOR_FIBER_H

#include <stddef.h>

#ifdef __x86_64__

typedef struct Fiber
{
	void **stack;
} Fiber;

#define SAVED_REGISTERS 6

extern void fiber_switch(Fiber *from, const Fiber *to) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
		"fiber_switch:\n"
		"push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
		"mov %rsp, (%rdi); mov (%rsi), %rsp\n"
		"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
		"ret\n"
		".popsection");

/* The first switch "returns" to the function, with the stack as a call would have left it. */
static inline void
fiber_init(Fiber *fiber, char *stack, size_t size, void (*function)(void))
{
	void (**top)(void) = (void (**)(void))(stack + size);

	top[-1] = NULL;
	top[-2] = function;
	fiber->stack = (void **) (top - 2 - SAVED_REGISTERS);
}

#else

#include <ucontext.h>

typedef ucontext_t Fiber;

#define fiber_switch(from, to) swapcontext(from, to)

static inline void
fiber_init(Fiber *fiber, char *stack, size_t size, void (*function)(void))
{
	getcontext(fiber);
	fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
	makecontext(fiber, function, 0);
}

#endif
#endif
