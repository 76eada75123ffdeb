"""An ahead-of-time builder for GPU kernels."""
