#pragma once

// Marks a hot loop to be compiled for AVX2 and AVX-512 as well, and chosen when the program starts.
// The results are the same, since no operation is fused or reordered. GCC lets no exception leave
// such a function, so it must not allocate.
#if defined(__x86_64__) && !defined(__clang__) && defined(__OPTIMIZE__)
#define TEST_OPS_VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default"), flatten))
#else
#define TEST_OPS_VECTORIZED
#endif
