depends_on_width = ["y"]
# checks.py compares it with NumPy.
accepted_gaps = ["output y"]
