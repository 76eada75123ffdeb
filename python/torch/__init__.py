"""Differentiable functions and modules on top of the kernels. They work under torch.compile."""

from ._batch_norm import *  # noqa: F403
from ._convolution import *  # noqa: F403
from ._cross_entropy import *  # noqa: F403
from ._elementwise import *  # noqa: F403
from ._embedding import *  # noqa: F403
from ._norms import *  # noqa: F403
from ._rope import *  # noqa: F403
from ._softmax import *  # noqa: F403
from ._transducer import *  # noqa: F403
from ._transpose import *  # noqa: F403
