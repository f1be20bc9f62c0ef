#include "sim/graph/import/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/batch_search.h"

namespace swsim {
namespace {

bool is_recurrent(const Node& node) {
  return node.op == "LSTM" || node.op == "GRU" || node.op == "RNN";
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

class BatchSetter : BatchSearch {
 public:
  using BatchSearch::BatchSearch;

  Workload run() {
    search();
    Workload workload = batch_ && seed_.input != kAbsent ? at_batch(*batch_) : as_stated();
    workload.notices.insert(workload.notices.begin(), notices_.begin(), notices_.end());
    return workload;
  }

 private:
  Workload as_stated() {
    bool told = false;
    for (const InputAxis at : open_axes_) {
      const std::string name = size_of(at).name();
      if (bound_.contains(name)) continue;
      if (!named_ && !model_.any_batch_name) refuse_open(at);
      bound_[name] = open_size_;
      if (!std::exchange(told, true)) {
        notices_.push_back(fmt::format("the batch size {} is taken as {}; set it with --batch",
                                       quoted_text(name), open_size_));
      }
    }
    const Dims dims = sizes();
    Workload workload = std::move(built(dims));
    workload.batch = batch_.value_or(1);
    if (seed_.input != kAbsent) workload.batch = workload.graph.shape(seed_.input)[seed_.axis];
    for (const std::string& name : model_.batch_names)
      workload.batch = std::max(workload.batch, dims.at(name));
    return workload;
  }

  Workload at_batch(std::int64_t count) {
    for (const std::string& name : names_) {
      if (!bound_.contains(name) || bound_.at(name) == count) continue;
      for (const ModelTensor& tensor : model_.tensors) {
        if (given_.contains(tensor.name))
          given_.at(tensor.name).check_fit(tensor.name, bind_sizes(tensor.shape, sizes(count), tensor.place));
      }
      throw InputError(model_.name,
                       "--batch and " + dim_option(name, std::to_string(bound_.at(name))) + " disagree");
    }
    Workload workload =
        size_of(seed_).name().empty() ? recounted(built(sizes(stated_count())), count) : named_batch(count);
    workload.batch = count;
    return workload;
  }

  std::int64_t stated_count() const { return built_->graph.shape(seed_.input)[seed_.axis]; }

  Workload recounted(Workload& stated, std::int64_t count) {
    if (stated.graph.shape(seed_.input)[seed_.axis] == count) return std::move(stated);
    const Samples samples = follow(stated.graph, seed_, true);
    if (samples.obstacle != nullptr) {
      throw InputError(model_.name,
                       "--batch: " + obstacle_text(stated.graph, seed_, samples) + remedy(seed_));
    }
    for (const ValueId input : stated.graph.inputs) {
      const Value& value = stated.graph.values[input];
      if (samples.axes[input].shared() && value.shape.size() > 1 && value.shape[0] == samples.count)
        notices_.push_back("--batch leaves " + quoted_text(value.name) +
                           " as it is, so all samples share it");
    }
    return {with_sample_count(stated.graph, samples, count), count, stated.notices};
  }

  /// A named batch is bound as any size is, unless constants hold the graph to the size it was written for.
  Workload named_batch(std::int64_t count) {
    const std::int64_t written_count = written_size(size_of(seed_).name());
    if (written_count == count || written_count == 0) return std::move(built(sizes(count)));
    Workload written;
    try {
      written = std::move(built(sizes(written_count)));
    } catch (const InputError&) {
      return instantiate(model_, sizes(count), dtype_, given_);  // it need not be valid at batch 1
    }
    const Samples samples = follow(written.graph, seed_);
    if (samples.obstacle != nullptr && !is_recurrent(*samples.obstacle)) {
      notices_.push_back("--batch sets a size, but " + obstacle_text(written.graph, seed_, samples));
      return instantiate(model_, sizes(count), dtype_, given_);
    }
    if (samples.obstacle != nullptr) return recounted(written, count);
    const bool can_recount = holds_every_use(samples);
    try {
      Workload bound = instantiate(model_, sizes(count), dtype_, given_);
      if (!can_recount || has_shapes_of(bound.graph, written.graph, samples, count)) return bound;
    } catch (const InputError&) {
      if (!can_recount) throw;
    }
    notices_.push_back(
        fmt::format("constants hold the graph to batch {}, so --batch changes them", written_count));
    return recounted(written, count);
  }

  /// Whether the names of the batch size no tensor but along its samples.
  bool holds_every_use(const Samples& samples) const {
    for (ValueId id = 0; id < std::ssize(model_.tensors); ++id) {
      const std::vector<Size>& shape = model_.tensors[id].shape;
      for (int axis = 0; axis < std::ssize(shape); ++axis) {
        const auto is_batch = [&](const std::string& name) { return names_.contains(name); };
        if (samples.axes[id].axis != axis && std::ranges::any_of(shape[axis].names, is_batch)) return false;
      }
    }
    return true;
  }

  /// Whether each result that the model names has grown along its samples, and only there.
  bool has_shapes_of(const Graph& bound, const Graph& written, const Samples& samples,
                     std::int64_t count) const {
    std::unordered_map<std::string, Shape> shapes;
    for (const ModelNode& node : model_.nodes) {
      for (const std::string& name : node.spec.outputs) shapes[name];
    }
    for (const Value& value : bound.values) {
      if (shapes.contains(value.name)) shapes[value.name] = without_ones(value.shape);
    }
    for (ValueId id = 0; id < std::ssize(written.values); ++id) {
      const auto found = shapes.find(written.values[id].name);
      if (found == shapes.end() || samples.axes[id].shared()) continue;
      if (found->second != without_ones(samples.shape_at(written, id, count))) return false;
    }
    return true;
  }
};

}  // namespace

Workload instantiate_batch(const Model& model, Dims dims, std::optional<std::int64_t> batch, DataType dtype,
                           const GivenTensors& given) {
  return BatchSetter(model, std::move(dims), batch, dtype, given).run();
}

}  // namespace swsim
