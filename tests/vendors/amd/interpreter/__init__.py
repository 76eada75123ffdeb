"""Executes the disassembly of an AMD code object, for gfx90a to gfx12.

It refuses whatever it does not know. For a new arithmetic instruction, add a row to arithmetic.py.
"""
