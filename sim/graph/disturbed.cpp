#include "sim/graph/disturbed.h"

#include <deque>
#include <random>
#include <set>
#include <string_view>

#include "sim/graph/reference.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

bool chooses_last_digits(const Node& node, DataType dtype) {
  // clang-format off
  static const std::set<std::string_view> kSumsAndFunctions = {
      "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "AveragePool", "Celu", "Cos", "Cosh", "CrossEntropy",
      "CumProd", "CumSum", "Elu", "Erf", "Exp", "Gelu", "GlobalAveragePool", "GridSample", "HardSigmoid",
      "HardSwish", "LRN", "Log", "LogSoftmax", "Mean", "Mish", "Pow", "Resize", "Selu", "Sigmoid", "Silu",
      "Sin", "Sinh", "Softmax", "Softplus", "Softsign", "Sum", "Swish", "Tan", "Tanh"};
  // clang-format on
  // In FP64 a product and a sum may become one FMA, and a quotient a product.
  static const std::set<std::string_view> kArithmetic = {"Add", "Sub", "Mul", "Div"};
  const std::string& op = node.op;
  return operator_of(node).macs != nullptr || kSumsAndFunctions.contains(op) ||
         op.ends_with("Normalization") ||
         (op.starts_with("Reduce") && op != "ReduceMax" && op != "ReduceMin") ||
         (dtype != DataType::kF32 && kArithmetic.contains(op));
}

/// Relative: a few times the error of the maths library, or that of one rounding to 16 bits.
double error_of(DataType dtype) {
  if (is_half(dtype)) return dtype == DataType::kF16 ? 0x1p-11 : 0x1p-8;
  return dtype == DataType::kF64 ? 0x1p-47 : 0x1p-20;
}

class Disturbance {
 public:
  Disturbance(DataType dtype, int trial)
      : random_(trial / 2), size_((trial % 2 == 0 ? 1 : -1) * error_of(dtype)) {}

  void apply(Tensor& tensor) {
    if (!is_floating(tensor.type)) return;
    for (double& item : tensor.data) item *= 1 + size_ * (static_cast<double>(random_() >> 11) * 0x1p-52 - 1);
  }

  bool coin() { return random_() % 2 == 0; }

 private:
  std::mt19937_64 random_;
  double size_;
};

}  // namespace

std::vector<Tensor> evaluate_disturbed(const Graph& graph, const ValueSource& values, int trial) {
  const DataType dtype = graph.storage.value_or(graph.dtype);
  Disturbance disturbance(dtype, trial);
  return evaluate_with(graph, values, [&](const Node& node, std::vector<const Tensor*> inputs) {
    if (!chooses_last_digits(node, graph.dtype)) {
      std::vector<Tensor> outputs = evaluate_node(graph, node, inputs);
      // Fusion decides which tensors are stored.
      for (Tensor& output : outputs) {
        if (graph.storage && (trial == 0 || disturbance.coin())) settle_to_storage(output, dtype);
      }
      return outputs;
    }
    // An error on each term stands for a sum's, which does not shrink when the terms cancel.
    std::deque<Tensor> copies;
    for (const Tensor*& input : inputs) {
      // A single number may be an exponent or a setting.
      if (input == nullptr || input->data.size() == 1) continue;
      disturbance.apply(copies.emplace_back(*input));
      input = &copies.back();
    }
    std::vector<Tensor> outputs = evaluate_node(graph, node, inputs);
    for (Tensor& output : outputs) {
      disturbance.apply(output);
      settle_to_type(output);
      if (graph.storage && disturbance.coin()) settle_to_storage(output, dtype);
    }
    return outputs;
  });
}

}  // namespace swsim
