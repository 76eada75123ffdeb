depends_on_width = ["y"]
