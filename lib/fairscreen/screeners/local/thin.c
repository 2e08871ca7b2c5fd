/* A product of a few rows with bfloat16 weights, in float32. Rounding the weights would take most of its time. */

#include <stdint.h>

/* A tile of two rows by COLUMNS fills the registers, and its widened weights stay in a core's first cache. */
enum { LANES = 8, COLUMNS = 6, DEPTH = 512 };
typedef float Lanes __attribute__((vector_size(4 * LANES), aligned(4)));

static inline float total(Lanes v) { return ((v[0] + v[4]) + (v[1] + v[5])) + ((v[2] + v[6]) + (v[3] + v[7])); }

/* Set `out` to `x @ weight.T`. The rows of `x` are even in number, and padded with zeros to a multiple of LANES. */
void thin_product(const float *x, const uint16_t *weight, float *out,
                  long rows, long width, long columns, long threads) {
    long padded = (width + LANES - 1) / LANES;
#pragma omp parallel for num_threads(threads) schedule(dynamic, 16)
    for (long first = 0; first < columns; first += COLUMNS) {
        long wide = columns - first < COLUMNS ? columns - first : COLUMNS;
        Lanes sums[rows][COLUMNS];
        __builtin_memset(sums, 0, sizeof sums);
        for (long start = 0; start < width; start += DEPTH) {
            long count = width - start < DEPTH ? width - start : DEPTH, steps = (count + LANES - 1) / LANES;
            _Alignas(64) union { uint32_t bits[DEPTH]; Lanes lanes[DEPTH / LANES]; } block[COLUMNS];
            for (long c = 0; c < COLUMNS; c++) {
                const uint16_t *from = weight + (first + (c < wide ? c : 0)) * width + start;
                for (long k = 0; k < count; k++) block[c].bits[k] = (uint32_t)from[k] << 16;
                for (long k = count; k < steps * LANES; k++) block[c].bits[k] = 0;
            }
            for (long r = 0; r < rows; r += 2) {
                const Lanes *upper = (const Lanes *)x + r * padded + start / LANES, *lower = upper + padded;
                Lanes tile[2][COLUMNS];
                for (long c = 0; c < COLUMNS; c++) tile[0][c] = sums[r][c], tile[1][c] = sums[r + 1][c];
                const uint16_t *next = weight + (first + COLUMNS + r / 2 % COLUMNS) * width + start;
                for (long k = 0; k < steps; k++) {
                    __builtin_prefetch(next + k * LANES, 0, 2);
                    for (long c = 0; c < COLUMNS; c++) {
                        Lanes weights = block[c].lanes[k];
                        __asm__("" : "+x"(weights)); /* or the compiler loads them once for each row */
                        tile[0][c] += upper[k] * weights;
                        tile[1][c] += lower[k] * weights;
                    }
                }
                for (long c = 0; c < COLUMNS; c++) sums[r][c] = tile[0][c], sums[r + 1][c] = tile[1][c];
            }
        }
        for (long r = 0; r < rows; r++)
            for (long c = 0; c < wide; c++) out[r * columns + first + c] = total(sums[r][c]);
    }
}
