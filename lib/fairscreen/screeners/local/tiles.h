/* Products in 16-bit integers, which AVX2 computes faster than those in float32, and AVX-512 faster than those in
   bfloat16.

   Each row is cut into blocks of DEPTH numbers, which the including file sets. Each block is scaled and rounded. All
   that follows is exact, so a row's result depends neither on the other rows nor on the number of threads.

   Additions are cheaper than multiplications, so Winograd's inner product (1968) trades one for the other:
   x0*w0 + x1*w1 = (x0 + w1)(x1 + w0) - x0*x1 - w0*w1, where the last two terms are summed once for each block.
   A step takes a pair of numbers from each of a block's PARTS. With AVX-512 the trade would leave multipliers idle,
   so there a third part is multiplied plainly. */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

/* A tile of ROWS by COLUMNS fills the registers. */
#ifdef __AVX512VNNI__
enum { PARTS = 3, ROWS = 8, COLUMNS = 32 };
#else
enum { PARTS = 2, ROWS = 4, COLUMNS = 16 };
#endif

enum { PAIRS = (DEPTH / 2 + PARTS - 1) / PARTS * PARTS };

/* So the sum of two numbers fits 16 bits, and by the Cauchy-Schwarz inequality the product of two blocks fits 32.
   Sums on the way there may wrap around. */
static const float LARGEST = 16383, LONGEST = 46000;

typedef union { float each[DEPTH]; int32_t bits[DEPTH]; } Block;
typedef struct { int32_t pairs[PAIRS][ROWS], terms[ROWS]; float units[ROWS]; } Rows;
typedef struct { _Alignas(64) int32_t pairs[PAIRS][COLUMNS], terms[COLUMNS]; float units[COLUMNS]; } Columns;

static long least(long a, long b) { return a < b ? a : b; }
static long steps_for(long count) { return (count + 2 * PARTS - 1) / (2 * PARTS); }

/* Round a block into pairs that lie `stride` apart. Give its own Winograd term, and what an integer of 1 stands for. */
static inline void round_block(const Block *block, int32_t *pairs, long stride, long steps, int32_t *term, float *unit) {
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

    union { int16_t each[2 * PAIRS]; int32_t paired[PAIRS]; } rounded;
    rounded.paired[PAIRS - 1] = 0;
    for (long k = 0; k < DEPTH; k++) rounded.each[k] = (int32_t)rintf(block->each[k] * (scale * shrink));
    int32_t sum = 0;
    for (long k = 0; k < 2 * steps; k++) sum += rounded.each[k] * rounded.each[2 * steps + k];
    *term = sum;
    for (long k = 0; k < steps; k++)
        for (long part = 0; part < PARTS; part++) pairs[(k * PARTS + part) * stride] = rounded.paired[part * steps + k];
}

static inline void round_row(const Block *block, long steps, Rows *tiles, long r) {
    Rows *to = tiles + r / ROWS;
    round_block(block, to->pairs[0] + r % ROWS, ROWS, steps, to->terms + r % ROWS, to->units + r % ROWS);
}

static inline void round_column(const Block *block, long steps, Columns *tiles, long c) {
    Columns *to = tiles + c / COLUMNS;
    round_block(block, to->pairs[0] + c % COLUMNS, COLUMNS, steps, to->terms + c % COLUMNS, to->units + c % COLUMNS);
}

/* The sums of a tile. In assembly, because the compiler would move them out of their registers. */
#ifdef __AVX512VNNI__
#define ADD_HALF(sum, w0, w1, w2)                                                                   \
    "vpdpwssd %%zmm24, %%zmm" #w2 ", %%zmm" #sum "; vpaddw %%zmm22, %%zmm" #w1 ", %%zmm25;"         \
    "vpaddw %%zmm23, %%zmm" #w0 ", %%zmm26; vpdpwssd %%zmm25, %%zmm26, %%zmm" #sum ";"
#define ADD_ROW(offset, left, right)                                                                \
    "vpbroadcastd " #offset "(%[x]), %%zmm22; vpbroadcastd 32+" #offset "(%[x]), %%zmm23;"          \
    "vpbroadcastd 64+" #offset "(%[x]), %%zmm24;" ADD_HALF(left, 16, 18, 20) ADD_HALF(right, 17, 19, 21)
#define EACH_SUM ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15;"
#define TILE                                                                                        \
    EACH_SUM "vpxor %%xmm\\n, %%xmm\\n, %%xmm\\n; .endr; .p2align 6; 1:"                            \
    ".irp n, 16, 17, 18, 19, 20, 21; vmovdqa64 (\\n-16)*64(%[w]), %%zmm\\n; .endr;"                 \
    ADD_ROW(0, 0, 1) ADD_ROW(4, 2, 3) ADD_ROW(8, 4, 5) ADD_ROW(12, 6, 7)                            \
    ADD_ROW(16, 8, 9) ADD_ROW(20, 10, 11) ADD_ROW(24, 12, 13) ADD_ROW(28, 14, 15)                   \
    "prefetcht1 %c[next](%[x]); prefetcht1 64+%c[next](%[x]);" /* or the next rows come too late */ \
    "add $96, %[x]; add $384, %[w]; dec %[steps]; jg 1b;"                                           \
    EACH_SUM "vmovdqu64 %%zmm\\n, \\n*64(%[sums]); .endr"
#define WIDER "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26",
#else
#define ADD_ROW(offset, left, right)                                                                \
    "vpbroadcastd " #offset "(%[x]), %%ymm12; vpbroadcastd 16+" #offset "(%[x]), %%ymm13;"          \
    "vpaddw %%ymm12, %%ymm10, %%ymm14; vpaddw %%ymm13, %%ymm8, %%ymm15;"                            \
    "vpmaddwd %%ymm14, %%ymm15, %%ymm15; vpaddd %%ymm15, %%ymm" #left ", %%ymm" #left ";"           \
    "vpaddw %%ymm12, %%ymm11, %%ymm12; vpaddw %%ymm13, %%ymm9, %%ymm13;"                            \
    "vpmaddwd %%ymm12, %%ymm13, %%ymm13; vpaddd %%ymm13, %%ymm" #right ", %%ymm" #right ";"
#define EACH_SUM ".irp n, 0, 1, 2, 3, 4, 5, 6, 7;"
#define TILE                                                                                        \
    EACH_SUM "vpxor %%xmm\\n, %%xmm\\n, %%xmm\\n; .endr; .p2align 6; 1:"                            \
    ".irp n, 8, 9, 10, 11; vmovdqa (\\n-8)*32(%[w]), %%ymm\\n; .endr;"                              \
    ADD_ROW(0, 0, 1) ADD_ROW(4, 2, 3) ADD_ROW(8, 4, 5) ADD_ROW(12, 6, 7)                            \
    "add $32, %[x]; add $128, %[w]; dec %[steps]; jg 1b;"                                           \
    EACH_SUM "vmovdqu %%ymm\\n, \\n*32(%[sums]); .endr"
#define WIDER
#endif

/* Add the product of the blocks to the `high` by `wide` corner of `out`. */
static inline void add_tile(const Rows *x, const Columns *w, long steps, float *out, long stride, long high, long wide) {
    for (long r = 0; r < high; r++)
        for (long c = 0; c < COLUMNS; c += 16) __builtin_prefetch(out + r * stride + c, 1);
    const void *next_x = x->pairs, *next_w = w->pairs;
    _Alignas(64) int32_t sums[ROWS][COLUMNS];
    __asm__ volatile(TILE
                     : [x] "+&r"(next_x), [w] "+&r"(next_w), [steps] "+&r"(steps)
                     : [sums] "r"(sums), [next] "i"(sizeof(Rows))
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                       "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", WIDER "memory", "cc");
    for (long r = 0; r < high; r++)
#pragma omp simd
        for (long c = 0; c < wide; c++)
            out[r * stride + c] += (sums[r][c] - x->terms[r] - w->terms[c]) * w->units[c] * x->units[r];
}
