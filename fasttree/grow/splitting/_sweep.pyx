"""Tries every threshold of a sorted run of rows.

The rows join the left side one by one. A quick test shows that nearly all thresholds cannot win,
and the others are offered to the splitter.
"""

from fasttree._hints cimport prefetch, rarely
from fasttree.grow.splitting._screen cimport Screen, passes, screen_for
from fasttree.grow.splitting._splitter cimport (
    SplitInfo, breaks_constraint, gain_needed, threshold_position,
)
from fasttree.grow.splitting._statistics cimport CLASSES, MANY_CLASSES, ROWS, TARGET_SUM, WEIGHT
from fasttree.model._criteria cimport SUM_OF_SQUARES, SUM_OF_X_LOG_X
from fasttree.model._logarithm cimport x_log2_x

cdef enum:
    AHEAD = 64  # rows


cdef void run_add(
    const SortedRun* run, Py_ssize_t start, Py_ssize_t end, double* stats, StatsKind kind
) noexcept nogil:
    """Adds the rows from `start` to `end` to `stats`."""
    cdef double weight, total = 0, target_sum = 0
    cdef Py_ssize_t i
    cdef uint32_t item
    for i in range(start, end):
        item = run.order[i]
        weight = weight_at(run, i)
        total += weight
        if kind != MANY_CLASSES:
            target_sum += run.weighted_targets[item]
        else:
            stats[CLASSES + run.labels[item]] += weight
    stats[ROWS] += end - start
    stats[WEIGHT] += total
    stats[TARGET_SUM] += target_sum


cdef void sweep(
    Splitter splitter, const Scan* scan, const SortedRun* run, double* left, double* scratch
) noexcept nogil:
    """Offers the run's thresholds. `left` starts as the statistics of all that lies left of the
    run, and is overwritten. `scratch` has room for one more set of statistics.
    """
    cdef double rows_before = left[ROWS]
    cdef Py_ssize_t i = 0
    cdef SplitInfo* info
    while True:
        i = next_candidate(splitter, scan, run, i, left, scratch)
        if i >= run.n - 1:
            return
        i += 1
        left[ROWS] = rows_before + i
        info = splitter.offer(scan, left, threshold_position(scan, left[ROWS]))
        if info != NULL:
            info.below, info.above = run.values[run.order[i - 1]], run.values[run.order[i]]


cdef inline Py_ssize_t next_candidate(
    Splitter splitter, const Scan* scan, const SortedRun* run, Py_ssize_t i, double* left,
    double* scratch,
) noexcept nogil:
    """Adds rows to `left`, from the i-th on, until a threshold after the last one added might win.
    Returns that row's position, or at least `run.n - 1` if there is none.
    """
    if splitter.node.kind != MANY_CLASSES:
        return next_by_screen(splitter, scan, run, i, left)
    if splitter.rules.criterion.error_share > 0:
        return next_by_gini(splitter, scan, run, i, left, True)
    if splitter.rules.criterion.formula == SUM_OF_SQUARES:
        return next_by_gini(splitter, scan, run, i, left, False)
    if splitter.rules.criterion.formula == SUM_OF_X_LOG_X:
        return next_by_entropy(splitter, scan, run, i, left, scratch)
    cdef Py_ssize_t start = i
    while i < run.n - 1 and not threshold_fits(run, i):
        i += 1
    run_add(run, start, min(i + 1, run.n), left, MANY_CLASSES)
    return i


cdef inline Py_ssize_t next_by_screen(
    Splitter splitter, const Scan* scan, const SortedRun* run, Py_ssize_t i, double* left
) noexcept nogil:
    """For two classes or regression; see _screen.pxd."""
    cdef Screen screen = screen_for(splitter, scan)
    cdef double weight = left[WEIGHT], target_sum = left[TARGET_SUM]
    while i < run.n - 1:
        if i + AHEAD < run.n:
            prefetch(run.weighted_targets + run.order[i + AHEAD])
        weight += weight_at(run, i)
        target_sum += run.weighted_targets[run.order[i]]
        if (
            passes(screen, weight, target_sum)
            and not is_forbidden(splitter, scan, weight, target_sum)
        ):
            if threshold_fits(run, i):
                break
        i += 1
    left[WEIGHT], left[TARGET_SUM] = weight, target_sum
    return i


cdef inline bint is_forbidden(
    Splitter splitter, const Scan* scan, double weight, double target_sum
) noexcept nogil:
    """Whether a monotonic constraint forbids this split. Deep in a constrained tree it forbids most
    of them, and checking here is quicker than offering each.
    """
    cdef int direction = splitter.rules.monotonic[scan.feature]
    return direction != 0 and breaks_constraint(
        splitter,
        direction,
        splitter.node.center + target_sum / weight,
        splitter.node.center
        + (scan.total[TARGET_SUM] - target_sum) / (scan.total[WEIGHT] - weight),
    )


cdef inline Py_ssize_t next_by_gini(
    Splitter splitter, const Scan* scan, const SortedRun* run, Py_ssize_t i, double* left,
    bint with_errors,
) noexcept nogil:
    """With Q = a side's sum of squared class weights, the gain is
    Q_left / W_left + Q_right / W_right - Q / W.

    `with_errors`, a side's heaviest class adds to that. The right side's only gets lighter, so it
    is not weighed again until a threshold seems to win.
    """
    cdef const double* totals = scan.total + CLASSES
    cdef double* classes = left + CLASSES
    cdef double total = scan.total[WEIGHT], weight = left[WEIGHT], moved, step, rest
    cdef double squares_left = 0, squares_right = 0, squares = 0
    cdef Py_ssize_t k, n_classes = splitter.node.width - CLASSES
    for k in range(n_classes):
        squares += totals[k] * totals[k]
        squares_left += classes[k] * classes[k]
        squares_right += (totals[k] - classes[k]) * (totals[k] - classes[k])
    if run.weights != NULL or total > 1 << 26:
        squares_right += 1e-12 * squares  # more than the updates can lose to rounding
    cdef double share = splitter.rules.criterion.error_share if with_errors else 0
    cdef double needed = gain_needed(splitter, scan.feature) / (1 - share) + squares / total
    cdef double bar = needed, odds = share / (1 - share), most_left = 0, most_right = 0
    cdef const double* nothing = splitter.empty_stats
    if with_errors:
        needed += odds * greatest_excess(totals, nothing, n_classes)
        most_left = greatest_excess(classes, nothing, n_classes)
        most_right = greatest_excess(totals, classes, n_classes)
    while i < run.n - 1:
        k, moved = run.labels[run.order[i]], weight_at(run, i)
        step = moved * (2 * classes[k] + moved)
        classes[k] += moved
        squares_left += step
        squares_right += step - 2 * moved * totals[k]
        weight += moved
        rest = total - weight
        if with_errors:
            most_left = max(most_left, classes[k])
            bar = needed - odds * (most_left + most_right)
        if rarely(squares_left * rest + squares_right * weight >= bar * weight * rest):
            if threshold_fits(run, i):
                if not with_errors:
                    break
                most_right = greatest_excess(totals, classes, n_classes)
                bar = needed - odds * (most_left + most_right)
                if squares_left * rest + squares_right * weight >= bar * weight * rest:
                    break
        i += 1
    left[WEIGHT] = weight
    return i


cdef inline double greatest_excess(
    const double* weights, const double* less, Py_ssize_t n
) noexcept nogil:
    cdef double most = 0
    cdef Py_ssize_t k
    for k in range(n):
        most = max(most, weights[k] - less[k])
    return most


cdef inline Py_ssize_t next_by_entropy(
    Splitter splitter, const Scan* scan, const SortedRun* run, Py_ssize_t i, double* left,
    double* terms,
) noexcept nogil:
    """For many classes. `terms` keeps each class's c log c on both sides, so that moving a row
    changes one term only.
    """
    cdef const double* totals = scan.total + CLASSES
    cdef double* classes = left + CLASSES
    cdef double total = scan.total[WEIGHT], weight = left[WEIGHT], moved, term, all_terms = 0
    cdef Py_ssize_t k
    for k in range(splitter.node.width - CLASSES):
        terms[k] = x_log2_x(classes[k]) + x_log2_x(totals[k] - classes[k])
        all_terms += terms[k]
    # The updates round, so the test errs toward offering.
    cdef double rounding = 1e-11 * (total + abs(x_log2_x(total)))
    cdef double bar = gain_needed(splitter, scan.feature) - scan.cost - rounding
    while i < run.n - 1:
        k, moved = run.labels[run.order[i]], weight_at(run, i)
        classes[k] += moved
        weight += moved
        term = x_log2_x(classes[k]) + x_log2_x(totals[k] - classes[k])
        all_terms += term - terms[k]
        terms[k] = term
        if rarely(all_terms - x_log2_x(weight) - x_log2_x(total - weight) >= bar):
            if threshold_fits(run, i):
                break
        i += 1
    left[WEIGHT] = weight
    return i
