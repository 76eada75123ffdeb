depends_on_order = ["cells", "tickets"]
# checks.py compares these with NumPy.
accepted_gaps = ["output cells", "output tickets"]
