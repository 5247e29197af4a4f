"""Tries every threshold of a sorted run of rows.

Rows cross to the left one by one. A quick test without division shows that nearly all cuts
cannot win; the search scores the others properly.
"""

from fasttree.grow._memory cimport rarely
from fasttree.grow._search cimport Cut, gain_needed, rival_of, threshold_position
from fasttree.grow._sums cimport (
    AMOUNT,
    CLASSES,
    PAIR_WIDTH,
    ROWS,
    WEIGHT,
)
from fasttree.model._impurity cimport ENTROPY, GINI, POISSON, portable_log2, x_log2_x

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
    if run.weights == NULL:
        sweep_weighted(search, scan, run, <const char*>NULL, left, scratch)
    else:
        sweep_weighted(search, scan, run, run.weights, left, scratch)


cdef inline void sweep_weighted(
    Search search,
    const Scan* scan,
    const Run* run,
    const weighting* weights,
    double* left,
    double* scratch,
) noexcept nogil:
    if search.width == PAIR_WIDTH:
        sweep_pair(search, scan, run, weights, left)
    elif search.criterion == GINI:
        sweep_gini(search, scan, run, weights, left)
    else:
        sweep_entropy(search, scan, run, weights, left, scratch)


cdef inline bint can_cut(const Run* run, Py_ssize_t i) noexcept nogil:
    return run.values[run.order[i]] < run.values[run.order[i + 1]]


cdef bint offer_after(
    Search search, const Scan* scan, const Run* run, Py_ssize_t i, double* left, double weight
) noexcept nogil:
    """Offers the cut after row i. `left[ROWS]` stays at its count before the run."""
    cdef double rows_before = left[ROWS]
    left[ROWS], left[WEIGHT] = rows_before + i + 1, weight
    cdef Cut* cut = search.offer(scan, left, threshold_position(scan, left[ROWS]))
    left[ROWS] = rows_before
    if cut != NULL:
        cut.below, cut.above = run.values[run.order[i]], run.values[run.order[i + 1]]
    return cut != NULL


cdef inline void sweep_pair(
    Search search, const Scan* scan, const Run* run, const weighting* weights, double* left
) noexcept nogil:
    """With d = the left amount less its share of the total, squared error gains
    d^2 W / (W_left W_right), and Gini twice that. Entropy and Poisson gain no more than
    Pearson's chi-squared, which is the same over the variance.
    """
    cdef const uint32_t* order = run.order
    cdef const double* amounts = run.amounts
    cdef double total = scan.total[WEIGHT], mean = scan.total[AMOUNT] / total
    cdef double weight = left[WEIGHT], amount = left[AMOUNT], deviation, scale = 1 / total
    cdef Py_ssize_t i = 0, last = run.n - 1
    cdef uint32_t item
    if search.criterion == GINI:
        scale *= 0.5
    elif search.criterion == ENTROPY:
        scale *= 0.693 * max(mean * (1 - mean), 0)
    elif search.criterion == POISSON:
        scale *= max(mean, 0)
    cdef double bar = scale * gain_needed(search, scan.feature)
    while True:
        # No call in this loop, so that its sums stay in registers.
        while i < last:
            item = order[i]
            weight += weight_of(weights, item)
            amount += amounts[item]
            deviation = amount - mean * weight
            if rarely(deviation * deviation >= bar * weight * (total - weight)) and can_cut(run, i):
                break
            i += 1
        if i >= last:
            return
        left[AMOUNT] = amount
        if offer_after(search, scan, run, i, left, weight):
            bar = scale * gain_needed(search, scan.feature)
        i += 1


cdef inline void sweep_gini(
    Search search, const Scan* scan, const Run* run, const weighting* weights, double* left
) noexcept nogil:
    """With Q = a side's sum of squared class weights, the gain is
    Q_left / W_left + Q_right / W_right - Q / W.
    """
    cdef const uint32_t* order = run.order
    cdef const int32_t* labels = run.labels
    cdef const double* totals = scan.total + CLASSES
    cdef double* classes = left + CLASSES
    cdef double total = scan.total[WEIGHT], weight = left[WEIGHT], moved, step, rest
    cdef double squares_left = 0, squares_right = 0, squares = 0
    cdef Py_ssize_t k, i = 0, last = run.n - 1
    cdef uint32_t item
    for k in range(search.width - CLASSES):
        squares += totals[k] * totals[k]
        squares_left += classes[k] * classes[k]
        squares_right += (totals[k] - classes[k]) * (totals[k] - classes[k])
    if weighting is double or total > 1 << 26:
        squares_right += 1e-12 * squares  # more than the updates can lose to rounding
    cdef double bar = gain_needed(search, scan.feature) + squares / total
    while True:
        while i < last:
            item = order[i]
            k, moved = labels[item], weight_of(weights, item)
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
        if i >= last:
            return
        if offer_after(search, scan, run, i, left, weight):
            bar = gain_needed(search, scan.feature) + squares / total
        i += 1


cdef inline void sweep_entropy(
    Search search,
    const Scan* scan,
    const Run* run,
    const weighting* weights,
    double* left,
    double* terms,
) noexcept nogil:
    """Keeps each class's two c log c terms, so that a row changes one class only."""
    cdef const double* totals = scan.total + CLASSES
    cdef double* classes = left + CLASSES
    cdef double total = scan.total[WEIGHT], weight = left[WEIGHT], moved, term, all_terms = 0
    cdef Py_ssize_t k, i
    cdef uint32_t item
    for k in range(search.width - CLASSES):
        terms[k] = x_log2_x(classes[k]) + x_log2_x(totals[k] - classes[k])
        all_terms += terms[k]
    # The updates round, so the test errs toward offering.
    cdef double base = scan.cost + 1e-11 * (total + abs(x_log2_x(total)))
    cdef double bar = gain_needed(search, scan.feature) - base
    for i in range(run.n - 1):
        item = run.order[i]
        k, moved = run.labels[item], weight_of(weights, item)
        classes[k] += moved
        weight += moved
        term = x_log2_x(classes[k]) + x_log2_x(totals[k] - classes[k])
        all_terms += term - terms[k]
        terms[k] = term
        if can_cut(run, i) and all_terms - x_log2_x(weight) - x_log2_x(total - weight) >= bar:
            if offer_after(search, scan, run, i, left, weight):
                bar = gain_needed(search, scan.feature) - base


cdef void charge_for_threshold(Search search, const Scan* scan, const Run* run) noexcept nogil:
    """C4.5's MDL correction: naming one of C cuts costs log2(C) bits of the column's gain."""
    cdef Cut* cut = rival_of(search, scan.feature)
    cdef double weight = 0, most = scan.total[WEIGHT] - scan.min_weight
    cdef Py_ssize_t i, n_cuts = 0
    if cut.split.feature < 0:
        return
    for i in range(run.n - 1):
        weight += 1 if run.weights == NULL else run.weights[run.order[i]]
        n_cuts += can_cut(run, i) & (weight >= scan.min_weight) & (weight <= most)
    cut.gain -= portable_log2(max(n_cuts, 1))
    if cut.gain < search.margin:
        cut.split.feature = -1
