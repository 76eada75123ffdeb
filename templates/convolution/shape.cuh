// The geometry of a depthwise convolution.
#pragma once

namespace depthwise {

// Tap p of output i reads input(i, p), which is padding unless has_input() holds for it.
struct Axis {
  int inputs, outputs, taps, stride, padding, dilation;

  __device__ Axis(int inputs, int outputs, int taps, int stride, int padding, int dilation)
      : inputs(inputs),
        outputs(outputs),
        taps(taps),
        stride(stride),
        padding(padding),
        dilation(dilation) {}

  __device__ int input(int output, int tap) const {
    return output * stride - padding + tap * dilation;
  }
  __device__ bool has_input(int i) const { return unsigned(i) < unsigned(inputs); }
  __device__ bool has_output(int i) const { return unsigned(i) < unsigned(outputs); }

  // The output whose tap reads this input, or -1.
  __device__ int output(int input, int tap) const {
    const int distance = input + padding - tap * dilation;
    const int output = stride == 1 ? distance : distance / stride;
    return output * stride == distance && has_output(output) ? output : -1;
  }
};

struct Shape {
  Axis rows, columns;

  __device__ int taps() const { return rows.taps * columns.taps; }
  __device__ int64_t input_area() const { return int64_t(rows.inputs) * columns.inputs; }
  __device__ int64_t output_area() const { return int64_t(rows.outputs) * columns.outputs; }
};

// What a thread works on: a group of columns, in a strip of rows, of some plane or sample.
struct Task {
  unsigned plane;
  int strip, group;

  __device__ Task(unsigned number, unsigned strips, unsigned groups)
      : plane(number / groups / strips), strip(number / groups % strips), group(number % groups) {}
};

}  // namespace depthwise
