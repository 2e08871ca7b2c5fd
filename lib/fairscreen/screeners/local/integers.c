/* A matrix product in 16-bit integers, which a processor with AVX2 alone computes faster than one in float32.

   Each row is cut into blocks, and each block is scaled and rounded. All that follows is exact, so a row's result
   depends neither on the other rows nor on the number of threads.

   Additions are cheaper than multiplications, so Winograd's inner product (1968) trades one for the other:
   x0*w0 + x1*w1 = (x0 + w1)(x1 + w0) - x0*x1 - w0*w1, where the last two terms are summed once for each block. */

#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

/* A tile of ROWS by COLUMNS fills the registers, and a BAND of blocks stays in a core's second cache. */
enum { DEPTH = 1024, PAIRS = DEPTH / 2, ROWS = 4, COLUMNS = 16, BAND = 64 };

/* So the sum of two numbers fits 16 bits, and by the Cauchy-Schwarz inequality the product of two blocks fits 32.
   Sums on the way there may wrap around. */
static const float LARGEST = 16383, LONGEST = 46000;

typedef union { float each[DEPTH]; int32_t bits[DEPTH]; } Block;
typedef struct { int32_t pairs[PAIRS][ROWS], terms[ROWS]; float units[ROWS]; } Rows;
typedef struct { _Alignas(64) int32_t pairs[PAIRS][COLUMNS], terms[COLUMNS]; float units[COLUMNS]; } Columns;

static long least(long a, long b) { return a < b ? a : b; }

/* Round a block into pairs that lie `stride` apart. Give its own Winograd term, and what an integer of 1 stands for. */
static inline void round_block(const Block *block, int32_t *pairs, long stride, int32_t *term, float *unit) {
    union { int32_t bits; float value; } largest = {0}; /* compared as integers, where NaN is largest of all */
    for (long k = 0; k < DEPTH; k++) {
        int32_t size = block->bits[k] & INT32_MAX;
        largest.bits = size > largest.bits ? size : largest.bits;
    }
    float scale = largest.value > 1e-30f ? LARGEST / largest.value : 0, squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(32)
    for (long k = 0; k < DEPTH; k++) squares += (block->each[k] * scale) * (block->each[k] * scale);
    float shrink = fminf(1, LONGEST / sqrtf(squares));
    *unit = largest.value / (LARGEST * shrink);

    union { int16_t each[DEPTH]; int32_t paired[PAIRS]; __m256i whole[DEPTH / 16]; } rounded;
    for (long k = 0; k < DEPTH; k++) rounded.each[k] = (int32_t)rintf(block->each[k] * (scale * shrink));
    __v8si sum = {0};
    for (long k = 0; k < DEPTH / 16; k++)
        sum += (__v8si)_mm256_madd_epi16(rounded.whole[k], _mm256_srli_epi64(rounded.whole[k], 32));
    *term = sum[0] + sum[2] + sum[4] + sum[6];
#pragma GCC unroll 8
    for (long k = 0; k < PAIRS; k++) pairs[k * stride] = rounded.paired[k];
}

/* In assembly, because the compiler would move the sums out of their registers. */
#define ADD_ROW(offset, left, right)                                                       \
    "vpbroadcastd " #offset "(%[x]), %%ymm12; vpbroadcastd 16+" #offset "(%[x]), %%ymm13;" \
    "vpaddw %%ymm12, %%ymm10, %%ymm14; vpaddw %%ymm13, %%ymm8, %%ymm15;"                   \
    "vpmaddwd %%ymm14, %%ymm15, %%ymm15; vpaddd %%ymm15, %" #left ", %" #left ";"          \
    "vpaddw %%ymm12, %%ymm11, %%ymm12; vpaddw %%ymm13, %%ymm9, %%ymm13;"                   \
    "vpmaddwd %%ymm12, %%ymm13, %%ymm13; vpaddd %%ymm13, %" #right ", %" #right ";"

/* Add the product of the blocks' first `count` numbers to the `high` by `wide` corner of `out`. */
static inline void add_tile(const Rows *x, const Columns *w, long count, float *out, long stride, long high, long wide) {
    for (long r = 0; r < high; r++) __builtin_prefetch(out + r * stride, 1);
    const void *next_x = x->pairs, *next_w = w->pairs;
    __v8si s0 = {0}, s1 = s0, s2 = s0, s3 = s0, s4 = s0, s5 = s0, s6 = s0, s7 = s0;
    __asm__(".p2align 6; 1:"
            "vmovdqa (%[w]), %%ymm8; vmovdqa 32(%[w]), %%ymm9; vmovdqa 64(%[w]), %%ymm10; vmovdqa 96(%[w]), %%ymm11;"
            ADD_ROW(0, 0, 1) ADD_ROW(4, 2, 3) ADD_ROW(8, 4, 5) ADD_ROW(12, 6, 7)
            "add $32, %[x]; add $128, %[w]; sub $4, %[count]; jg 1b"
            : "+x"(s0), "+x"(s1), "+x"(s2), "+x"(s3), "+x"(s4), "+x"(s5), "+x"(s6), "+x"(s7),
              [x] "+r"(next_x), [w] "+r"(next_w), [count] "+r"(count)
            :
            : "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
    union { __v8si whole[2 * ROWS]; int32_t each[ROWS][COLUMNS]; } sums = {{s0, s1, s2, s3, s4, s5, s6, s7}};
    for (long r = 0; r < high; r++)
#pragma omp simd
        for (long c = 0; c < wide; c++)
            out[r * stride + c] += (sums.each[r][c] - x->terms[r] - w->terms[c]) * w->units[c] * x->units[r];
}

/* Add `x @ weight.T` to `out`, for a `weight` in bfloat16 whose rows lie `stride` apart.
   Return whether there was the memory to do so. */
int add_product(const float *x, const uint16_t *weight, float *out,
                long rows, long width, long columns, long stride, long threads) {
    Rows *rounded = malloc((rows / ROWS + 1) * sizeof(Rows));
    if (!rounded) return 0;
#pragma omp parallel num_threads(threads)
    for (long start = 0; start < width; start += DEPTH) {
        long count = least(DEPTH, width - start);
        Block block = {0};
#pragma omp for
        for (long r = 0; r < rows; r++) {
            Rows *to = rounded + r / ROWS;
            for (long k = 0; k < count; k++) block.each[k] = x[r * width + start + k];
            round_block(&block, to->pairs[0] + r % ROWS, ROWS, to->terms + r % ROWS, to->units + r % ROWS);
        }
#pragma omp for schedule(dynamic)
        for (long first = 0; first < columns; first += BAND) {
            Columns band[BAND / COLUMNS];
            long wide = least(BAND, columns - first);
            for (long c = 0; c < wide; c++) {
                Columns *to = band + c / COLUMNS;
                const uint16_t *from = weight + (first + c) * stride + start;
                for (long k = 0; k < count; k += 32) __builtin_prefetch(from + stride + k);
                for (long k = 0; k < count; k++) block.bits[k] = (uint32_t)from[k] << 16;
                round_block(&block, to->pairs[0] + c % COLUMNS, COLUMNS, to->terms + c % COLUMNS, to->units + c % COLUMNS);
            }
            for (long r = 0; r < rows; r += ROWS)
                for (long c = 0; c < wide; c += COLUMNS)
                    add_tile(rounded + r / ROWS, band + c / COLUMNS, count, out + r * columns + first + c, columns,
                             least(ROWS, rows - r), least(COLUMNS, wide - c));
        }
    }
    free(rounded);
    return 1;
}
