"""`warpbuild test` and the pytest plugin. Every pytest run imports this file, so it stays empty."""
