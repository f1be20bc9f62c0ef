// Canonical nodes take their sizes from their values, so only shapes change, and what the samples share.
#include <utility>

#include "models/base/error.h"
#include "sim/graph/builder.h"
#include "sim/graph/limits.h"
#include "sim/graph/name_pool.h"
#include "sim/graph/operators.h"
#include "sim/graph/samples/samples.h"
#include "sim/graph/values.h"

namespace swsim {
namespace {

class Recounter {
 public:
  Recounter(const Graph& graph, const Samples& samples, std::int64_t count)
      : old_(graph), samples_(samples), count_(count), new_(graph) {}

  Graph run() {
    for (ValueId id = 0; id < std::ssize(old_.values); ++id) {
      Value& value = new_.values[id];
      names_.reserve(value.name);
      value.shape = samples_.shape_at(old_, id, count_);
      check_shape(value.shape, old_.name + ": tensor '" + value.name + "'");
      if (!samples_.axes[id].shared()) value.read = nullptr;
    }
    for (const Node& node : old_.nodes) names_.reserve(node.name);
    new_.nodes.clear();
    std::int64_t macs = 0;
    for (std::size_t i = 0; i < old_.nodes.size(); ++i) {
      add(old_.nodes[i], samples_.passages[i]);
      macs += node_macs(new_, new_.nodes.back());
      if (macs > kMaxMacs)
        throw InputError(old_.nodes[i].place, "the graph is past the limit of 2^60 multiply-accumulates");
    }
    return std::move(new_);
  }

 private:
  void add(Node node, const Passage& passage) {
    if (passage.indexes_own) node.inputs[1] = moved_indices(node, passage.inputs[0]);
    for (std::size_t slot = 0; slot < passage.inputs.size(); ++slot) {
      ValueId& input = node.inputs[slot];
      const SampleAxis along = passage.inputs[slot];
      if (along.shared() || !samples_.axes[input].shared()) continue;
      if (!passage.broadcasts || old_.shape(input)[along.axis] > 1)
        input = repeated(input, along, node.place);
    }
    new_.nodes.push_back(std::move(node));
  }

  ValueId define_like(ValueId model, const Shape& shape, const std::string& place) {
    check_shape(shape, place);
    const Value& like = new_.values[model];
    const bool constant = like.role == Value::Role::kConstant;
    Value value{names_.fresh(like.name), constant ? Value::Role::kConstant : Value::Role::kComputed,
                like.type, shape};
    new_.values.push_back(std::move(value));
    return static_cast<ValueId>(new_.values.size()) - 1;
  }

  ValueId moved_indices(const Node& node, SampleAxis entry) {
    Shape shape = old_.shape(node.inputs[1]);
    shape[0] = count_;
    const ValueId id = define_like(node.inputs[1], shape, node.place);
    if (!constants_) {
      kept_ = std::make_shared<const Graph>(old_);
      constants_ = make_value_source(old_);
    }
    new_.values[id].read = [graph = kept_, constants = constants_, node, entry, count = count_] {
      return std::make_shared<const Tensor>(
          own_indices(*graph, node, entry, *constants(node.inputs[1]), count));
    };
    return id;
  }

  /// The first sample's part of a tensor, once for each new sample.
  ValueId repeated(ValueId id, SampleAxis along, const std::string& place) {
    const auto step = [&](const char* op, const Shape& shape, const Attributes& attributes = {}) {
      if (shape == new_.shape(id)) return;
      const ValueId input = std::exchange(id, define_like(id, shape, place));
      const Value& result = new_.values[id];
      (result.role == Value::Role::kConstant ? new_.folded : new_.nodes)
          .push_back({result.name, op, {input}, {id}, attributes, place});
    };
    Shape merged = old_.shape(id);
    const std::int64_t each = merged[along.axis] / samples_.count;
    Shape apart = merged;
    int axis = along.axis;
    if (each > 1) {
      const std::int64_t inner = along.inner * element_count({merged.begin() + axis + 1, merged.end()});
      apart = {element_count(merged) / samples_.count / inner, samples_.count, inner};
      axis = 1;
    }
    step("Reshape", apart);
    apart[axis] = 1;
    step("Slice", apart, {{"starts", Ints(apart.size(), 0)}, {"steps", Ints(apart.size(), 1)}});
    apart[axis] = count_;
    step("Expand", apart);
    merged[along.axis] = capped_product(each, count_);
    step("Reshape", merged);
    return id;
  }

  const Graph& old_;
  const Samples& samples_;
  std::int64_t count_;
  Graph new_;
  NamePool names_;
  std::shared_ptr<const Graph> kept_;  ///< for indices that are worked out when a run needs them
  ValueSource constants_;
};

}  // namespace

Graph with_sample_count(const Graph& graph, const Samples& samples, std::int64_t count) {
  return Recounter(graph, samples, count).run();
}

}  // namespace swsim
