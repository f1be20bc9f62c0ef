#include "sim/graph/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "models/base/error.h"
#include "sim/graph/folding.h"
#include "sim/graph/name_pool.h"
#include "sim/graph/operators.h"
#include "sim/graph/prune.h"
#include "sim/graph/reference.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

// Only shape arithmetic is evaluated while a graph is built; these keep that quick on any input.
constexpr std::int64_t kMaxKnownElements = 1 << 16;
constexpr std::int64_t kMaxKnownWork = 1 << 25;
constexpr std::int64_t kWorkPerTableEntry = 8;  // such as a coordinate of Resize

void pad_inputs(const Operator& op, Draft& draft) {
  std::vector<ValueId>& inputs = draft.node.inputs;
  while (!inputs.empty() && inputs.back() == kAbsent) inputs.pop_back();
  if (draft.input_count() < op.min_inputs || draft.input_count() > op.max_inputs) {
    const std::string range = op.min_inputs == op.max_inputs
                                  ? std::to_string(op.min_inputs)
                                  : fmt::format("{} to {}", op.min_inputs, op.max_inputs);
    draft.fail(fmt::format("it takes {} input{}, not {}", range, range == "1" ? "" : "s", inputs.size()));
  }
  const int required = op.max_inputs == kMany ? draft.input_count() : op.min_inputs;
  for (int slot = 0; slot < required; ++slot) {
    if (!draft.has_input(slot)) draft.fail(fmt::format("input {} is missing", slot + 1));
  }
  if (op.max_inputs != kMany) inputs.resize(op.max_inputs, kAbsent);
}

}  // namespace

struct GraphBuilder::State {
  /// What `known` needs to know of a value.
  struct Origin {
    int node = -1;                      ///< in graph.nodes, which holds folded nodes too until `finish`
    bool knowable = false;              ///< it is small, and so is all that it depends on
    std::int64_t work = 0;              ///< to evaluate it, until that is charged
    std::optional<DataType> precision;  ///< of a floating constant whose file states one
  };

  Graph graph;
  std::vector<Origin> origins;
  std::unordered_map<std::string, ValueId> ids;
  NamePool value_names;
  NamePool node_names;
  std::vector<ValueId> sinks;  ///< the outputs of nodes, as their files name them
  std::unordered_set<ValueId> consumed;
  std::int64_t macs = 0;
  std::int64_t known_work = 0;
  Folder folder{graph, [this](ValueId id) { return definition(id); },
                [this](ValueId id) { return graph.values[id].read(); }, kMaxKnownElements};

  void charge(std::int64_t work) {
    known_work += work;
    if (known_work > kMaxKnownWork) {
      throw InputError(graph.name, "its shape arithmetic is past the limit of 2^25 operations");
    }
  }

  const Node* definition(ValueId id) {
    Origin& origin = origins[id];
    charge(std::exchange(origin.work, 0));
    return origin.node < 0 ? nullptr : &graph.nodes[origin.node];
  }

  ValueId define(const std::string& name, Value::Role role, DataType type, const Shape& shape,
                 const std::string& place) {
    check_shape(shape, place);
    if (graph.values.size() >= kMaxValues) {
      throw InputError(place, fmt::format("the graph is past the limit of {} tensors", kMaxValues));
    }
    const auto id = static_cast<ValueId>(graph.values.size());
    if (!ids.emplace(name, id).second) throw InputError(place, "'" + name + "' is defined twice");
    value_names.reserve(name);
    graph.values.push_back({name, role, is_floating(type) ? graph.dtype : type, shape});
    origins.push_back({-1, element_count(shape) == 0, 0});
    return id;
  }

  bool is_empty(ValueId id) const { return element_count(graph.shape(id)) == 0; }

  bool folds(const Node& node) const {
    return std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) {
      return id == kAbsent || is_empty(id) || graph.values[id].role == Value::Role::kConstant;
    });
  }

  /// Folded values may become indices or sizes, so they are rounded as their file says, whatever the graph
  /// runs in.
  std::optional<DataType> folding_precision(const NodeSpec& spec) const {
    if (spec.op == "Cast") {
      const std::string& to = std::get<std::string>(spec.attributes.at("to"));
      if (to == "f32" || to == "f64") return to == "f32" ? DataType::kF32 : DataType::kF64;
      if (to == "float") return {};
    }
    if (spec.op == "CastLike") return origins[spec.inputs[1]].precision;
    for (const ValueId input : spec.inputs) {
      if (input != kAbsent && is_floating(graph.type(input)) && origins[input].precision)
        return origins[input].precision;
    }
    return {};
  }

  /// Defines the outputs that the node names. An empty one is a constant that no node computes.
  std::vector<ValueId> define_outputs(Draft& draft) {
    const bool constant = folds(draft.node);
    std::vector<ValueId> named(draft.spec.outputs.size(), kAbsent);
    draft.node.outputs.assign(draft.outputs.size(), kAbsent);
    for (std::size_t i = 0; i < draft.outputs.size(); ++i) {
      if (!draft.wants_output(i)) continue;
      const Draft::Output& output = draft.outputs[i];
      named[i] =
          define(draft.spec.outputs[i], Value::Role::kConstant, output.type, output.shape, draft.node.place);
      if (is_empty(named[i])) continue;
      if (!constant) graph.values[named[i]].role = Value::Role::kComputed;
      draft.node.outputs[i] = named[i];
    }
    return named;
  }

  void append(Draft& draft) {
    Node& node = draft.node;
    if (std::count(node.outputs.begin(), node.outputs.end(), kAbsent) == std::ssize(node.outputs)) return;
    if (graph.nodes.size() >= kMaxNodes)
      draft.fail(fmt::format("the graph is past the limit of {} nodes", kMaxNodes));
    const std::int64_t own_macs = node_macs(graph, node);
    macs += own_macs;
    if (macs > kMaxMacs) draft.fail("the graph is past the limit of 2^60 multiply-accumulates");

    const bool constant = folds(node);
    bool knowable = true;
    std::int64_t work = own_macs;
    for (int slot = 0; slot < draft.input_count(); ++slot) {
      if (!draft.has_input(slot)) continue;
      if (!constant && is_empty(node.inputs[slot])) draft.fail(draft.describe(slot) + " is empty");
      knowable = knowable && origins[node.inputs[slot]].knowable;
      work += element_count(draft.shape(slot));
    }
    for (const ValueId output : node.outputs) {
      if (output == kAbsent) continue;
      knowable = knowable && element_count(graph.shape(output)) <= kMaxKnownElements;
      work += element_count(graph.shape(output));
    }
    // A window's cost does not show in its shapes, and shape arithmetic has no use for one.
    knowable = knowable && !node.has("kernel_shape") && !node.has("size");
    const std::optional<DataType> precision = constant ? folding_precision(draft.spec) : std::nullopt;
    if (precision == DataType::kF32) draft.set("stepwise", std::int64_t{1});
    if (precision && *precision != graph.dtype) draft.set("precision", type_text(*precision));
    for (const ValueId output : node.outputs) {
      if (output != kAbsent)
        origins[output] = {static_cast<int>(graph.nodes.size()), knowable, work, precision};
    }
    for (const auto& attribute : node.attributes) {
      const auto* table = std::get_if<std::vector<double>>(&attribute.second);
      if (table != nullptr) charge(kWorkPerTableEntry * std::ssize(*table));
    }
    node.name = node_names.fresh(node.name);
    graph.nodes.push_back(std::move(node));
  }

  void note_scalar(ValueId id) {
    Value& value = graph.values[id];
    if (value.role != Value::Role::kConstant || element_count(value.shape) != 1 || !origins[id].knowable)
      return;
    if (const auto contents = folder.get(id)) {
      value.scalar = value.type == DataType::kF32 ? static_cast<float>(contents->data[0]) : contents->data[0];
    }
  }
};

GraphBuilder::GraphBuilder(const std::string& name, DataType dtype) : state_(std::make_unique<State>()) {
  state_->graph.name = name;
  state_->graph.dtype = dtype;
}

GraphBuilder::~GraphBuilder() = default;

ValueId GraphBuilder::input(const std::string& name, const Shape& shape, DataType type) {
  const ValueId id =
      state_->define(name, Value::Role::kInput, type, shape, graph().name + ": input '" + name + "'");
  state_->graph.inputs.push_back(id);
  return id;
}

ValueId GraphBuilder::weight(const std::string& name, const Shape& shape, DataType type) {
  return state_->define(name, Value::Role::kConstant, type, shape, graph().name + ": weight '" + name + "'");
}

ValueId GraphBuilder::constant(const std::string& name, Tensor contents) {
  const ValueId id = weight(name.empty() ? fresh_name("constant") : name, contents.shape, contents.type);
  if (element_count(contents.shape) != std::ssize(contents.data)) {
    throw InputError(graph().name, fmt::format("the constant '{}' has {} numbers, but the shape {}", name,
                                               contents.data.size(), shape_text(contents.shape)));
  }
  set_contents(id, [shared = std::make_shared<const Tensor>(std::move(contents))] { return shared; });
  return id;
}

ValueId GraphBuilder::scalar(double value) {
  return constant("", {graph().dtype, {}, {value}});
}

ValueId GraphBuilder::integers(const Ints& values) {
  return constant("", {DataType::kInt, {std::ssize(values)}, {values.begin(), values.end()}});
}

void GraphBuilder::set_precision(ValueId id, DataType type) {
  if (is_floating(type)) state_->origins[id].precision = type;
}

void GraphBuilder::set_contents(ValueId id, std::function<std::shared_ptr<const Tensor>()> read) {
  const std::optional<DataType> precision = state_->origins[id].precision;
  state_->graph.values[id].read = [read = std::move(read), type = precision.value_or(graph().type(id))] {
    const std::shared_ptr<const Tensor> contents = read();
    return contents ? rounded_to(type, contents) : nullptr;
  };
  const std::int64_t count = element_count(graph().shape(id));
  state_->origins[id] = {-1, count <= kMaxKnownElements, count, precision};
  state_->note_scalar(id);
}

ValueId GraphBuilder::op(const std::string& op, const std::vector<ValueId>& inputs,
                         const Attributes& attributes, const std::string& name) {
  return add({op, inputs, {name.empty() ? fresh_name(op) : name}, attributes})[0];
}

std::vector<ValueId> GraphBuilder::add(NodeSpec spec) {
  if (spec.place.empty()) spec.place = graph().name;
  const auto first_named = std::find_if(spec.outputs.begin(), spec.outputs.end(),
                                        [](const std::string& name) { return !name.empty(); });
  if (first_named == spec.outputs.end()) throw InputError(spec.place, "a " + spec.op + " node has no output");
  if (spec.name.empty()) spec.name = *first_named;
  const std::string place = fmt::format("{}: node '{}' ({})", spec.place, spec.name, spec.op);
  if (const auto features = unsupported_features(spec); !features.empty()) {
    throw InputError(place, "not supported: " + features.front());
  }

  const Operator& op = *find_operator(spec.op);
  Draft draft{*this, spec, {spec.name, spec.op, spec.inputs, {}, checked_attributes(spec, place), place}};
  pad_inputs(op, draft);
  state_->consumed.insert(spec.inputs.begin(), spec.inputs.end());
  const std::size_t earlier_sinks = state_->sinks.size();
  op.prepare(draft);
  state_->sinks.resize(earlier_sinks);
  if (!draft.replacement.empty()) {
    draft.replacement.resize(spec.outputs.size(), kAbsent);
    std::ranges::remove_copy(draft.replacement, std::back_inserter(state_->sinks), kAbsent);
    return draft.replacement;
  }
  state_->consumed.insert(draft.node.inputs.begin(), draft.node.inputs.end());
  std::vector<ValueId> outputs = state_->define_outputs(draft);
  state_->append(draft);
  for (const ValueId output : outputs) {
    if (output == kAbsent) continue;
    state_->sinks.push_back(output);
    state_->note_scalar(output);
  }
  return outputs;
}

void GraphBuilder::output(ValueId id) {
  state_->graph.outputs.push_back(id);
}

const Graph& GraphBuilder::graph() const {
  return state_->graph;
}

ValueId GraphBuilder::find(const std::string& name) const {
  const auto found = state_->ids.find(name);
  return found == state_->ids.end() ? kAbsent : found->second;
}

std::string GraphBuilder::fresh_name(const std::string& stem) {
  return state_->value_names.fresh(stem);
}

void GraphBuilder::reserve_name(const std::string& name) {
  state_->value_names.reserve(name);
}

std::shared_ptr<const Tensor> GraphBuilder::known(ValueId id) {
  if (!state_->origins[id].knowable) return nullptr;
  state_->charge(element_count(graph().shape(id)));
  return state_->folder.get(id);
}

const Node* GraphBuilder::producer(ValueId id) const {
  const int node = state_->origins[id].node;
  return node < 0 ? nullptr : &graph().nodes[node];
}

Graph GraphBuilder::finish() {
  Graph& graph = state_->graph;
  if (graph.outputs.empty()) {
    for (const ValueId id : state_->sinks) {
      if (state_->consumed.count(id) == 0) graph.outputs.push_back(id);
    }
  }
  if (graph.outputs.empty()) throw InputError(graph.name, "the graph has no outputs");
  prune_and_separate(graph);
  return std::move(graph);
}

}  // namespace swsim
