"""From stored rows to outcomes, summaries and readings. `run.py` has the order."""
