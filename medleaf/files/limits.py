"""The limits on a citation file. docs/files.md states them."""

from medleaf.errors import TooLargeError

MAX_UNPACKED_BYTES = 2 << 30
MAX_RECORD_CHARS = 16_000_000
MAX_NESTING = 64
MAX_FIELDS = 100_000
MAX_COLUMN_NAME_CHARS = 2_000
MAX_SHEET_ROWS = 1_048_576
MAX_WORKBOOK_CELLS = 50_000_000

# Citations pack about 5 to 1 and a bomb 1,000 to 1, so the ratio refuses a bomb long before the size does.
MAX_PACKING_RATIO = 400
_ALWAYS_UNPACKED_BYTES = 32 << 20


def check_unpacked(unpacked: int, packed: int) -> None:
    """Refuse a gzip or xlsx file of `packed` bytes that has unpacked to too many."""
    if unpacked > MAX_UNPACKED_BYTES:
        raise TooLargeError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20:,} MB; split it")
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, packed * MAX_PACKING_RATIO):
        raise TooLargeError(f"it unpacks to more than {MAX_PACKING_RATIO} times its size")


def check_record(chars: int, fields: int = 0) -> None:
    """Refuse a record that has grown too large while it is being read."""
    if chars > MAX_RECORD_CHARS:
        raise TooLargeError(f"a record or line is over {MAX_RECORD_CHARS:,} characters")
    if fields > MAX_FIELDS:
        raise TooLargeError(f"a record has over {MAX_FIELDS:,} fields or lines")


def check_cells(cells: int) -> None:
    """Empty cells count up to a row's last one: they take no room in the file, but take time to read."""
    if cells > MAX_WORKBOOK_CELLS:
        raise TooLargeError(f"the workbook has over {MAX_WORKBOOK_CELLS:,} cells; save its citations as CSV")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise TooLargeError(f"it is nested more than {MAX_NESTING} deep")
