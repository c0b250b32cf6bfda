# Vector arithmetic. The C compiler gives these types their operators, so Cython
# only needs to take them for numbers.

cdef extern from "vector.h" nogil:
    enum: LANES, TILE
    ctypedef float vfloat
    ctypedef double vhalf
    ctypedef int vint
    vfloat splat(float)
    vhalf splat_half(double)
    vfloat load(const float*)
    vhalf load_half(const double*)
    vhalf load_widened(const float*)
    void store(float*, vfloat)
    void store_half(double*, vhalf)
    vint bits_of(vfloat)
    vfloat from_bits(vint)
    vfloat to_float(vint)
    vfloat divide(vfloat, vfloat)
    vfloat where_at_least(vfloat, vfloat, vfloat)
    vfloat unless_nan(vfloat, vfloat, vfloat)
    vfloat nan_outside(vfloat, vfloat, vfloat)
    vint pick_at_least(vfloat, vfloat, vint, vint)
    vint splat_int(int)
    vfloat permute(vfloat, vint)
    bint any_greater(vfloat, vfloat)
    vfloat limited(vfloat, vfloat)
    vfloat maximum(vfloat, vfloat)
    vfloat minimum(vfloat, vfloat)
    vhalf maximum_half(vhalf, vhalf)
    vhalf within_half(vhalf, vhalf, vhalf, vhalf, vhalf)
    vfloat narrow_halves(vhalf, vhalf)
    vhalf widen_low(vfloat)
    vhalf widen_high(vfloat)
    vint load_pairs(const short*)
    vint splat_pair(const short*)
    vint add_pair_products(vint, vint, vint)
    void prefetch(const void*)
    vfloat zip_low(vfloat, vfloat)
    vfloat zip_high(vfloat, vfloat)
    vfloat even_blocks(vfloat, vfloat)
    vfloat odd_blocks(vfloat, vfloat)

cdef enum:
    HALF_LANES = LANES // 2
    MAX_LANES = 16
    HALF_MAX_LANES = MAX_LANES // 2
    MAX_TILE = 8

# As many doubles as a vfloat has floats.
cdef struct vdouble:
    vhalf low
    vhalf high


cdef inline vdouble pair(vhalf low, vhalf high) noexcept nogil:
    cdef vdouble both
    both.low, both.high = low, high
    return both


cdef inline vdouble splat_double(double x) noexcept nogil:
    return pair(splat_half(x), splat_half(x))


cdef inline vdouble load_double(const double* source) noexcept nogil:
    return pair(load_half(source), load_half(source + HALF_LANES))


cdef inline vdouble load_as_double(const float* source) noexcept nogil:
    return pair(load_widened(source), load_widened(source + HALF_LANES))


cdef inline void store_double(double* target, vdouble v) noexcept nogil:
    store_half(target, v.low)
    store_half(target + HALF_LANES, v.high)


cdef inline vdouble plus(vdouble a, vdouble b) noexcept nogil:
    return pair(a.low + b.low, a.high + b.high)


cdef inline vdouble times(vdouble a, vdouble b) noexcept nogil:
    return pair(a.low * b.low, a.high * b.high)


cdef inline vdouble larger(vdouble a, vdouble b) noexcept nogil:
    return pair(maximum_half(a.low, b.low), maximum_half(a.high, b.high))


cdef inline vdouble widen(vfloat v) noexcept nogil:
    return pair(widen_low(v), widen_high(v))


cdef inline vfloat difference(vdouble a, vdouble b) noexcept nogil:
    return narrow_halves(a.low - b.low, a.high - b.high)


cdef inline vdouble within(
    vdouble v, vdouble low, vdouble high, vdouble a, vdouble b
) noexcept nogil:
    """Return a where v lies within [low, high], and elsewhere b."""
    return pair(
        within_half(v.low, low.low, high.low, a.low, b.low),
        within_half(v.high, low.high, high.high, a.high, b.high),
    )


cdef inline void add_to(double* target, vdouble v) noexcept nogil:
    store_double(target, plus(load_double(target), v))


cdef inline vfloat look_up(const float* table, int size, vint codes) noexcept nogil:
    """Return each lane's entry of a table, which has room for a vector after it."""
    cdef float[MAX_LANES] entries
    cdef int[MAX_LANES] places
    cdef vint found
    cdef int k
    if size > LANES * HALF_LANES:
        memcpy(places, &codes, sizeof(vint))
        for k in range(LANES):
            entries[k] = table[places[k]]
        return load(entries)
    found = bits_of(permute(load(table), codes))
    for k from LANES <= k < size by LANES:
        found = pick_at_least(
            to_float(codes), splat(k), bits_of(permute(load(table + k), codes)), found
        )
    return from_bits(found)


cdef inline vfloat exp_nonpositive(vfloat x) noexcept nogil:
    """Return exp(x), but no less than exp(-40): denormals are slow."""
    return exp_moderate(maximum(x, splat(-40.0)))


cdef inline vfloat exp_moderate(vfloat x) noexcept nogil:
    """Return exp(x) to 2e-7, for x within 80 of zero.

    With x log2(e) = n + f for a whole n, that is 2**n times a polynomial for 2**f.
    """
    cdef vfloat log2_e = splat(1.44269504)
    cdef vfloat rounder = splat(12582912.0)  # adding it leaves an integer's bits
    cdef vfloat rounded = x * log2_e + rounder
    cdef vfloat f = x * log2_e - (rounded - rounder)
    cdef vfloat p = splat(0.00132647272) * f + splat(0.00967151281)
    p = p * f + splat(0.0555073374)
    p = p * f + splat(0.240222421)
    p = p * f + splat(0.693146978)
    p = p * f + splat(1.0)
    return from_bits(bits_of(p) + (bits_of(rounded) << 23))


cdef inline vfloat log_positive(vfloat x) noexcept nogil:
    """Return log(x) to 1e-7, and exactly 0 at 1.

    With x = 2**n (1 + f) and 1 + f within sqrt(2) of 1, that is n log(2) plus a
    polynomial in f.
    """
    cdef vint exponent = (bits_of(x) - bits_of(splat(0.70710678))) >> 23
    cdef vfloat f = from_bits(bits_of(x) - (exponent << 23)) - splat(1.0)
    cdef vfloat p = splat(-0.100346172) * f + splat(0.163356474)
    p = p * f + splat(-0.173259961)
    p = p * f + splat(0.198882769)
    p = p * f + splat(-0.24961465)
    p = p * f + splat(0.333352614)
    p = p * f + splat(-0.500005844)
    p = p * f + splat(1.0)
    return to_float(exponent) * splat(0.693147181) + p * f


cdef inline void interleave(vfloat* rows) noexcept nogil:
    """Done twice, this transposes each square of blocks in four rows."""
    cdef vfloat a = rows[0], b = rows[1], c = rows[2], d = rows[3]
    rows[0], rows[1] = zip_low(a, c), zip_high(a, c)
    rows[2], rows[3] = zip_low(b, d), zip_high(b, d)


cdef inline void deal_blocks(vfloat* rows) noexcept nogil:
    """Transpose the blocks of every fourth row."""
    cdef vfloat a, b, c, d
    if LANES == 8:
        rows[0], rows[4] = even_blocks(rows[0], rows[4]), odd_blocks(rows[0], rows[4])
    if LANES == 16:
        a, c = even_blocks(rows[0], rows[4]), odd_blocks(rows[0], rows[4])
        b, d = even_blocks(rows[8], rows[12]), odd_blocks(rows[8], rows[12])
        rows[0], rows[8] = even_blocks(a, b), odd_blocks(a, b)
        rows[4], rows[12] = even_blocks(c, d), odd_blocks(c, d)


cdef inline void transpose(vfloat* rows) noexcept nogil:
    """Transpose a square of LANES rows: first within the blocks, which is cheap."""
    cdef int k
    for k in range(LANES // 4):
        interleave(rows + 4 * k)
        interleave(rows + 4 * k)
    for k in range(4):
        deal_blocks(rows + k)


cdef inline vfloat zip_sum(vfloat a, vfloat b) noexcept nogil:
    return zip_low(a, b) + zip_high(a, b)


cdef inline vfloat block_sum(vfloat a, vfloat b) noexcept nogil:
    return even_blocks(a, b) + odd_blocks(a, b)


cdef inline vfloat sums_of_rows(const vfloat* rows) noexcept nogil:
    """Return the sum of each of LANES rows: a transposition that adds as it goes."""
    cdef vfloat[4] sums
    cdef int k
    for k in range(LANES // 4):
        sums[k] = zip_sum(zip_sum(rows[0], rows[2]), zip_sum(rows[1], rows[3]))
        rows += 4
    if LANES == 16:
        return block_sum(block_sum(sums[0], sums[1]), block_sum(sums[2], sums[3]))
    return block_sum(sums[0], sums[1]) if LANES == 8 else sums[0]


cdef inline double dot(const double* a, const double* b, int size) noexcept nogil:
    """LANES divides `size`."""
    cdef vhalf low = splat_half(0.0), high = splat_half(0.0)
    cdef double[MAX_LANES] lanes
    cdef int k
    for k from 0 <= k < size by LANES:
        low += load_half(a + k) * load_half(b + k)
        high += load_half(a + k + HALF_LANES) * load_half(b + k + HALF_LANES)
    store_half(lanes, low + high)
    size = HALF_LANES
    while size > 1:  # by halves, which the compiler keeps in registers
        size //= 2
        for k in range(size):
            lanes[k] += lanes[k + size]
    return lanes[0]
