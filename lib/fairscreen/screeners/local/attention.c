/* Causal attention whose two products are in 16-bit integers.

   Keys are taken a span at a time, with a running softmax (Milakov and Gimelshein, 2018), so that no table of scores
   leaves the cache. */

enum { DEPTH = 192 }; /* the tokens in a span, and the widest head */
#include "tiles.h"

enum { CHUNK = 128 }; /* the queries that a thread takes at once */

typedef struct { Columns keys[DEPTH / COLUMNS], values[DEPTH / COLUMNS]; } Span;
/* A query's sums so far. Each weight in them is 2 to the power of a score less `top`. */
typedef struct { float mixed[DEPTH], total, top; } Sums;

static void round_span(const float *keys, const float *values, long count, long width, Span *span) {
    Block block = {0};
    for (long t = 0; t < count; t++) {
        for (long c = 0; c < width; c++) block.each[c] = keys[t * width + c];
        round_column(&block, steps_for(width), span->keys, t);
    }
    block = (Block){0};
    for (long c = 0; c < width; c++) {
        for (long t = 0; t < count; t++) block.each[t] = values[t * width + c];
        round_column(&block, steps_for(count), span->values, c);
    }
}

/* 2 to the power of x, for x up to 0, within 4 parts in a million. Unlike the library's, this one is vectorised. */
static inline float power(float x) {
    x = x < -60 ? -60 : x;
    float whole = rintf(x), t = (x - whole) * (float)M_LN2;
    union { int32_t bits; float value; } scale = {((int32_t)whole + 127) << 23};
    return scale.value * (1 + t * (1 + t * (1.f / 2 + t * (1.f / 6 + t * (1.f / 24 + t * (1.f / 120))))));
}

/* Turn a span's scores into weights, for a query that sees its first `seen` tokens. */
static inline void weigh(Block *scores, long seen, Sums *sums) {
    for (long t = seen > 0 ? seen : 0; t < DEPTH; t++) scores->each[t] = -INFINITY;
    float top = sums->top, total = 0;
#pragma omp simd reduction(max : top)
    for (long t = 0; t < DEPTH; t++) top = scores->each[t] > top ? scores->each[t] : top;
    if (top > sums->top) {
        float shrink = power(sums->top - top);
        for (long c = 0; c < DEPTH; c++) sums->mixed[c] *= shrink;
        sums->total *= shrink;
        sums->top = top;
    }
#pragma omp simd reduction(+ : total)
    for (long t = 0; t < DEPTH; t++) total += scores->each[t] = power(scores->each[t] - top);
    sums->total += total;
}

/* Add a span of `count` tokens to the sums of a tile's queries. `opening` is the text's first value, if it is here. */
static inline void add_span(const Rows *queries, long high, const long *seen, const Span *span, long count, long width,
                            const float *opening, Sums *sums) {
    Block scores[ROWS] = {0};
    Rows weights;
    for (long t = 0; t < least(count, seen[high - 1]); t += COLUMNS)
        add_tile(queries, span->keys + t / COLUMNS, steps_for(width), scores[0].each + t, DEPTH, high,
                 least(COLUMNS, count - t));
    for (long r = 0; r < high; r++) {
        weigh(scores + r, seen[r], sums + r);
        if (opening) { /* often nearly all the weight, beside which the rest would be rounded coarsely */
            for (long c = 0; c < width; c++) sums[r].mixed[c] += scores[r].each[0] * opening[c];
            scores[r].each[0] = 0;
        }
        round_row(scores + r, steps_for(count), &weights, r);
    }
    for (long c = 0; c < width; c += COLUMNS)
        add_tile(&weights, span->values + c / COLUMNS, steps_for(count), sums->mixed + c, sizeof(Sums) / sizeof(float),
                 high, least(COLUMNS, width - c));
}

/* `queries` and `out` are (rows, width): for each of the text's last tokens, the `share` heads that use these keys.
   `keys` and `values` are (tokens, width). Return whether there was the memory. */
int attend(const float *queries, const float *keys, const float *values, float *out,
           long rows, long share, long tokens, long width, long threads, float scale) {
    Span *spans = aligned_alloc(_Alignof(Span), (tokens / DEPTH + 1) * sizeof(Span));
    if (!spans) return 0;
    long past = tokens - rows / share;
#pragma omp parallel num_threads(threads)
    {
#pragma omp for
        for (long t = 0; t < tokens; t += DEPTH)
            round_span(keys + t * width, values + t * width, least(DEPTH, tokens - t), width, spans + t / DEPTH);
#pragma omp for schedule(dynamic)
        for (long first = (rows - 1) / CHUNK * CHUNK; first >= 0; first -= CHUNK) { /* the longest first */
            long high = least(CHUNK, rows - first), seen[CHUNK] = {0};
            Rows rounded[CHUNK / ROWS];
            Sums sums[CHUNK];
            Block block = {0};
            for (long r = 0; r < high; r++) {
                for (long c = 0; c < width; c++) block.each[c] = queries[(first + r) * width + c] * (scale / (float)M_LN2);
                round_row(&block, steps_for(width), rounded, r);
                sums[r] = (Sums){.top = -INFINITY};
                seen[r] = past + (first + r) / share + 1;
            }
            for (long t = 0; seen[high - 1] > 0; t += DEPTH) {
                for (long r = 0; r < high; r += ROWS)
                    if (seen[least(r + ROWS, high) - 1] > 0)
                        add_span(rounded + r / ROWS, least(ROWS, high - r), seen + r, spans + t / DEPTH,
                                 least(DEPTH, tokens - t), width, t ? NULL : values, sums + r);
                for (long r = 0; r < high; r++) seen[r] -= DEPTH;
            }
            for (long r = 0; r < high; r++)
                for (long c = 0; c < width; c++) out[(first + r) * width + c] = sums[r].mixed[c] / sums[r].total;
        }
    }
    free(spans);
    return 1;
}
