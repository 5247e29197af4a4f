"""Chooses a node's split from the best ones found: by gain, by gain ratio, or as C4.5 does."""

from libc.math cimport INFINITY, nextafter

from fasttree.grow.splitting._splitter cimport (
    BY_C45, BY_GAIN, best_so_far, branch_weights_of, c45_epsilon,
)
from fasttree.grow.splitting._statistics cimport WEIGHT
from fasttree.model._branch cimport THRESHOLD
from fasttree.model._logarithm cimport x_log2_x


cdef SplitInfo* choose(Splitter splitter) noexcept nogil:
    """The split of the open node, or NULL if it stays a leaf."""
    cdef SplitInfo* info = splitter.best_splits
    cdef double min_gain = splitter.node.min_gain
    if splitter.node.forced_feature >= 0:
        info = best_so_far(splitter, splitter.node.forced_feature)
    elif splitter.rules.choice != BY_GAIN:
        info = best_ratio(splitter)
    if info == NULL or info.split.feature < 0:
        return NULL
    if min_gain > 0 and info.gain < min_gain - splitter.node.margin:
        return NULL
    place_threshold(info)
    return info


cdef void place_threshold(SplitInfo* info) noexcept nogil:
    """Puts the threshold midway between the neighbouring values. It is finite where possible, and
    never equal to the upper value.
    """
    cdef double below = info.below, above = info.above, threshold
    if info.split.test != THRESHOLD:
        return
    if below == -INFINITY:
        threshold = 0 if above == INFINITY else nextafter(above, below)
    else:
        threshold = below / 2 + above / 2
    # Adding zero turns -0.0 into 0.0, so that row order cannot show in the model.
    info.split.threshold = (threshold if below <= threshold < above else below) + 0.0
    info.below, info.above = below + 0.0, above + 0.0


cdef double split_information(Splitter splitter, const SplitInfo* info) noexcept nogil:
    """The entropy of the branch weights in bits. C4.5 counts the missing rows as a branch."""
    cdef const double* weights = branch_weights_of(info)
    cdef double total = 0, terms = 0
    cdef Py_ssize_t branch
    for branch in range(info.split.n_children):
        total += weights[branch]
        terms += x_log2_x(weights[branch])
    if splitter.rules.choice == BY_C45 and info.saw_missing:
        terms += x_log2_x(splitter.node.total[WEIGHT] - total)
        total = splitter.node.total[WEIGHT]
    return (x_log2_x(total) - terms) / total


cdef SplitInfo* best_ratio(Splitter splitter) noexcept nogil:
    """The split with the best gain ratio, among the features whose gain reaches the mean."""
    cdef bint c45 = splitter.rules.choice == BY_C45
    cdef double weight = splitter.node.total[WEIGHT], mean = mean_gain(splitter)
    cdef double least = mean - (1e-3 * weight if c45 else splitter.node.margin)
    cdef double information, ratio, tie, best = 0 if c45 else -INFINITY
    cdef SplitInfo* chosen = NULL
    cdef SplitInfo* info
    cdef Py_ssize_t feature
    for feature in range(splitter.rules.n_features):
        info = &splitter.best_splits[feature]
        if info.split.feature < 0 or info.gain < least:
            continue
        information = split_information(splitter, info) * weight
        if information <= (c45_epsilon() if c45 else 0):
            continue
        ratio = info.gain / information
        tie = c45_epsilon() if c45 else splitter.node.margin / information
        if ratio > best + tie:
            best, chosen = ratio, info
    return chosen


cdef double mean_gain(Splitter splitter) noexcept nogil:
    """The mean of the features' best gains, or infinity if none counts. C4.5 leaves out features
    with very many categories, unless all features are like that.
    """
    cdef double total = 0, many = INFINITY
    cdef Py_ssize_t feature, n = 0
    if splitter.rules.choice == BY_C45:
        for feature in range(splitter.rules.n_features):
            if (
                splitter.rules.n_categories[feature] <= 0.3 * splitter.rules.root_weight
                - c45_epsilon()
            ):
                many = 0.3 * splitter.rules.root_weight - c45_epsilon()
                break
    for feature in range(splitter.rules.n_features):
        if (
            splitter.best_splits[feature].split.feature >= 0
            and splitter.rules.n_categories[feature] <= many
        ):
            total += splitter.best_splits[feature].gain
            n += 1
    return total / n if n > 0 else INFINITY
