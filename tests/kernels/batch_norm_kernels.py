"""The kernels that both files of batch norm's tests build."""

STAGES = ("stats", "apply", "backward_reduce", "backward")
FUSED = ("batch_norm_nhwc", "batch_norm_nhwc_backward")
KERNELS = (
    *FUSED,
    "batch_norm_merge",
    *(f"batch_norm_{stage}{suffix}" for stage in STAGES for suffix in ("", "_nhwc")),
)
