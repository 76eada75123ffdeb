values = {"blocks": [1, 2, 5]}  # the first block writes `limits`
depends_on_width = ["limits"]
# checks.py compares it with NumPy.
accepted_gaps = ["output limits"]
