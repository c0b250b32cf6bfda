/* Vector types and the few operations that C has no operator for.
   setup.py defines one SKBMM_* macro per build. The logic is all in Cython. */
#include <stdint.h>
#include <string.h>

/* TILE is how many vectors the Gaussian loop holds in registers, twice over. */
#if defined(SKBMM_AVX512)
#include <immintrin.h>
enum { LANES = 16, TILE = 8 };
#define X86(name) _mm512_##name
#define JOIN(a, b) _mm512_insertf32x8(_mm512_castps256_ps512(a), b, 1)
#define HALF(a, k) _mm512_extractf32x8_ps(a, k)
#elif defined(SKBMM_AVX2)
#include <immintrin.h>
enum { LANES = 8, TILE = 6 };
#define X86(name) _mm256_##name
#define JOIN(a, b) _mm256_set_m128(b, a)
#define HALF(a, k) _mm256_extractf128_ps(a, k)
#elif defined(SKBMM_NEON)
#include <arm_neon.h>
enum { LANES = 4, TILE = 8 };
#else
enum { LANES = 4, TILE = 6 };
#endif

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));
typedef double vhalf __attribute__((vector_size(4 * LANES))); /* LANES / 2 lanes */
typedef float vnarrow __attribute__((vector_size(2 * LANES))); /* so too */

#define PRIMITIVE static inline __attribute__((always_inline))
#define PICK(type, mask, a, b) ((type)(((vint)(mask) & (vint)(a)) | (~(vint)(mask) & (vint)(b))))

PRIMITIVE vfloat splat(float x) { return x - (vfloat){0}; }
PRIMITIVE vhalf splat_half(double x) { return x - (vhalf){0}; }
PRIMITIVE vfloat load(const float *p) { vfloat v; memcpy(&v, p, sizeof v); return v; }
PRIMITIVE vhalf load_half(const double *p) { vhalf v; memcpy(&v, p, sizeof v); return v; }
PRIMITIVE void store(float *p, vfloat v) { memcpy(p, &v, sizeof v); }
PRIMITIVE void store_half(double *p, vhalf v) { memcpy(p, &v, sizeof v); }
PRIMITIVE vint bits_of(vfloat v) { return (vint)v; }
PRIMITIVE vfloat from_bits(vint v) { return (vfloat)v; }
PRIMITIVE vfloat to_float(vint v) { return __builtin_convertvector(v, vfloat); }
PRIMITIVE vfloat divide(vfloat a, vfloat b) { return a / b; }
/* v where a >= b, else 0 */
PRIMITIVE vfloat where_at_least(vfloat a, vfloat b, vfloat v) { return (vfloat)((a >= b) & (vint)v); }
/* a where test is a number, else b */
PRIMITIVE vfloat unless_nan(vfloat test, vfloat a, vfloat b) { return PICK(vfloat, test == test, a, b); }
/* v where it lies within [low, high], else NaN */
PRIMITIVE vfloat nan_outside(vfloat v, vfloat low, vfloat high) { return (vfloat)((vint)v | ~((v >= low) & (v <= high))); }

/* a where v lies within [low, high], else b */
PRIMITIVE vhalf within_half(vhalf v, vhalf low, vhalf high, vhalf a, vhalf b) { return PICK(vhalf, (v >= low) & (v <= high), a, b); }

/* x where a >= b, else y */
PRIMITIVE vint pick_at_least(vfloat a, vfloat b, vint x, vint y) { return PICK(vint, a >= b, x, y); }
PRIMITIVE vint splat_int(int32_t x) { return x - (vint){0}; }

/* v[index % LANES] in each lane */
#if defined(SKBMM_AVX512)
PRIMITIVE vfloat permute(vfloat v, vint index) { return _mm512_permutexvar_ps((__m512i)index, v); }
#elif defined(SKBMM_AVX2)
PRIMITIVE vfloat permute(vfloat v, vint index) { return _mm256_permutevar8x32_ps(v, (__m256i)index); }
#else
PRIMITIVE vfloat permute(vfloat v, vint i) { i &= 3; return (vfloat){v[i[0]], v[i[1]], v[i[2]], v[i[3]]}; }
#endif

/* Whether a > b in any lane */
#if defined(SKBMM_AVX512)
PRIMITIVE int any_greater(vfloat a, vfloat b) { return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ) != 0; }
#elif defined(SKBMM_AVX2)
PRIMITIVE int any_greater(vfloat a, vfloat b) { return _mm256_movemask_ps((vfloat)(a > b)) != 0; }
#else
PRIMITIVE int any_greater(vfloat a, vfloat b) { vint m = a > b; return (m[0] | m[1] | m[2] | m[3]) != 0; }
#endif

/* min(|v|, limit). On AVX2, as integers, which leaves the multipliers free. */
#if defined(SKBMM_AVX512)
PRIMITIVE vfloat limited(vfloat v, vfloat limit) { return _mm512_range_ps(v, limit, 10); }
#elif defined(SKBMM_AVX2)
PRIMITIVE vfloat limited(vfloat v, vfloat limit) { return (vfloat)_mm256_min_epi32((__m256i)((vint)v & INT32_MAX), (__m256i)limit); }
#else
PRIMITIVE vfloat limited(vfloat v, vfloat limit) { v = (vfloat)((vint)v & INT32_MAX); return PICK(vfloat, v < limit, v, limit); }
#endif

/* maximum and minimum give b if either is NaN. */
#if defined(X86)
PRIMITIVE vfloat maximum(vfloat a, vfloat b) { return X86(max_ps)(a, b); }
PRIMITIVE vfloat minimum(vfloat a, vfloat b) { return X86(min_ps)(a, b); }
PRIMITIVE vhalf maximum_half(vhalf a, vhalf b) { return X86(max_pd)(a, b); }
PRIMITIVE vfloat narrow_halves(vhalf a, vhalf b) { return JOIN(X86(cvtpd_ps)(a), X86(cvtpd_ps)(b)); }
PRIMITIVE vhalf widen_low(vfloat v) { return X86(cvtps_pd)(HALF(v, 0)); }
PRIMITIVE vhalf widen_high(vfloat v) { return X86(cvtps_pd)(HALF(v, 1)); }
PRIMITIVE vhalf load_widened(const float *p) { vnarrow v; memcpy(&v, p, sizeof v); return X86(cvtps_pd)(v); }
#else
PRIMITIVE vhalf load_widened(const float *p) { vnarrow v; memcpy(&v, p, sizeof v); return __builtin_convertvector(v, vhalf); }
PRIMITIVE vfloat maximum(vfloat a, vfloat b) { return PICK(vfloat, a > b, a, b); }
PRIMITIVE vfloat minimum(vfloat a, vfloat b) { return PICK(vfloat, a < b, a, b); }
PRIMITIVE vhalf maximum_half(vhalf a, vhalf b) { return PICK(vhalf, a > b, a, b); }
#if defined(SKBMM_NEON)
PRIMITIVE vfloat narrow_halves(vhalf a, vhalf b) { return vcvt_high_f32_f64(vcvt_f32_f64(a), b); }
PRIMITIVE vhalf widen_low(vfloat v) { return vcvt_f64_f32(vget_low_f32(v)); }
PRIMITIVE vhalf widen_high(vfloat v) { return vcvt_high_f64_f32(v); }
#else
PRIMITIVE vfloat narrow_halves(vhalf a, vhalf b) { return (vfloat){a[0], a[1], b[0], b[1]}; }
PRIMITIVE vhalf widen_low(vfloat v) { return (vhalf){v[0], v[1]}; }
PRIMITIVE vhalf widen_high(vfloat v) { return (vhalf){v[2], v[3]}; }
#endif
#endif

/* Each lane of a vint as two 16-bit integers, and sums plus the pairs' dot products. */
PRIMITIVE vint load_pairs(const short *p) { vint v; memcpy(&v, p, sizeof v); return v; }
PRIMITIVE vint splat_pair(const short *p) { int32_t x; memcpy(&x, p, sizeof x); return splat_int(x); }
#define PAIRS PRIMITIVE vint add_pair_products(vint sums, vint a, vint b)
#if defined(SKBMM_AVX512)
PAIRS { return sums + (vint)_mm512_madd_epi16((__m512i)a, (__m512i)b); }
#elif defined(SKBMM_AVX2)
PAIRS { return sums + (vint)_mm256_madd_epi16((__m256i)a, (__m256i)b); }
#elif defined(SKBMM_NEON)
PAIRS { return vmlal_s16(vmlal_s16(sums, vmovn_s32(a), vmovn_s32(b)), vshrn_n_s32(a, 16), vshrn_n_s32(b, 16)); }
#elif defined(__SSE2__)
#include <emmintrin.h>
PAIRS { return sums + (vint)_mm_madd_epi16((__m128i)a, (__m128i)b); }
#else
PAIRS { return sums + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16); }
#endif
PRIMITIVE void prefetch(const void *p) { __builtin_prefetch(p, 0, 2); }

/* A vector is blocks of four lanes. zip interleaves the first or the second halves of
   each block of a and b. The others take every second block of a, and then of b. */
#define ZIP4(k) k, k + LANES, k + 1, k + 1 + LANES
#define BLOCK4(k) 4 * (k), 4 * (k) + 1, 4 * (k) + 2, 4 * (k) + 3
#if defined(SKBMM_AVX512)
#define ZIP(k) ZIP4(k), ZIP4(k + 4), ZIP4(k + 8), ZIP4(k + 12)
#define BLOCKS(k) BLOCK4(k), BLOCK4(k + 2), BLOCK4(k + 4), BLOCK4(k + 6)
#elif defined(SKBMM_AVX2)
#define ZIP(k) ZIP4(k), ZIP4(k + 4)
#define BLOCKS(k) BLOCK4(k), BLOCK4(k + 2)
#else
#define ZIP(k) ZIP4(k)
#define BLOCKS(k) BLOCK4(k)
#endif
#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (vint){__VA_ARGS__})
#endif
PRIMITIVE vfloat zip_low(vfloat a, vfloat b) { return SHUFFLE(a, b, ZIP(0)); }
PRIMITIVE vfloat zip_high(vfloat a, vfloat b) { return SHUFFLE(a, b, ZIP(2)); }
PRIMITIVE vfloat even_blocks(vfloat a, vfloat b) { return SHUFFLE(a, b, BLOCKS(0)); }
PRIMITIVE vfloat odd_blocks(vfloat a, vfloat b) { return SHUFFLE(a, b, BLOCKS(1)); }
