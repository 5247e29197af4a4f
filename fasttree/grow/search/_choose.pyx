"""From the best cuts found to the node's split: by gain, by gain ratio, or as C4.5 does."""

from libc.math cimport INFINITY, nextafter

from fasttree.grow.search._search cimport BY_C45, BY_GAIN, branch_weights_of, c45_epsilon
from fasttree.grow.search._sums cimport WEIGHT
from fasttree.model._branch cimport THRESHOLD
from fasttree.model._impurity cimport x_log2_x


cdef Cut* choose(Search search) noexcept nogil:
    """The split of the open node, or NULL if it stays a leaf."""
    cdef Cut* cut = search.cuts if search.choice == BY_GAIN else best_ratio(search)
    if cut == NULL or cut.split.feature < 0:
        return NULL
    if search.min_gain > 0 and cut.gain < search.min_gain - search.margin:
        return NULL
    place_threshold(cut)
    return cut


cdef void place_threshold(Cut* cut) noexcept nogil:
    """Midway between the neighbours, finite where it can be, and never on the upper one."""
    cdef double below = cut.below, above = cut.above, threshold
    if cut.split.test != THRESHOLD:
        return
    if below == -INFINITY:
        threshold = 0 if above == INFINITY else nextafter(above, below)
    else:
        threshold = below / 2 + above / 2
    # Adding zero turns -0.0 into 0.0, so that row order cannot show in the model.
    cut.split.threshold = (threshold if below <= threshold < above else below) + 0.0
    cut.below, cut.above = below + 0.0, above + 0.0


cdef double split_information(Search search, const Cut* cut) noexcept nogil:
    """The entropy of the branch weights in bits. C4.5 counts the missing rows as a branch."""
    cdef const double* weights = branch_weights_of(cut)
    cdef double total = 0, terms = 0
    cdef Py_ssize_t branch
    for branch in range(cut.split.n_children):
        total += weights[branch]
        terms += x_log2_x(weights[branch])
    if search.choice == BY_C45 and cut.saw_missing:
        terms += x_log2_x(search.total[WEIGHT] - total)
        total = search.total[WEIGHT]
    return (x_log2_x(total) - terms) / total


cdef Cut* best_ratio(Search search) noexcept nogil:
    """The best gain ratio among the columns whose gain reaches the mean."""
    cdef bint c45 = search.choice == BY_C45
    cdef double weight = search.total[WEIGHT], mean = mean_gain(search)
    cdef double least = mean - (1e-3 * weight if c45 else search.margin)
    cdef double information, ratio, tie, best = 0 if c45 else -INFINITY
    cdef Cut* chosen = NULL
    cdef Cut* cut
    cdef Py_ssize_t feature
    for feature in range(search.n_features):
        cut = &search.cuts[feature]
        if cut.split.feature < 0 or cut.gain < least:
            continue
        information = split_information(search, cut) * weight
        if information <= (c45_epsilon() if c45 else 0):
            continue
        ratio = cut.gain / information
        tie = c45_epsilon() if c45 else search.margin / information
        if ratio > best + tie:
            best, chosen = ratio, cut
    return chosen


cdef double mean_gain(Search search) noexcept nogil:
    """Infinity if no column counts. C4.5 leaves out many-valued columns, unless all are."""
    cdef double total = 0, many = INFINITY
    cdef Py_ssize_t feature, n = 0
    if search.choice == BY_C45:
        for feature in range(search.n_features):
            if search.n_categories[feature] <= 0.3 * search.root_weight - c45_epsilon():
                many = 0.3 * search.root_weight - c45_epsilon()
                break
    for feature in range(search.n_features):
        if search.cuts[feature].split.feature >= 0 and search.n_categories[feature] <= many:
            total += search.cuts[feature].gain
            n += 1
    return total / n if n > 0 else INFINITY
