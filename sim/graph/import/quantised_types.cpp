#include "sim/graph/import/quantised_types.h"

#include "sim/graph/import/elements.h"
#include "sim/graph/registry.h"

namespace swsim {

void QuantisedTypes::declare(const std::string& tensor, std::int64_t type) {
  const ElementFormat format = onnx_type(type).format;
  if (!tensor.empty() && format.type() == DataType::kInt && format.bytes <= 2) types_[tensor] = type;
}

void QuantisedTypes::visit(ModelNode& node) {
  NodeSpec& spec = node.spec;
  const auto stated = [&](const char* key) {
    const auto found = spec.attributes.find(key);
    const auto* number = found == spec.attributes.end() ? nullptr : std::get_if<std::int64_t>(&found->second);
    return number == nullptr ? 0 : *number;
  };
  std::int64_t type = first_type(node.inputs);
  if (spec.op == "Cast") type = stated("to");
  if (spec.op == "CastLike" && !node.inputs.empty()) type = first_type({node.inputs.back()});
  if (spec.op == "DynamicQuantizeLinear") type = onnx_type_named("UINT8").number;
  if (const Operator* op = find_operator(spec.op); op != nullptr && op->zero_slot >= 0) {
    // Without a zero point, QuantizeLinear has a default and the others keep their input's type.
    if (spec.op.ends_with("QuantizeLinear")) type = stated("output_dtype");
    const std::int64_t zero =
        op->zero_slot < std::ssize(node.inputs) ? first_type({node.inputs[op->zero_slot]}) : 0;
    type = zero != 0 ? zero : type != 0 ? type : onnx_type_named("UINT8").number;
    spec.attributes["output_dtype"] = type;
  }
  for (const std::string& output : spec.outputs) declare(output, type);
}

std::int64_t QuantisedTypes::first_type(const std::vector<std::string>& tensors) const {
  for (const std::string& tensor : tensors) {
    if (const auto found = types_.find(tensor); found != types_.end()) return found->second;
  }
  return 0;
}

}  // namespace swsim
