"""Reads a kernel's integer arithmetic, to find the sizes that it narrows and the tensors it uses.

Every size reaches the body in 64 bits, but existing code passes it to an `int`, or computes
`row * cols` in one. No compiler reports that. So each unit is compiled once more, to LLVM IR with
all of its functions inlined and its arithmetic left as written. A walk through that IR states each
narrow value in terms of the call, and the dispatcher refuses a call in which one does not fit.
"""

from .compiler import Survey, read_findings
from .emptiness import emptied_kernels
from .findings import Findings, SizeLimit
from .terms import NAME

__all__ = ["NAME", "Findings", "SizeLimit", "Survey", "emptied_kernels", "read_findings"]
