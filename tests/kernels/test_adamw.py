"""The kernel with lists, against torch's optimizer in f64."""

import pytest
import torch
from machines import GPU_BUILD
from oracles import assert_rounded, each_float, misaligned

KERNELS = ("adamw",)
SHAPES = [(), (0,), (3,), (7, 5), (4096,), (3, 3001), *[(9,)] * 60]  # more than fit one launch


@each_float
def test_a_step_is_torchs(machine, dtype):
    def like_the_parameters(make):
        return [misaligned(make(shape).to(dtype), i % 2) for i, shape in enumerate(SHAPES)]

    param, grad, avg = (like_the_parameters(torch.randn) for _ in range(3))
    avg_sq = like_the_parameters(lambda shape: torch.rand(shape) + 0.5)
    steps = [torch.tensor(1.0 + i**2) for i in range(len(SHAPES))]
    exact = [tensor.to(torch.float64, copy=True) for tensor in param]
    optimizer = torch.optim.AdamW(exact, 0.1, (0.8, 0.999), 1e-3, 0.5)
    for p, g, m, v, step in zip(exact, grad, avg, avg_sq, steps, strict=True):
        p.grad = g.double()
        optimizer.state[p] = {"step": step - 1, "exp_avg": m.double(), "exp_avg_sq": v.double()}
    optimizer.step()

    machine.adamw(param, grad, avg, avg_sq, steps, 0.1, 0.8, 0.999, 1e-3, 0.5)
    for p, m, v, expected in zip(param, avg, avg_sq, exact, strict=True):
        state = optimizer.state[expected]
        for pair in ((p, expected), (m, state["exp_avg"]), (v, state["exp_avg_sq"])):
            assert_rounded(*pair, dtype, terms=1, error=1e-6)


@pytest.mark.skipif(not GPU_BUILD, reason="needs a GPU")
def test_a_graph_records_the_lists(machine):
    def state():
        torch.manual_seed(0)
        tensors = [[torch.rand(shape, device="cuda") for shape in SHAPES] for _ in range(4)]
        return [*tensors, [torch.zeros((), device="cuda") for _ in SHAPES]]

    def step(lists):
        torch._foreach_add_(lists[-1], 1)
        machine.library.adamw(*lists)

    eager, captured, graph = state(), state(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(captured)
    for _ in range(3):
        step(eager)
        graph.replay()
    torch.testing.assert_close(captured, eager, rtol=0, atol=0)
