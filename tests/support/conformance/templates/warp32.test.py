values = {"distance": [0, 1, 5, 40], "width": [0, 1, 8]}
