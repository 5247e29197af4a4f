"""Sweeps for entropy, whose logarithms make each threshold dear, and for C4.5's correction."""

from fasttree.grow.common._memory cimport reserve
from fasttree.grow.histogram._bounds cimport gain_bound, is_screened_out
from fasttree.grow.splitting._screen cimport Screen, passes, screen_for
from fasttree.grow.splitting._splitter cimport (
    SplitInfo, best_so_far, gain_needed, threshold_position,
)
from fasttree.grow.splitting._statistics cimport (
    CLASSES, ROWS, TARGET_SUM, TWO_CLASSES, WEIGHT, stats_add, stats_clear, stats_copy,
)
from fasttree.grow.splitting._sweep cimport differ, run_add, sweep, threshold_fits, weight_at
from fasttree.model._logarithm cimport portable_log2

cdef enum:
    LEAST_BLOCKS = 8  # A shorter run is swept whole.
    COUNTED_IN_TURN = 32  # A longer run is halved first, to skip stretches of equal values.
    SAMPLED_EVERY = 8  # rows, for a lower bound on the number of thresholds


cdef int sweep_in_blocks(
    Splitter splitter, const Scan* scan, const SortedRun* run, double* left, double* scratch,
    Buffer memory,
) except -1 nogil:
    """As `sweep`, for classes. It treats blocks of adjacent rows as a histogram search does bins:
    it scores their boundaries first, and then sweeps only the blocks that could still win.
    """
    cdef Py_ssize_t block, start, width = splitter.node.width, size = block_size(run.n)
    cdef Py_ssize_t n_blocks = (run.n + size - 1) // size
    if n_blocks < LEAST_BLOCKS:
        sweep(splitter, scan, run, left, scratch)
        return 0
    cdef double* before = <double*>reserve(memory, (n_blocks + 1) * width * sizeof(double))
    cdef double* blocks = before + width
    cdef double* stats
    cdef SortedRun part = run[0]
    stats_copy(before, left, width)
    offer_boundaries(splitter, scan, run, size, left, blocks)
    cdef Screen screen = screen_for(splitter, scan)
    for block in range(n_blocks):
        start, stats = block * size, blocks + block * width
        part.order, part.n = run.order + start, min(size, run.n - start)
        if could_win(splitter, scan, screen, before, stats) and differ(&part, 0, part.n - 1):
            stats_copy(left, before, width)
            sweep(splitter, scan, &part, left, scratch)
            screen = screen_for(splitter, scan)
        stats_add(before, stats, width)
    return 0


cdef inline Py_ssize_t block_size(Py_ssize_t n) noexcept nogil:
    """Chance moves the class counts by about the root of n, and a block must stay below that."""
    cdef Py_ssize_t size = 8
    while 16 * size * size < n:
        size *= 2
    return size


cdef void offer_boundaries(
    Splitter splitter, const Scan* scan, const SortedRun* run, Py_ssize_t size, double* left,
    double* stats,
) noexcept nogil:
    """Writes each block's statistics to `stats`, and offers the thresholds between blocks."""
    cdef Py_ssize_t end, start = 0, width = splitter.node.width
    cdef bint two_classes = splitter.node.kind == TWO_CLASSES
    cdef Screen screen = screen_for(splitter, scan)
    cdef SplitInfo* info
    while start < run.n:
        end = min(start + size, run.n)
        stats_clear(stats, width)
        run_add(run, start, end, stats, splitter.node.kind)
        if two_classes:
            stats[CLASSES] = stats[WEIGHT] - stats[TARGET_SUM]
        stats_add(left, stats, width)
        if end < run.n and (not two_classes or passes(screen, left[WEIGHT], left[TARGET_SUM])):
            if threshold_fits(run, end - 1):
                info = splitter.offer(scan, left, threshold_position(scan, left[ROWS]))
                if info != NULL:
                    info.below = run.values[run.order[end - 1]]
                    info.above, screen = run.values[run.order[end]], screen_for(splitter, scan)
        start, stats = end, stats + width


cdef inline bint could_win(
    Splitter splitter, const Scan* scan, Screen screen, const double* before, const double* block
) noexcept nogil:
    if splitter.node.kind == TWO_CLASSES:
        if is_screened_out(splitter, screen, before[WEIGHT], before[TARGET_SUM], block):
            return False
    cdef double bound = gain_bound(splitter, scan, screen, before, block)
    return not bound < gain_needed(splitter, scan.feature)


cdef int sweep_with_mdl(
    Splitter splitter, const Scan* scan, const SortedRun* run, double* left, double* scratch,
    Buffer memory,
) except -1 nogil:
    """Sweeps with C4.5's minimum description length correction: choosing one of C allowed
    thresholds takes log2(C) bits off the feature's gain.
    """
    cdef Py_ssize_t first = reach(run, 0, 1, scan.min_weight)
    cdef Py_ssize_t last = reach(run, run.n - 1, -1, scan.min_weight)
    if first >= last:
        return 0
    # Most features do not even make up for a part of the penalty, which is quicker to count.
    cdef Py_ssize_t step = SAMPLED_EVERY if last - first > 32 * SAMPLED_EVERY else 1
    cdef double penalty = portable_log2(max(count_thresholds(run, first, last, step), 1))
    if scan.cost < penalty:
        return 0
    cdef SortedRun allowed = run[0]
    allowed.order, allowed.n = run.order + first, last + 1 - first
    run_add(run, 0, first, left, splitter.node.kind)
    splitter.begin_penalty(penalty)
    sweep_in_blocks(splitter, scan, &allowed, left, scratch, memory)
    if step > 1 and best_so_far(splitter, scan.feature).split.feature >= 0:
        penalty = portable_log2(max(count_thresholds(run, first, last, 1), 1))
    splitter.end_penalty(scan.feature, penalty)
    return 0


cdef inline Py_ssize_t reach(
    const SortedRun* run, Py_ssize_t i, int step, double weight
) noexcept nogil:
    """Walks from the end `i` of the run in direction `step`, and returns the position at which the
    rows passed add up to `weight`, or else the other end.
    """
    cdef Py_ssize_t end = run.n - 1 - i
    while i != end:
        weight -= weight_at(run, i)
        if weight <= 0:
            break
        i += step
    return i


cdef Py_ssize_t count_thresholds(
    const SortedRun* run, Py_ssize_t first, Py_ssize_t last, Py_ssize_t step
) noexcept nogil:
    """The number of gaps between distinct values from position `first` to `last`. With a `step`
    above 1 it reads only some of the values, and may count too few.
    """
    cdef Py_ssize_t middle = (first + last) // 2, n = 0
    if not differ(run, first, last):
        return 0
    if last - first > COUNTED_IN_TURN * step:
        n = count_thresholds(run, first, middle, step)
        return n + count_thresholds(run, middle, last, step)
    while first + step <= last:
        n += differ(run, first, first + step)
        first += step
    return n
