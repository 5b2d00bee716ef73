"""A parser for each file format, which converts bytes to an `InputTable`."""
