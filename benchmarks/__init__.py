import os

# As the `assay` command does, and before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
