values = {"blocks": [1, 2, 5]}  # each block takes many barriers
