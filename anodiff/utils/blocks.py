"""Divide a large batch of series into blocks that are processed one at a time."""


def row_blocks(n_rows: int, row_size: int, max_values: int) -> list[slice]:
    """Return slices that cover `n_rows` rows in order, each with at most `max_values` values.

    Working on a block at a time bounds the memory that temporary arrays take, and keeps them in
    the processor's cache. A block has at least one row, however large `row_size` is.
    """
    rows_per_block = max(1, max_values // row_size)
    starts = range(0, n_rows, rows_per_block)
    return [slice(start, min(start + rows_per_block, n_rows)) for start in starts]
