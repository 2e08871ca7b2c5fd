/* A product of a few rows with bfloat16 weights, by the processor's own bfloat16 instruction. It reads the weights once. */

#ifdef __AVX512BF16__
#include <immintrin.h>
#include <stdint.h>

enum { LANES = 16, COLUMNS = 8 };

/* Set `out` (blocks, columns, LANES) to the product of `x` (blocks, pairs, LANES) and `weight` (columns, pairs).
   An element of either is two neighbouring bfloat16s, and each lane is a row. */
void paired_product(const uint32_t *x, const uint32_t *weight, float *out,
                    long blocks, long pairs, long columns, long threads) {
#pragma omp parallel for num_threads(threads) schedule(dynamic, 16)
    for (long first = 0; first < columns; first += COLUMNS) {
        long wide = columns - first < COLUMNS ? columns - first : COLUMNS;
        const uint32_t *from[COLUMNS], *next = weight + (first + wide) * pairs;
        for (long c = 0; c < COLUMNS; c++) from[c] = weight + (first + (c < wide ? c : 0)) * pairs;
        for (long block = 0; block < blocks; block++) {
            __m512 sums[2][COLUMNS] = {0}; /* two, so that no sum waits for the one before */
            for (long k = 0; k < pairs; k += 2) {
                __builtin_prefetch(next + k * COLUMNS, 0, 2);
                for (long half = 0; half < 2; half++) {
                    __m512bh rows = (__m512bh)_mm512_loadu_si512(x + (block * pairs + k + half) * LANES);
                    for (long c = 0; c < COLUMNS; c++) {
                        __m512bh weights = (__m512bh)_mm512_set1_epi32(from[c][k + half]);
                        sums[half][c] = _mm512_dpbf16_ps(sums[half][c], rows, weights);
                    }
                }
            }
            for (long c = 0; c < COLUMNS; c++)
                if (c < wide) _mm512_storeu_ps(out + (block * columns + first + c) * LANES, sums[0][c] + sums[1][c]);
        }
    }
}
#endif
