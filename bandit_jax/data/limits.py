"""Sizes far above real use, past which input is refused before it can exhaust the machine."""

MAX_ARMS = 64
MAX_STATES = 1_000
MAX_TRIALS = 1_000_000  # of one subject
MAX_COLUMNS = 10_000
MAX_CELLS = 250_000_000  # rows x columns of a text file
MAX_UNPACKED_BYTES = 2**30  # of a gzip or Parquet file
MAX_WORKBOOK_BYTES = 2**28  # unpacked
MAX_PARQUET_CELLS = MAX_UNPACKED_BYTES // 8  # as 8-byte numbers, which a column of equal ones hides
MAX_SHEET_CELLS = 20_000_000  # of a workbook's sheet or a JSON file
