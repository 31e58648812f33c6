"""In: delimited text, Parquet, JSON and data frames.
Out: batches of rows, and which of their columns hold the vectors."""
