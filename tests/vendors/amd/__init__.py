"""Runs AMD code with no AMD card. docs/evidence.md says what that shows, and what it does not.

package -> dispatcher -> the real HIP runtime -> stub_hsa.c -> interpreter/
"""
