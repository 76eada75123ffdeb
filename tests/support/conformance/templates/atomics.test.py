depends_on_order = ["cells", "tickets"]
