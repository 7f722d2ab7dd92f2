"""Simulated customers, for the demo, tests and benchmarks. Every name and value here is made up."""
