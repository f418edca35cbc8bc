"""Sharing words out among clustering jobs, so that each has about the same work and memory."""

import heapq

import numpy as np

MAX_POINTS = 32_768  # a word's centroids are fitted on its first occurrences, up to this many
_STREAMING_COST = 0.1  # of an occurrence that is only counted, against one that is clustered


def assign_buckets(counts: np.ndarray, buckets: int) -> np.ndarray:
    """[V] each word's bucket: costliest first, each to the bucket with least work so far."""
    costs = np.minimum(counts, MAX_POINTS) + _STREAMING_COST * counts
    assignment = np.zeros(len(counts), np.int32)
    loads = [(0.0, bucket) for bucket in range(buckets)]
    for word in np.argsort(-costs, kind="stable")[: np.count_nonzero(counts)]:
        load, bucket = loads[0]
        assignment[word] = bucket
        heapq.heapreplace(loads, (load + float(costs[word]), bucket))
    return assignment
