import os

# Before NumPy loads. Thread pools that spin against the other test process cost ten times the work.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
