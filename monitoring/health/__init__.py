"""Watching Assay itself: checks, probes and Prometheus metrics."""
