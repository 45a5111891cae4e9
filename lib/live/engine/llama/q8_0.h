// Q8_0 matrix products for processors with AVX-512 VNNI. build.cmake puts this before ggml-cpu.c.
//
// ggml's own kernel for x86 scales every block of every row by itself, and waits for memory, so
// eight answers take nearly eight times as long as one. Here a vector's lanes are sixteen rows.

#if defined(__AVX512VNNI__) && defined(GGML_USE_LLAMAFILE)

#include <immintrin.h>
#include <stdlib.h>
#include <string.h>

#include "ggml-cpu-impl.h"
#include "llamafile/sgemm.h"
#include "quants.h"

enum {
    ROWS = 16,
    // A block's 32 bytes, as the groups of four that one instruction multiplies.
    QUADS = 8,
    // So many columns' sums stay in the first-level cache.
    COLUMNS_MAX = 160,
    // Memory takes about this many blocks of work to answer.
    AHEAD_BLOCKS_MIN = 64,
};

// The instruction wants one side unsigned, so 128 is added to each weight. `bias` takes it back.
typedef struct {
    int32_t quads[QUADS];
    int32_t bias;
    float scale;
} prism_column;

static inline void prism_pack(const block_q8_0 *block, prism_column *column) {
    const __m256i bytes = _mm256_loadu_si256((const __m256i *)block->qs);
    const __m256i sums = _mm256_sad_epu8(bytes ^ _mm256_set1_epi8(-128), _mm256_setzero_si256());
    _mm256_storeu_si256((__m256i *)column->quads, bytes);
    column->bias = -128 * (int32_t)(sums[0] + sums[1] + sums[2] + sums[3] - 128 * QK8_0);
    column->scale = _cvtsh_ss(block->d);
}

// One block of each of sixteen rows: lane r of `quads[q]` is row r's group q. Returns their scales.
static inline __m512 prism_transpose(const block_q8_0 *a, int64_t stride, __m512i quads[QUADS]) {
    const __m512i even = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
    const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    for (int q = 0; q < QUADS; q++) {
        const __m256i low = _mm256_loadu_si256((const __m256i *)a[2 * q * stride].qs);
        const __m256i high = _mm256_loadu_si256((const __m256i *)a[(2 * q + 1) * stride].qs);
        quads[q] = _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1) ^ _mm512_set1_epi8(-128);
    }
    // Each round moves the lowest bit of a group's place to the top.
    for (int round = 0; round < 3; round++) {
        __m512i next[QUADS];
        for (int q = 0; q < QUADS / 2; q++) {
            next[q] = _mm512_permutex2var_epi32(quads[2 * q], even, quads[2 * q + 1]);
            next[q + QUADS / 2] = _mm512_permutex2var_epi32(quads[2 * q], odd, quads[2 * q + 1]);
        }
        for (int q = 0; q < QUADS; q++) quads[q] = next[q];
    }
    __v16hu scales = {0};
    for (int row = 0; row < ROWS; row++) scales[row] = a[row * stride].d;
    return _mm512_cvtph_ps((__m256i)scales);
}

// Sixteen rows of `k` blocks, by `n` columns that are packed block by block.
static void prism_tile(const block_q8_0 *a, int64_t lda, const prism_column *column, int64_t n,
                       int64_t k, float *c, int64_t ldc) {
    __m512 sums[COLUMNS_MAX];
    for (int64_t j = 0; j < n; j++) sums[j] = _mm512_setzero_ps();
    for (int64_t l = 0; l < k; l++) {
        // The processor doesn't foresee sixteen short streams, so the next tile is asked for.
        const uintptr_t ahead = (uintptr_t)a + ROWS * (MAX(lda, AHEAD_BLOCKS_MIN) + l) * sizeof *a;
        for (size_t at = 0; at < ROWS * sizeof *a; at += 64) {
            _mm_prefetch((const char *)(ahead + at), _MM_HINT_T0);
        }
        __m512i quads[QUADS];
        const __m512 scales = prism_transpose(a + l, lda, quads);
        for (int64_t j = 0; j < n; j++, column++) {
            __m512i dot = _mm512_set1_epi32(column->bias);
            for (int q = 0; q < QUADS; q++) {
                dot = _mm512_dpbusd_epi32(dot, quads[q], _mm512_set1_epi32(column->quads[q]));
            }
            sums[j] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(dot), scales * column->scale, sums[j]);
        }
    }
    for (int64_t j = 0; j < n; j++) _mm512_storeu_ps(c + j * ldc, sums[j]);
}

// Every thread calls this, and does its share of the rows.
static bool prism_sgemm(const struct ggml_compute_params *params, int64_t m, int64_t n, int64_t k,
                        const void *a, int64_t lda, const void *b, int64_t ldb, void *c,
                        int64_t ldc, int a_type, int b_type, int c_type) {
    if (a_type != GGML_TYPE_Q8_0 || b_type != GGML_TYPE_Q8_0 || c_type != GGML_TYPE_F32 || m % ROWS) {
        return llamafile_sgemm(params, m, n, k, a, lda, b, ldb, c, ldc, a_type, b_type, c_type);
    }
    const int64_t first = m / ROWS * params->ith / params->nth * ROWS;
    const int64_t end = m / ROWS * (params->ith + 1) / params->nth * ROWS;
    prism_column *columns = malloc(MIN(n, COLUMNS_MAX) * k * sizeof *columns);
    GGML_ASSERT(columns);
    for (int64_t from = 0; from < n && first < end; from += COLUMNS_MAX) {
        const int64_t count = MIN(n - from, COLUMNS_MAX);
        for (int64_t j = 0; j < count; j++) {
            for (int64_t l = 0; l < k; l++) {
                prism_pack((const block_q8_0 *)b + (from + j) * ldb + l, &columns[l * count + j]);
            }
        }
        for (int64_t row = first; row < end; row += ROWS) {
            float *out = (float *)c + from * ldc + row;
            prism_tile((const block_q8_0 *)a + row * lda, lda, columns, count, k, out, ldc);
        }
    }
    free(columns);
    return true;
}

#define llamafile_sgemm prism_sgemm

#endif
