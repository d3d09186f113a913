"""Sizes past which a file is refused, and the sizes in which the rest are read."""

from regcheck.core.errors import RegcheckError

MB = 2**20

MOST_COLUMNS = 100_000
LONGEST_RECORD = 32 * MB  # one row of a text file, and so one cell
MOST_EXPANSION = 500  # bytes out for each compressed byte in …
FREE_EXPANSION = 64 * MB  # … once this much has come out
LARGEST_WORKBOOK = 1024 * MB  # unpacked
MOST_SHEET_CELLS = 30_000_000  # from the first filled cell to the last, since the whole rectangle is held

SMALL_TABLE = 2 * MB  # decoded once, and kept
LARGEST_KEPT = 320 * MB  # decoded. To begin keeping a larger table for the next pass only wastes that memory
NARROW_ROW = 128  # bytes


def batch_rows(row_bytes: float) -> int:
    """Each batch has a fixed cost, and a large one leaves the processor's cache."""
    return max(1, int(min(32 * MB / max(row_bytes, 1), 65_536 if row_bytes <= NARROW_ROW else 32_768)))


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise RegcheckError(f"the table has more than {MOST_COLUMNS:,} columns, which is the limit.")


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION, MOST_EXPANSION * packed):
        raise RegcheckError(
            f"the file unpacks to more than {MOST_EXPANSION} times its size, which is the limit. "
            "If that is right, unpack it first, or save it as CSV."
        )
