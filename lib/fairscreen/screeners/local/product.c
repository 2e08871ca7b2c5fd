/* A product with bfloat16 weights, in 16-bit integers. */

enum { DEPTH = 1024 };
#include "tiles.h"

enum { BAND = 4 * COLUMNS }; /* a band of blocks stays in a core's second cache */

typedef uint16_t Turned[BAND][DEPTH + 32]; /* padded, or the rows would compete for one set of the cache */

/* Transpose `count` by `wide` weights. A gradient needs this of every matrix, and PyTorch's copy is far slower. */
static inline void turn(const uint16_t *from, long stride, long count, long wide, Turned to) {
    for (long k = 0; k < count; k++, from += stride) {
        for (long c = 0; c < wide + 32; c += 32) __builtin_prefetch(from + 16 * stride + c);
        for (long c = 0; c < wide; c++) to[c][k] = from[c];
    }
}

/* Add `x @ weight.T` to `out`, for a `weight` in bfloat16 whose rows lie `stride` apart, or whose columns do if it
   is `transposed`. Return whether there was the memory to do so. */
int add_product(const float *x, const uint16_t *weight, float *out,
                long rows, long width, long columns, long stride, long transposed, long threads) {
    Rows *rounded = malloc((rows / ROWS + 1) * sizeof(Rows));
    if (!rounded) return 0;
#pragma omp parallel num_threads(threads)
    for (long start = 0; start < width; start += DEPTH) {
        long count = least(DEPTH, width - start), steps = steps_for(count);
        Block block = {0};
#pragma omp for
        for (long r = 0; r < rows; r++) {
            for (long k = 0; k < count; k++) block.each[k] = x[r * width + start + k];
            round_row(&block, steps, rounded, r);
        }
#pragma omp for schedule(dynamic)
        for (long first = 0; first < columns; first += BAND) {
            Columns band[BAND / COLUMNS];
            long wide = least(BAND, columns - first);
            Turned turned;
            if (transposed) turn(weight + start * stride + first, stride, count, wide, turned);
            for (long c = 0; c < wide; c++) {
                const uint16_t *from = transposed ? turned[c] : weight + (first + c) * stride + start;
                for (long k = 0; k < count && !transposed; k += 32) __builtin_prefetch(from + stride + k);
                for (long k = 0; k < count; k++) block.bits[k] = (uint32_t)from[k] << 16;
                round_column(&block, steps, band, c);
            }
            for (long r = 0; r < rows; r += ROWS)
                for (long c = 0; c < wide; c += COLUMNS)
                    add_tile(rounded + r / ROWS, band + c / COLUMNS, steps, out + r * columns + first + c, columns,
                             least(ROWS, rows - r), least(COLUMNS, wide - c));
        }
    }
    free(rounded);
    return 1;
}
