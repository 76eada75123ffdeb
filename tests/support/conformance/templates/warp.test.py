values = {"distance": [0, 1, 5, 40], "width": [1, 8, 32]}
depends_on_width = ["whole"]
# checks.py compares it with NumPy.
accepted_gaps = ["output whole"]
