"""Group strongly tied nodes, to make the next level of a multigrid hierarchy."""

from typing import Any

STRONG = 0.25
LEFT_OUT, UNASSIGNED = -1, -2


def aggregate(indptr: Any, indices: Any, data: Any, strongest: Any, group: Any) -> int:
    """Number every UNASSIGNED entry of `group`, and return the number of groups.

    This is the greedy scheme of Vaněk, Mandel and Brezina (1996), except that a node joins a group
    only over an edge that is strong *for that node*, next to its `strongest` edge. So no group
    straddles a weak cut, however widely the weights range.

    The loop is plain enough to run interpreted on lists, or compiled on arrays.
    """
    n_groups = 0
    for root in range(len(group)):
        if group[root] != UNASSIGNED:
            continue
        untouched = True
        for k in range(indptr[root], indptr[root + 1]):
            if group[indices[k]] >= 0 and data[k] >= STRONG * strongest[root]:
                untouched = False
                break
        if untouched:
            for k in range(indptr[root], indptr[root + 1]):
                j = indices[k]
                if group[j] == UNASSIGNED and data[k] >= STRONG * strongest[j]:
                    group[root] = group[j] = n_groups
            n_groups += group[root] >= 0

    # Latecomers attach to founders only. Otherwise a group could grow into a long chain.
    founders = group.copy()
    for i in range(len(group)):
        if group[i] != UNASSIGNED:
            continue
        best, best_weight = i, STRONG * strongest[i]
        for k in range(indptr[i], indptr[i + 1]):
            j = indices[k]
            if data[k] >= best_weight and (founders[j] >= 0 or group[j] == UNASSIGNED):
                best, best_weight = j, data[k]
        if group[best] == UNASSIGNED:
            founders[best] = group[best] = n_groups
            n_groups += 1
        group[i] = group[best]
    return n_groups
