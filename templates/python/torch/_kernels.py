"""The kernels as torch operators, which a tracer can see."""

import importlib

import torch

importlib.import_module("..torch_ops", __package__)  # generated; importing it registers them

kernels = torch.ops.warpkernels
