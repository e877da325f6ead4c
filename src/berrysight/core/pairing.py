"""Matching two lists one to one."""

import numpy as np

from berrysight.core.arrays import Floats, Ints


def pair_off(worth: Floats) -> tuple[Ints, Ints]:
    """Rows and columns, the best pairs first, for as long as a pair is worth more than 0."""
    rows, columns = np.nonzero(worth > 0)
    order = np.argsort(-worth[rows, columns])
    column_of: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in column_of and column not in taken:
            column_of[row] = column
            taken.add(column)
    return np.array(list(column_of), np.intp), np.array(list(column_of.values()), np.intp)
