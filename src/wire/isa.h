/*
 * isa.h
 *		The names by which infer.max_isa and --max-isa can cap the kernels of this build.
 */
#ifndef INFER_WIRE_ISA_H
#define INFER_WIRE_ISA_H

/* Those of kernel_levels[], which the server does not link. */
#if defined(__x86_64__)
#define FOR_EACH_ISA(X) X(scalar) X(avx2) X(avx_vnni) X(avx512) X(avx512_vnni)
#elif defined(__aarch64__)
#define FOR_EACH_ISA(X) X(scalar) X(neon) X(dotprod) X(i8mm)
#else
#define FOR_EACH_ISA(X) X(scalar)
#endif

#define ISA_IN_LIST(name) ", " #name
#define ISA_LIST "auto" FOR_EACH_ISA(ISA_IN_LIST)

#endif
