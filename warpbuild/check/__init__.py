"""Finds warp-size bugs in CUDA and HIP sources, and in templates, with no compiler.

`sources.py` runs the stages for ordinary files, and `templates.py` for templates. This module
imports neither, so that a build whose warnings are cached never loads the grammar.
"""
