#include "sim/graph/import/instantiate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/model_check.h"
#include "sim/graph/import/sequences.h"
#include "sim/graph/limits.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

/// The values that the nodes of one graph or body can name.
struct Scope {
  const Scope* outer = nullptr;
  std::string prefix;  ///< of the names in the graph; empty outside any body
  std::unordered_map<std::string, ValueId> values;
  std::map<std::string, std::string> result_names;  ///< what the caller calls a body's outputs

  std::string inner_name(const std::string& name) const { return prefix + name; }

  ValueId find(const std::string& name, const std::string& place) const {
    if (name.empty()) return kAbsent;
    if (const auto found = values.find(name); found != values.end()) return found->second;
    if (outer == nullptr) throw InputError(place, "unknown tensor " + quoted_text(name));
    return outer->find(name, place);
  }
};

using Values = std::vector<ValueId>;

/// Whether two inputs of a node must have one type.
bool are_peers(const std::string& op, std::size_t slot, std::size_t other) {
  if (op == "Where") return slot > 0 && other > 0;
  if (op == "Pad") return slot == 2 && other == 0;
  for (const char* name : {"Add", "Sub", "Mul", "Div", "Mod", "Sum", "Min", "Max", "Clip", "Concat", "Equal",
                           "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "And", "Or", "Xor"}) {
    if (op == name) return true;
  }
  return false;
}

class Instantiation {
 public:
  Instantiation(const Model& model, const Dims& dims, DataType dtype, const GivenTensors& given)
      : model_(model), dims_(dims), given_(given), builder_(model.name, dtype) {}

  Workload run() {
    for (const ModelTensor& tensor : model_.tensors) builder_.reserve_name(tensor.name);
    for (const ModelNode& node : model_.nodes) {
      for (const std::string& output : node.spec.outputs) builder_.reserve_name(output);
    }
    Scope scope;
    for (const ModelTensor& tensor : model_.tensors) {
      const auto given = given_.find(tensor.name);
      scope.values[tensor.name] =
          add_tensor(tensor, tensor.name, given == given_.end() ? nullptr : &given->second);
    }
    for (const ModelNode& node : model_.nodes) add_node(node, scope);
    for (const ModelOutput& output : model_.outputs)
      builder_.output(present(scope.find(output.name, output.place), output.place));
    std::ranges::move(operator_notices(operators_), std::back_inserter(notices_));
    return {.graph = builder_.finish(), .notices = std::move(notices_)};
  }

 private:
  static ValueId present(ValueId id, const std::string& place) {
    if (id == kAbsent) throw InputError(place, "a tensor that it needs is left out");
    if (is_sequence(id)) throw InputError(place, "a sequence stands where only a tensor is supported");
    return id;
  }

  ValueId add_tensor(const ModelTensor& tensor, const std::string& name, const GivenTensor* given) {
    const Shape shape = bind_sizes(tensor.shape, dims_, tensor.place);
    check_shape(shape, tensor.place);
    const ValueId id = tensor.is_input ? builder_.input(name, shape, tensor.type)
                                       : builder_.weight(name, shape, tensor.type);
    if (model_.states_precision) builder_.set_precision(id, tensor.type);
    if (!given) {
      if (tensor.read) builder_.set_contents(id, tensor.read);
      if (tensor.untyped) untyped_[id] = &tensor;
    } else if (auto contents = given->fitted_to(shape)) {
      builder_.set_contents(id, [contents] { return contents; });
    }
    return id;
  }

  void add_node(const ModelNode& node, Scope& scope) {
    NodeSpec spec = node.spec;
    for (const std::string& input : node.inputs) spec.inputs.push_back(scope.find(input, spec.place));
    for (const auto& [key, sizes] : node.sized_attributes)
      spec.attributes[key] = bind_sizes(sizes, dims_, spec.place);
    if (!scope.prefix.empty()) {
      if (!spec.name.empty()) spec.name = scope.inner_name(spec.name);
      for (std::string& name : spec.outputs) {
        if (name.empty()) continue;
        const auto result = scope.result_names.find(name);
        name =
            result != scope.result_names.end() ? result->second : builder_.fresh_name(scope.inner_name(name));
      }
    }
    if (spec.name.empty() && (node.on_sequences || !node.bodies.empty()))
      spec.name = spec.outputs.empty() ? spec.op : spec.outputs[0];
    Values results = node.bodies.empty() ? add_plain(node, spec) : add_compound(node, spec, scope);
    results.resize(spec.outputs.size(), kAbsent);
    for (std::size_t i = 0; i < results.size(); ++i) scope.values[node.spec.outputs[i]] = results[i];
  }

  Values add_plain(const ModelNode& node, NodeSpec& spec) {
    if (node.on_sequences) return {sequences_.add(spec)};
    if (const auto sequence = std::ranges::find_if(spec.inputs, is_sequence); sequence != spec.inputs.end())
      return {spec.op == "Identity" ? *sequence
                                    : present(*sequence, spec.place + ": a " + spec.op + " node")};
    type_numbers(spec);
    operators_.insert(spec.op);
    return builder_.add(spec);
  }

  /// Whole numbers without a stated type take that of the integers or booleans beside them, or are indices.
  void type_numbers(NodeSpec& spec) {
    for (std::size_t slot = 0; slot < spec.inputs.size(); ++slot) {
      if (!untyped_.contains(spec.inputs[slot])) continue;
      const bool is_index = slot == 1 && (spec.op.starts_with("Gather") || spec.op.starts_with("Scatter"));
      DataType type = is_index ? DataType::kInt : DataType::kF64;
      for (std::size_t other = 0; other < spec.inputs.size() && is_floating(type); ++other) {
        if (spec.inputs[other] != kAbsent && are_peers(spec.op, slot, other))
          type = builder_.graph().type(spec.inputs[other]);
      }
      if (is_floating(type)) continue;
      const ModelTensor& numbers = *untyped_.at(spec.inputs[slot]);
      Tensor contents = *numbers.read();
      contents.type = type;
      const auto fits = [&](double item) {
        return type == DataType::kBool ? item == 0 || item == 1 : std::fmod(item, 1) == 0;
      };
      if (std::ranges::all_of(contents.data, fits))
        spec.inputs[slot] = builder_.constant(builder_.fresh_name(numbers.name), std::move(contents));
    }
  }

  Values add_compound(const ModelNode& node, NodeSpec& spec, const Scope& scope) {
    const std::string place = fmt::format("{}: node {} ({})", spec.place, quoted_text(spec.name), spec.op);
    const auto body = [&](const char* key) -> const Model& {
      if (!node.bodies.contains(key))
        throw InputError(place, fmt::format("the attribute '{}' is missing", key));
      check_supported(*node.bodies.at(key));
      return *node.bodies.at(key);
    };
    if (node.bodies.contains(kFunctionBody))
      return add_body(*node.bodies.at(kFunctionBody), spec.inputs, spec.outputs, {nullptr, spec.name + "/"},
                      place);
    if (spec.op == "Loop") return unroll(body("body"), spec, scope, place);
    if (spec.inputs.size() != 1) throw InputError(place, "it takes 1 input");
    const bool chosen = known_number(spec.inputs[0], "condition", place) != 0;
    return add_body(body(chosen ? "then_branch" : "else_branch"), {}, spec.outputs, {&scope, spec.name + "/"},
                    place);
  }

  /// The results that the body's own nodes compute get the `names`.
  Values add_body(const Model& body, const Values& arguments, const std::vector<std::string>& names,
                  Scope scope, const std::string& place) {
    std::size_t taken = 0;
    for (const ModelTensor& tensor : body.tensors) {
      if (tensor.is_input) {
        scope.values[tensor.name] = taken < arguments.size() ? arguments[taken] : kAbsent;
        ++taken;
        continue;
      }
      // Every turn of a loop has the same weights.
      const auto [weight, is_new] = body_weights_.emplace(&tensor, kAbsent);
      if (is_new)
        weight->second = add_tensor(tensor, builder_.fresh_name(scope.inner_name(tensor.name)), nullptr);
      scope.values[tensor.name] = weight->second;
    }
    if (arguments.size() > taken || names.size() > body.outputs.size()) {
      throw InputError(place,
                       fmt::format("its body has only {} inputs and {} outputs", taken, body.outputs.size()));
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty()) scope.result_names.emplace(body.outputs[i].name, names[i]);
    }
    steps_ += 1 + std::ssize(body.nodes) + std::ssize(body.tensors) + std::ssize(body.outputs);
    if (steps_ > kMaxValues) {
      throw InputError(place, fmt::format("unrolled, the graph is past the limit of {} tensors", kMaxValues));
    }
    for (const ModelNode& node : body.nodes) add_node(node, scope);
    Values results;
    for (const ModelOutput& output : body.outputs) results.push_back(scope.find(output.name, place));
    return results;
  }

  Values unroll(const Model& body, NodeSpec& spec, const Scope& scope, const std::string& place) {
    spec.inputs.resize(std::max<std::size_t>(spec.inputs.size(), 2), kAbsent);
    const double turns =
        spec.inputs[0] == kAbsent ? HUGE_VAL : known_number(spec.inputs[0], "trip count", place);
    const bool conditional = spec.inputs[1] != kAbsent;
    // The turn's number, the condition, and the values that are carried from turn to turn.
    Values state = spec.inputs;
    if (!conditional) state[1] = builder_.constant("", {DataType::kBool, {}, {1}});
    const std::size_t carried = state.size() - 2;
    if (body.outputs.size() <= std::max(carried, spec.outputs.size()))
      throw InputError(place, "its body has too few outputs");
    std::vector<Values> stacks(std::max(spec.outputs.size(), carried) - carried);
    for (std::int64_t turn = 0; static_cast<double>(turn) < turns; ++turn) {
      if (conditional && known_number(state[1], "condition", place) == 0) break;
      state[0] = builder_.constant("", {DataType::kInt, {}, {static_cast<double>(turn)}});
      const Values results =
          add_body(body, state, {}, {&scope, fmt::format("{}/{}/", spec.name, turn)}, place);
      std::copy_n(results.begin(), carried + 1, state.begin() + 1);
      for (std::size_t i = 0; i < stacks.size(); ++i)
        stacks[i].push_back(present(results[1 + carried + i], place));
    }
    Values results(state.begin() + 2, state.end());
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      const std::string& name = spec.outputs[carried + i];
      if (stacks[i].empty() && !name.empty())
        throw InputError(place, "it makes no turn, so the shape of its scan outputs is unknown");
      results.push_back(name.empty() ? kAbsent : stack_values(builder_, stacks[i], 0, name, spec.place));
    }
    return results;
  }

  double known_number(ValueId id, const char* what, const std::string& place) {
    const auto contents = builder_.known(present(id, place));
    const Value& value = builder_.graph().values[id];
    if (!contents || contents->data.size() != 1) {
      throw InputError(place,
                       fmt::format("{} gives the {}, so it must be one number that is known at compile "
                                   "time: from constants, shapes, or inputs given with --input",
                                   quoted_text(value.name), what));
    }
    if (value.role != Value::Role::kConstant && notices_.empty()) {
      notices_.push_back(fmt::format(
          "{}: its {} follows from --input, so the host works it out and only the path taken is timed", place,
          what));
    }
    return contents->data[0];
  }

  const Model& model_;
  const Dims& dims_;
  const GivenTensors& given_;
  GraphBuilder builder_;
  Sequences sequences_{builder_};
  std::map<ValueId, const ModelTensor*> untyped_;
  std::map<const ModelTensor*, ValueId> body_weights_;
  std::int64_t steps_ = 0;
  std::set<std::string> operators_;
  std::vector<std::string> notices_;
};

}  // namespace

std::shared_ptr<const Tensor> GivenTensor::fitted_to(const Shape& shape) const {
  if (contents->shape == shape) return contents;
  if (element_count(shape) != 1 || contents->data.size() != 1) return nullptr;
  return std::make_shared<const Tensor>(Tensor{contents->type, shape, contents->data});
}

void GivenTensor::check_fit(const std::string& name, const Shape& shape) const {
  if (fitted_to(shape)) return;
  throw InputError(file, fmt::format("mismatched shapes: it holds {}, but {} is {}",
                                     shape_text(contents->shape), quoted_text(name), shape_text(shape)));
}

Workload instantiate(const Model& model, const Dims& dims, DataType dtype, const GivenTensors& given) {
  return Instantiation(model, dims, dtype, given).run();
}

}  // namespace swsim
