"""Utilities that every layer uses: errors, progress, files, arrays, threads and JIT compilation."""
