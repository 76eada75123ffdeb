"""The rules: each turns facts into findings. `judge.py` applies them all."""
