"""Small kernels for the tests of `warpbuild test`."""

SCALE = """
    {#---
    args:
      x: in strided T[n]
      bias: in T[n] = none
      factor: f32 = 2.0
      y: out T[n]
    variants:
      T: [f32, bf16]
      most: [100, 5000, 50]
    run_if: n <= most
    launch: {block: 64, grid: "ceil_div(n, 64)"}
    ---#}
    {{ kernel }} {
      const int i = blockIdx.x * 64 + threadIdx.x;
      if (i < n) y[i] = T(float(x[i * x_stride[0]]) * factor + (bias ? float(bias[i]) : 0));
    }
"""
# Keeps table[index[i]] where that is positive, in no set order.
SELECT = """
    {#---
    args:
      table: in restrict f32[size]
      index: in restrict i32[n]
      kept: out f32[n]
      count: out zeroed i32[]
      lanes: out i32[n]
    launch: {block: 64, grid: "ceil_div(n, 64)"}
    ---#}
    {{ kernel }} {
      const int i = blockIdx.x * 64 + threadIdx.x;
      if (i >= n) return;
      lanes[i] = wb::lane_id();
      if (table[index[i]] > 0) kept[atomicAdd(count, 1)] = table[index[i]];
    }
"""
SELECT_HINTS = {
    "inputs": (
        "def inputs(rng, size, n):\n"
        "    return {'index': rng.integers(0, size, n)} if size else None\n"
    ),
    "reference": (
        "def reference(table, index, n, warp_size):\n"
        "    lanes = [i % warp_size for i in range(n)]\n"
        "    return {'count': (table[index] > 0).sum(), 'lanes': lanes}\n"
    ),
    "depends_on_width": "depends_on_width = ['lanes']\n",
    "depends_on_order": "depends_on_order = ['kept']\n",
    "partly_written": "partly_written = ['kept']\n",
    "accepted_gaps": "accepted_gaps = ['output kept']\n",
}
SCALE_REFERENCE = (
    "def reference(x, factor, bias):\n    return x * factor + (0 if bias is None else bias)\n"
)
# Correct kernels that are easily taken for wrong.
SUBTLE = {
    "half_sum": """
        {#---
        args:
          x: in f16[n]
          y: out zeroed f16[]
        launch: {block: 128, grid: "ceil_div(n, 128)"}
        ---#}
        {{ kernel }} {
          const int i = blockIdx.x * 128 + threadIdx.x;
          const float sum = wb::warp_sum(i < n ? float(x[i]) * 0.1f : 0.f);
          if (wb::lane_id() == 0) atomicAdd(y, __float2half(sum));
        }
    """,
    "cancels": """
        {#---
        args:
          x: in f32[n]
          y: out f32[n]
        launch: {block: 1, grid: 1}
        ---#}
        {{ kernel }} {
          for (int i = 0; i < n; i++) y[i] = n < 99 ? (x[i] * 1.1f + 7) - 7 - x[i] * 1.1f : 0;
        }
    """,
    "narrow": """
        {#---
        args:
          y: out zeroed i32[n]
        require: n <= warp_size
        launch: {block: 1, grid: 1}
        ---#}
        {{ kernel }} {}
    """,
}
SUBTLE_FILES = {
    "templates/cancels.test.py": (
        "accepted_gaps = ['output y']\ndef reference(x):\n    return 0 * (x - x.mean())\n"
    )
}


def fill(body, header=""):
    head = f"{{#---\nargs:\n  y: out i32[1]\nlaunch: {{block: 1, grid: 1}}\n{header}---#}}\n"
    return f"{head}{{{{ kernel }}}} {{\n{body}\n}}\n"
