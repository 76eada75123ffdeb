"""Differentiable functions and modules on top of the kernels. They work under torch.compile."""

from ._batch_norm import BatchNormNHWC, SyncBatchNorm, batch_norm_nhwc, sync_batch_norm
from ._convolution import DepthwiseConv2d, depthwise_conv2d
from ._cross_entropy import CrossEntropyLoss, cross_entropy
from ._elementwise import add
from ._embedding import Embedding, embedding
from ._norms import GroupNorm, LayerNorm, group_norm, layer_norm
from ._rope import rope, rope_cached, rope_packed
from ._softmax import log_softmax, scaled_softmax, softmax, softmax_dropout
from ._transducer import transducer_joint, transducer_loss
from ._transpose import transpose

__all__ = [
    "BatchNormNHWC",
    "CrossEntropyLoss",
    "DepthwiseConv2d",
    "Embedding",
    "GroupNorm",
    "LayerNorm",
    "SyncBatchNorm",
    "add",
    "batch_norm_nhwc",
    "cross_entropy",
    "depthwise_conv2d",
    "embedding",
    "group_norm",
    "layer_norm",
    "log_softmax",
    "rope",
    "rope_cached",
    "rope_packed",
    "scaled_softmax",
    "softmax",
    "softmax_dropout",
    "sync_batch_norm",
    "transducer_joint",
    "transducer_loss",
    "transpose",
]
