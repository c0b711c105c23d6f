"""Benchmarks of calltrace. docs/performance.md describes the method."""
