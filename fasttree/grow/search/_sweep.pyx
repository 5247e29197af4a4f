"""Tries every threshold of a sorted run of rows.

Rows cross to the left one by one. A quick test without division shows that nearly all cuts
cannot win; the search scores the others properly.
"""

from fasttree._hints cimport prefetch, rarely
from fasttree.grow.search._screen cimport Screen, passes, screen_for
from fasttree.grow.search._search cimport (
    Cut,
    breaks_constraint,
    gain_needed,
    rival_of,
    threshold_position,
)
from fasttree.grow.search._sums cimport AMOUNT, CLASSES, PAIR_WIDTH, ROWS, WEIGHT
from fasttree.model._impurity cimport GINI, portable_log2, x_log2_x

cdef enum:
    AHEAD = 64  # rows
    COUNTED_IN_TURN = 32  # A longer run is halved first, to skip stretches of equal values.

# The type of a run's weights picks, at compile time, a loop with or without them.
ctypedef fused weighting:
    double
    char


cdef inline double weight_of(const weighting* weights, uint32_t item) noexcept nogil:
    if weighting is double:
        return weights[item]
    else:
        return 1


cdef void run_add(
    const Run* run, Py_ssize_t start, Py_ssize_t end, double* sums, Py_ssize_t width
) noexcept nogil:
    """Adds the rows from `start` to `end` to `sums`."""
    cdef double weight, total = 0, amount = 0
    cdef Py_ssize_t i
    cdef uint32_t item
    for i in range(start, end):
        item = run.order[i]
        weight = 1 if run.weights == NULL else run.weights[item]
        total += weight
        if width == PAIR_WIDTH:
            amount += run.amounts[item]
        else:
            sums[CLASSES + run.labels[item]] += weight
    sums[ROWS] += end - start
    sums[WEIGHT] += total
    sums[AMOUNT] += amount


cdef void sweep(
    Search search, const Scan* scan, const Run* run, double* left, double* scratch
) noexcept nogil:
    """`left` starts as the sums before the run, and is used up. `scratch` holds one more sums."""
    cdef double rows_before = left[ROWS]
    cdef Py_ssize_t i = 0
    cdef Cut* cut
    while True:
        if run.weights == NULL:
            i = next_hopeful(search, scan, run, <const char*>NULL, i, left, scratch)
        else:
            i = next_hopeful(search, scan, run, run.weights, i, left, scratch)
        if i >= run.n - 1:
            return
        i += 1
        left[ROWS] = rows_before + i
        cut = search.offer(scan, left, threshold_position(scan, left[ROWS]))
        if cut != NULL:
            cut.below, cut.above = run.values[run.order[i - 1]], run.values[run.order[i]]


cdef inline Py_ssize_t next_hopeful(
    Search search,
    const Scan* scan,
    const Run* run,
    const weighting* weights,
    Py_ssize_t i,
    double* left,
    double* scratch,
) noexcept nogil:
    """Adds rows to `left`, from the i-th, and returns the first after which a cut might win."""
    if search.width == PAIR_WIDTH:
        return next_of_pair(search, scan, run, weights, i, left)
    if search.criterion == GINI:
        return next_by_gini(search, scan, run, weights, i, left)
    return next_by_entropy(search, scan, run, weights, i, left, scratch)


cdef inline Py_ssize_t next_of_pair(
    Search search,
    const Scan* scan,
    const Run* run,
    const weighting* weights,
    Py_ssize_t i,
    double* left,
) noexcept nogil:
    cdef Screen screen = screen_for(search, scan)
    cdef double weight = left[WEIGHT], amount = left[AMOUNT]
    while i < run.n - 1:
        if i + AHEAD < run.n:
            prefetch(run.amounts + run.order[i + AHEAD])
        weight += weight_of(weights, run.order[i])
        amount += run.amounts[run.order[i]]
        if passes(screen, weight, amount) and not is_forbidden(search, scan, weight, amount):
            if can_cut(run, i):
                break
        i += 1
    left[WEIGHT], left[AMOUNT] = weight, amount
    return i


cdef inline bint is_forbidden(
    Search search, const Scan* scan, double weight, double amount
) noexcept nogil:
    """Deep in a constrained tree most cuts are, however much they gain."""
    return search.monotonic[scan.feature] != 0 and breaks_constraint(
        search,
        search.monotonic[scan.feature],
        search.center + amount / weight,
        search.center + (scan.total[AMOUNT] - amount) / (scan.total[WEIGHT] - weight),
    )


cdef inline Py_ssize_t next_by_gini(
    Search search,
    const Scan* scan,
    const Run* run,
    const weighting* weights,
    Py_ssize_t i,
    double* left,
) noexcept nogil:
    """With Q = a side's sum of squared class weights, the gain is
    Q_left / W_left + Q_right / W_right - Q / W.
    """
    cdef const double* totals = scan.total + CLASSES
    cdef double* classes = left + CLASSES
    cdef double total = scan.total[WEIGHT], weight = left[WEIGHT], moved, step, rest
    cdef double squares_left = 0, squares_right = 0, squares = 0
    cdef Py_ssize_t k
    for k in range(search.width - CLASSES):
        squares += totals[k] * totals[k]
        squares_left += classes[k] * classes[k]
        squares_right += (totals[k] - classes[k]) * (totals[k] - classes[k])
    if weighting is double or total > 1 << 26:
        squares_right += 1e-12 * squares  # more than the updates can lose to rounding
    cdef double bar = gain_needed(search, scan.feature) + squares / total
    while i < run.n - 1:
        k, moved = run.labels[run.order[i]], weight_of(weights, run.order[i])
        step = moved * (2 * classes[k] + moved)
        classes[k] += moved
        squares_left += step
        squares_right += step - 2 * moved * totals[k]
        weight += moved
        rest = total - weight
        if rarely(squares_left * rest + squares_right * weight >= bar * weight * rest):
            if can_cut(run, i):
                break
        i += 1
    left[WEIGHT] = weight
    return i


cdef inline Py_ssize_t next_by_entropy(
    Search search,
    const Scan* scan,
    const Run* run,
    const weighting* weights,
    Py_ssize_t i,
    double* left,
    double* terms,
) noexcept nogil:
    """Keeps each class's two c log c terms, so that a row changes one class only."""
    cdef const double* totals = scan.total + CLASSES
    cdef double* classes = left + CLASSES
    cdef double total = scan.total[WEIGHT], weight = left[WEIGHT], moved, term, all_terms = 0
    cdef Py_ssize_t k
    for k in range(search.width - CLASSES):
        terms[k] = x_log2_x(classes[k]) + x_log2_x(totals[k] - classes[k])
        all_terms += terms[k]
    # The updates round, so the test errs toward offering.
    cdef double rounding = 1e-11 * (total + abs(x_log2_x(total)))
    cdef double bar = gain_needed(search, scan.feature) - scan.cost - rounding
    while i < run.n - 1:
        k, moved = run.labels[run.order[i]], weight_of(weights, run.order[i])
        classes[k] += moved
        weight += moved
        term = x_log2_x(classes[k]) + x_log2_x(totals[k] - classes[k])
        all_terms += term - terms[k]
        terms[k] = term
        if rarely(all_terms - x_log2_x(weight) - x_log2_x(total - weight) >= bar):
            if can_cut(run, i):
                break
        i += 1
    left[WEIGHT] = weight
    return i


cdef void sweep_at_a_price(
    Search search, const Scan* scan, const Run* run, double* left, double* scratch
) noexcept nogil:
    """With C4.5's MDL correction: naming one of C cuts costs log2(C) bits of the column's gain."""
    cdef Cut* cut = rival_of(search, scan.feature)
    cdef Py_ssize_t first = reach(run, 0, 1, scan.min_weight)
    cdef Py_ssize_t last = reach(run, run.n - 1, -1, scan.min_weight)
    if first >= last:
        return
    cdef double floor = search.floor, price = portable_log2(max(count_cuts(run, first, last), 1))
    if scan.cost < price:
        return
    cdef Run allowed = run[0]
    allowed.order, allowed.n = run.order + first, last + 1 - first
    run_add(run, 0, first, left, search.width)
    # Cuts far short of the price can neither win nor decide a tie for the winner.
    search.floor = max(floor, price - 16 * search.margin)
    sweep(search, scan, &allowed, left, scratch)
    search.floor = floor
    cut.gain -= price
    if cut.gain < search.margin:
        cut.split.feature = -1


cdef inline Py_ssize_t reach(const Run* run, Py_ssize_t i, int step, double weight) noexcept nogil:
    """The row at which, going from one end, so much weight is reached; or else the other end."""
    cdef Py_ssize_t end = run.n - 1 - i
    while i != end:
        weight -= 1 if run.weights == NULL else run.weights[run.order[i]]
        if weight <= 0:
            break
        i += step
    return i


cdef Py_ssize_t count_cuts(const Run* run, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t i, middle = (first + last) // 2, n = 0
    if not differ(run, first, last):
        return 0
    if last - first > COUNTED_IN_TURN:
        return count_cuts(run, first, middle) + count_cuts(run, middle, last)
    for i in range(first, last):
        n += can_cut(run, i)
    return n
