"""The stages of a build. pipeline.py runs them in order."""
