// Primitives on the host. Views and maps are quick, as they transform large weights.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <stdexcept>

#include "models/base/error.h"
#include "sim/compiler/primitive/terms.h"
#include "sim/graph/reference.h"

namespace swsim::lowering {
namespace {

using Elements = std::vector<double>;

/// Row-major, and 0 along an axis of size 1 so that it broadcasts.
Shape strides_of(const Shape& shape) {
  Shape strides(shape.size());
  std::int64_t stride = 1;
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    strides[axis] = shape[axis] == 1 ? 0 : stride;
    stride *= shape[axis];
  }
  return strides;
}

/// Steps to the next index in row-major order; false after the last.
bool advance(Shape& index, const Shape& shape) {
  for (int axis = static_cast<int>(index.size()) - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

using Offsets = std::array<std::int64_t, 3>;

/// Visits the elements of `shape` in order, with their offsets by up to three sets of strides.
template <class Visit>
void walk(const Shape& shape, const std::vector<Shape>& strides, Visit visit) {
  Shape sizes{1};
  std::vector<Offsets> steps{{}};
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    Offsets step{};
    bool continues = true;  // the previous axis, so that both make one loop
    for (int i = 0; i < strides.size(); ++i) {
      step[i] = strides[i][axis];
      continues = continues && steps.back()[i] == step[i] * shape[axis];
    }
    if (continues) {
      sizes.back() *= shape[axis];
      steps.back() = step;
    } else {
      sizes.push_back(shape[axis]);
      steps.push_back(step);
    }
  }
  const Offsets inner = steps.back();
  Shape index(sizes.size() - 1);
  do {
    Offsets at{};
    for (int axis = 0; axis < index.size(); ++axis) {
      for (int i = 0; i < 3; ++i) at[i] += index[axis] * steps[axis][i];
    }
    for (std::int64_t count = sizes.back(); count > 0; --count) {
      visit(at);
      for (int i = 0; i < 3; ++i) at[i] += inner[i];
    }
  } while (advance(index, sizes));
}

double combined(Combine combine, double a, double b) {
  return compute(pairwise(combine), a, b, 0);
}

/// Computes one primitive's elements from those of its inputs.
struct Evaluator {
  const Shape& shape;
  std::vector<const Tensor*> inputs;

  Elements operator()(const Source& source) const { return source.table().data; }
  Elements operator()(const Scalar& scalar) const { return {scalar.value}; }
  Elements operator()(const Reshape&) const { return inputs[0]->data; }
  Elements operator()(const Recurrence&) const { return inputs[1]->data; }
  Elements operator()(const State&) const {
    throw std::logic_error("only the chip runs a rolled recurrence");
  }

  Elements operator()(const Map& map) const {
    std::vector<Shape> strides;
    std::array<const double*, 3> data{};
    data.fill(inputs[0]->data.data());
    for (const Tensor* input : inputs) {
      data[strides.size()] = input->data.data();
      strides.push_back(strides_of(input->shape));
    }
    Elements y(element_count(shape));
    double* next = y.data();
    walk(shape, strides, [&](const Offsets& at) {
      *next++ = compute(map.op, data[0][at[0]], data[1][at[1]], data[2][at[2]]);
    });
    return y;
  }

  Elements operator()(const View& view) const {
    const Shape input_strides = strides_of(inputs[0]->shape);
    const double* start = inputs[0]->data.data();
    for (int axis = 0; axis < view.start.size(); ++axis) start += view.start[axis] * input_strides[axis];
    Shape strides;
    for (const View::Axis& axis : view.axes) {
      strides.push_back(axis.input_axis == View::kNone ? 0 : axis.step * input_strides[axis.input_axis]);
    }
    Elements y(element_count(shape));
    double* next = y.data();
    walk(shape, {strides}, [&](const Offsets& at) { *next++ = start[at[0]]; });
    return y;
  }

  Elements operator()(const Reduce& reduce) const {
    Elements y(element_count(shape), identity_of(reduce.combine));
    const double* next = inputs[0]->data.data();
    walk(inputs[0]->shape, {strides_of(shape)},
         [&](const Offsets& at) { y[at[0]] = combined(reduce.combine, y[at[0]], *next++); });
    return y;
  }

  Elements operator()(const Scan& scan) const {
    Elements y = inputs[0]->data;
    const std::int64_t inner = slice_size(scan.axis);
    for (std::int64_t i = 0; i < y.size(); ++i) {
      if (i / inner % shape[scan.axis] > 0) y[i] = combined(scan.combine, y[i - inner], y[i]);
    }
    return y;
  }

  Elements operator()(const Window& window) const { return slide(window, {.channel_axis = -1}); }
  Elements operator()(const Contraction& contraction) const {
    return slide({.axes = contraction.axes}, contraction);
  }

  Elements operator()(const Concat& concat) const {
    const std::int64_t inner = slice_size(concat.axis);
    Elements y;
    for (std::int64_t outer = 0; y.size() < element_count(shape); ++outer) {
      for (const Tensor* input : inputs) {
        const std::int64_t length = input->shape[concat.axis] * inner;
        y.insert(y.end(), input->data.begin() + outer * length, input->data.begin() + (outer + 1) * length);
      }
    }
    return y;
  }

  Elements operator()(const Gather& gather) const {
    const std::int64_t inner = slice_size(gather.axis);
    const std::int64_t size = inputs[0]->shape[gather.axis];
    Elements y;
    for (auto row = inputs[0]->data.begin(); row != inputs[0]->data.end(); row += size * inner) {
      for (const double index : inputs[1]->data) {
        const auto first = row + position_of(index, size) * inner;
        y.insert(y.end(), first, first + inner);
      }
    }
    return y;
  }

  Elements operator()(const Scatter& scatter) const {
    Elements y = inputs[0]->data;
    const double* update = inputs[2]->data.data();
    for (std::int64_t i = 0; i < inputs[1]->data.size(); ++i) {
      const std::int64_t row = i / inputs[1]->shape[1] * shape[1] + position_of(inputs[1]->data[i], shape[1]);
      for (double& item : std::span(y).subspan(row * shape[2], shape[2]))
        item = scatter.combine ? combined(*scatter.combine, item, *update++) : *update++;
    }
    return y;
  }

  static std::int64_t position_of(double index, std::int64_t size) {
    if (!(index >= -size && index < size)) throw InputError("an index is out of range");
    return (static_cast<std::int64_t>(index) + size) % size;
  }

  std::int64_t slice_size(int axis) const {
    return element_count(Shape(shape.begin() + axis + 1, shape.end()));
  }

  /// A window, which is a contraction if `channels` names an axis.
  Elements slide(const Window& window, const Contraction& channels) const {
    const int rank = static_cast<int>(shape.size());
    const Tensor& x = *inputs[0];
    const Shape x_strides = strides_of(x.shape);
    const Shape w_strides = inputs.size() > 1 ? strides_of(inputs[1]->shape) : Shape(2 * rank);
    Shape taps(rank);
    for (int axis = 0; axis < rank; ++axis) {
      taps[axis] = axis == channels.channel_axis ? x.shape[axis] / channels.groups : window.axes[axis].taps;
      if (window.unfolds) taps[axis] = 1;
    }
    Elements y(element_count(shape), identity_of(window.combine));
    Shape output(rank);
    Shape tap(rank);
    for (double& result : y) {
      do {
        std::int64_t x_at = 0;
        std::int64_t w_at = 0;
        bool inside = true;
        for (int axis = 0; axis < rank; ++axis) {
          if (window.unfolds && axis > 0 && window.axes[axis - 1].taps > 1) continue;
          const WindowAxis& along = window.axes[axis];
          const std::int64_t own_tap = window.unfolds && along.taps > 1 ? output[axis + 1] : tap[axis];
          const std::int64_t index =
              axis == channels.channel_axis
                  ? output[axis] / (shape[axis] / channels.groups) * taps[axis] + tap[axis]
                  : output[axis] * along.stride + own_tap * along.dilation - along.pad;
          inside = inside && (along == WindowAxis{} || (index >= 0 && index < x.shape[axis]));
          x_at += index * x_strides[axis];
          w_at += output[axis] * w_strides[axis] + tap[axis] * w_strides[rank + axis];
        }
        const double weight = inputs.size() > 1 ? inputs[1]->data[w_at] : 1;
        if (window.sparse && weight == 0) continue;
        result = combined(window.combine, result, (inside ? x.data[x_at] : window.outside) * weight);
      } while (advance(tap, taps));
      advance(output, shape);
    }
    return y;
  }
};

}  // namespace

double compute(MapOp op, double a, double b, double c) {
  // clang-format off
  switch (op) {
    case MapOp::kCopy: return a;
    case MapOp::kAdd: return a + b;
    case MapOp::kSub: return a - b;
    case MapOp::kMul: return a * b;
    case MapOp::kDiv: return a / b;
    case MapOp::kPow: return std::pow(a, b);
    case MapOp::kMin: return std::min(a, b);
    case MapOp::kMax: return std::max(a, b);
    case MapOp::kNeg: return -a;
    case MapOp::kAbs: return std::abs(a);
    case MapOp::kRelu: return a < 0 ? 0 : a;
    case MapOp::kSqrt: return std::sqrt(a);
    case MapOp::kExp: return std::exp(a);
    case MapOp::kLog: return std::log(a);
    case MapOp::kErf: return std::erf(a);
    case MapOp::kTanh: return std::tanh(a);
    case MapOp::kSin: return std::sin(a);
    case MapOp::kCos: return std::cos(a);
    case MapOp::kFloor: return std::floor(a);
    case MapOp::kTrunc: return std::trunc(a);
    case MapOp::kEqual: return a == b ? 1 : 0;
    case MapOp::kLess: return a < b ? 1 : 0;
    case MapOp::kLessOrEqual: return a <= b ? 1 : 0;
    case MapOp::kSelect: return a != 0 ? b : c;
    case MapOp::kRemainder: return std::fmod(a, b);
  }
  // clang-format on
  throw std::logic_error("unknown element-wise operation");
}

}  // namespace swsim::lowering

namespace swsim {

std::shared_ptr<const Tensor> evaluate(const PrimitiveGraph& graph, PrimitiveId id,
                                       const ValueSource& values) {
  struct Needed {
    int readers = 0;
    std::shared_ptr<const Tensor> tensor;
  };
  std::map<PrimitiveId, Needed> needed{{id, {}}};
  for (auto entry = needed.end(); entry != needed.begin();) {
    for (const PrimitiveId input : graph[(--entry)->first].inputs) ++needed[input].readers;
  }
  for (auto& [next, entry] : needed) {
    const Primitive& primitive = graph[next];
    if (const auto* source = primitive.as<Source>(); source != nullptr && source->value != kAbsent) {
      entry.tensor = values(source->value);
      continue;
    }
    lowering::Evaluator evaluator{primitive.shape};
    for (const PrimitiveId input : primitive.inputs) evaluator.inputs.push_back(needed[input].tensor.get());
    Tensor tensor{primitive.rounds ? DataType::kF32 : primitive.type, primitive.shape,
                  std::visit(evaluator, primitive.kind)};
    if (primitive.rounds) settle_to_type(tensor);
    entry.tensor = std::make_shared<const Tensor>(std::move(tensor));
    for (const PrimitiveId input : primitive.inputs) {
      if (--needed[input].readers == 0) needed[input].tensor.reset();
    }
  }
  return needed[id].tensor;
}

}  // namespace swsim
