"""Drift of a pipeline: its signals summarised, followed from day to day, and raised as alerts."""
