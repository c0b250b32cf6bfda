# Full covariances at frames with missing values, one frame at a time.
#
# The whitened residuals are e + A m, where m holds the k missing features and e is
# their value at m = 0. With A = Q R, integrating over m gives
#
#     log density = constant - |e - Q Q' e|**2 - log det R + k/2 log pi
#
# and given the rest, m has the mean -inv(R) Q' e and the covariance inv(R' R) / 2.
# A missing value that a link reads counts as the training mean.

cdef struct Marginal:
    int k
    int* missing  # (d,), the first k are the missing features
    double* residuals  # (d,), e - Q Q' e
    double* shares  # (d,), Q' e
    double* columns  # (d, d), the first k rows are Q's columns
    double* triangle  # (d, d), R in its first k rows and columns


cdef inline Marginal marginal_in(double* workspace, Py_ssize_t d) noexcept nogil:
    """Lay a `Marginal` out in ``(2 * d + 3) * d`` doubles."""
    cdef Marginal marginal
    marginal.k, marginal.missing = 0, <int*> workspace
    marginal.residuals, marginal.shares = workspace + d, workspace + 2 * d
    marginal.columns, marginal.triangle = workspace + 3 * d, workspace + (3 + d) * d
    return marginal


cdef inline float read_term(
    const Term* term, const float* rows, int width
) noexcept nogil:
    return rows[term.row + term.lag * width]


cdef inline bint reads_a_gap(
    const Component* component, const float* rows, int width
) noexcept nogil:
    """Tell whether a term is missing. Every feature lists the same terms."""
    cdef Py_ssize_t k
    for k in range(component.n_terms[component.n_features - 1]):
        if isnan(read_term(component.terms + k, rows, width)):
            return True
    return False


cdef inline double project_out(
    const double* unit, double* vector, Py_ssize_t d
) noexcept nogil:
    """Take from a vector its part along a unit vector, and return that part's size."""
    cdef double size = 0.0
    cdef Py_ssize_t i
    for i in range(d):
        size += unit[i] * vector[i]
    for i in range(d):
        vector[i] -= size * unit[i]
    return size


cdef double marginalise(
    const Component* component, const float* rows, int width, bint floored,
    Marginal* marginal,
) noexcept nogil:
    """Fill in `marginal` for the frame at `rows`, and return its log-density."""
    cdef Py_ssize_t d = component.n_features, stride = component.max_terms + 1, i, j, k
    cdef Py_ssize_t per_feature = component.n_terms[0]
    cdef const float* coefficients = component.coefficients
    cdef double* e = marginal.residuals
    cdef double* column
    cdef double value, score = component.constant[0]
    marginal.k = 0
    for i in range(d):
        e[i] = coefficients[i * stride]
    for j in range(d * per_feature):
        value = read_term(component.terms + j, rows, width)
        if not isnan(value):
            for i in range(j // per_feature, d):
                e[i] += coefficients[i * stride + 1 + j] * value
        elif j % per_feature == 0:
            column = marginal.columns + marginal.k * d
            for i in range(d):
                column[i] = coefficients[i * stride + 1 + j]
            marginal.missing[marginal.k] = j // per_feature
            marginal.k += 1
    for k in range(marginal.k):  # Gram-Schmidt
        column = marginal.columns + k * d
        for j in range(k):
            value = project_out(marginal.columns + j * d, column, d)
            marginal.triangle[j * d + k] = value
        value = 1e-300
        for i in range(d):
            value += column[i] * column[i]
        value = marginal.triangle[k * d + k] = sqrt(value)
        for i in range(d):
            column[i] /= value
        marginal.shares[k] = project_out(column, e, d)
        score += 0.5 * log(M_PI) - log(value)
    for i in range(d):
        value = abs(e[i])
        if floored:
            value = min(value, <double> component.safeguards[i].limit)
        score -= value * value
    return max(score, <double> LOWEST_SCORE)


cdef inline void solve_triangle(
    const Marginal* marginal, Py_ssize_t d, double* vector
) noexcept nogil:
    """Multiply the first k of `vector` by inv(R), in place."""
    cdef int i, j
    for i in range(marginal.k - 1, -1, -1):
        for j in range(i + 1, marginal.k):
            vector[i] -= marginal.triangle[i * d + j] * vector[j]
        vector[i] /= marginal.triangle[i * d + i]


cdef void add_expected_moments(
    Marginal* marginal, Py_ssize_t d, double* u, Py_ssize_t size, double weight,
    double* sums,
) noexcept nogil:
    """Add the expected 1, u and u u' of a frame, whose missing values in u are 0.

    `sums` holds the products by diagonals, as `Gaussians` describes.
    """
    cdef double* root = marginal.residuals
    cdef double* products = sums + 1 + size
    cdef Py_ssize_t i, j, k, shift
    solve_triangle(marginal, d, marginal.shares)
    for k in range(marginal.k):
        u[marginal.missing[k]] = -marginal.shares[k]
    sums[0] += weight
    for i in range(size):
        sums[1 + i] += weight * u[i]
    for shift in range(size):
        for i in range(size - shift):
            products[i] += weight * u[i] * u[i + shift]
        products += size - shift
    for k in range(marginal.k):  # each column of inv(R) adds to the covariance
        for i in range(marginal.k):
            root[i] = i == k
        solve_triangle(marginal, d, root)
        for i in range(k + 1):
            for j in range(i, k + 1):
                shift = marginal.missing[j] - marginal.missing[i]
                products = sums + 1 + size + shift * size - shift * (shift - 1) // 2
                products[marginal.missing[i]] += 0.5 * weight * root[i] * root[j]
