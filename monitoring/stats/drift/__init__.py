"""Drift detection on daily summaries, free of storage and clocks.

`series` lines up a signal's days, `compare` measures one period against another, with `levels` for the size
of the shift and `evidence` for whether chance explains it, and `watch` follows a signal from date to date.
"""
