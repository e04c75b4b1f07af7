"""Sizes far above real use, past which input is refused before it can exhaust the machine."""

MAX_ARMS = 64
MAX_STATES = 1_000
MAX_TRIALS = 1_000_000  # of one subject
MAX_COLUMNS = 10_000
MAX_CELLS = 500_000_000  # rows x columns of one file
MAX_UNPACKED_BYTES = 2**30  # of a gzip or Parquet file
MAX_WORKBOOK_BYTES = 2**28  # unpacked
MAX_SHEET_CELLS = 20_000_000
