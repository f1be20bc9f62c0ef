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
      "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "AveragePool", "Celu", "Cos", "Cosh", "CumProd",
      "CumSum", "Elu", "Erf", "Exp", "Gelu", "GlobalAveragePool", "GridSample", "HardSigmoid", "HardSwish",
      "LRN", "Log", "LogSoftmax", "Mean", "Mish", "Pow", "Resize", "Selu", "Sigmoid", "Silu", "Sin", "Sinh",
      "Softmax", "Softplus", "Softsign", "Sum", "Swish", "Tan", "Tanh"};
  // clang-format on
  // In FP64 a product and a sum may become one FMA, and a quotient a product.
  static const std::set<std::string_view> kArithmetic = {"Add", "Sub", "Mul", "Div"};
  const std::string& op = node.op;
  return find_operator(op)->macs != nullptr || kSumsAndFunctions.contains(op) ||
         op.ends_with("Normalization") ||
         (op.starts_with("Reduce") && op != "ReduceMax" && op != "ReduceMin") ||
         (dtype != DataType::kF32 && kArithmetic.contains(op));
}

class Disturbance {
 public:
  Disturbance(DataType dtype, int trial)
      : random_(trial / 2),
        size_((trial % 2 == 0 ? 1 : -1) * (dtype == DataType::kF64 ? 0x1p-47 : 0x1p-20)) {}

  void apply(Tensor& tensor) {
    if (!is_floating(tensor.type)) return;
    for (double& item : tensor.data) item *= 1 + size_ * (static_cast<double>(random_() >> 11) * 0x1p-52 - 1);
  }

 private:
  std::mt19937_64 random_;
  double size_;  ///< relative: a few times the error of the maths library
};

}  // namespace

std::vector<Tensor> evaluate_disturbed(const Graph& graph, const ValueSource& values, int trial) {
  Disturbance disturbance(graph.dtype, trial);
  return evaluate_with(graph, values, [&](const Node& node, std::vector<const Tensor*> inputs) {
    if (!chooses_last_digits(node, graph.dtype)) return evaluate_node(graph, node, inputs);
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
    }
    return outputs;
  });
}

}  // namespace swsim
