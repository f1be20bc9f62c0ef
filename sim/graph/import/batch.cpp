#include "sim/graph/import/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/registry.h"
#include "sim/graph/samples/samples.h"

namespace swsim {
namespace {

constexpr int kMostInputsTried = 8;

bool is_recurrent(const Node& node) {
  return node.op == "LSTM" || node.op == "GRU" || node.op == "RNN";
}

/// Whether the node takes an axis for time or for features, so that the samples may lie on the next.
bool suggests_next_axis(const Node& obstacle, const Shape& input) {
  const std::string& op = obstacle.op;
  const bool takes_steps = input.size() > 2 && (op == "Split" || op == "Slice" || op == "Gather");
  return takes_steps || find_operator(op)->macs != nullptr;
}

/// As weights and masks are.
bool is_later_operand(const Node& node, ValueId id) {
  return std::find(node.inputs.begin(), node.inputs.end(), id) != node.inputs.end() && node.inputs[0] != id;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// A model's tensors come first among its graph's values, so one number names both.
struct InputAxis {
  ValueId input = kAbsent;
  int axis = 0;
};

class BatchSetter {
 public:
  BatchSetter(const Model& model, Dims dims, std::optional<std::int64_t> batch, DataType dtype,
              const GivenTensors& given)
      : model_(model), bound_(std::move(dims)), batch_(batch), dtype_(dtype), given_(given) {}

  Workload run() {
    find_named_batch();
    if (seed_.input != kAbsent) {
      names_.insert(model_.batch_names.begin(), model_.batch_names.end());
      const std::string name = size_of(seed_).name();
      names_.insert(name);
      if (written_size(name) == 0 || (bound_.contains(name) && bound_.at(name) == 0))
        throw InputError(model_.name, "the batch size " + quoted_text(name) + " is 0");
    }
    find_open_names();
    // A name is enough unless other sizes may be the same batch.
    if (names_.empty() || !std::ranges::includes(names_, open_)) find_batch();
    Workload workload = batch_ && seed_.input != kAbsent ? at_batch(*batch_) : as_stated();
    workload.notices.insert(workload.notices.begin(), notices_.begin(), notices_.end());
    return workload;
  }

 private:
  const Size& size_of(InputAxis at) const { return model_.tensors[at.input].shape[at.axis]; }

  template <class Visit>
  void for_each_input_axis(Visit visit) const {
    for (ValueId input = 0; input < std::ssize(model_.tensors); ++input) {
      const ModelTensor& tensor = model_.tensors[input];
      for (int axis = 0; tensor.is_input && axis < std::ssize(tensor.shape); ++axis)
        visit(InputAxis{input, axis});
    }
  }

  std::string describe(const Graph& graph, InputAxis at) const {
    return fmt::format("axis {} of {} {}", at.axis, quoted_text(graph.values[at.input].name),
                       shape_text(graph.shape(at.input)));
  }

  /// The sizes with those of the batch at `count`, or else as they were bound.
  Dims sizes(std::optional<std::int64_t> count = {}) const {
    Dims dims = bound_;
    for (const std::string& name : names_) {
      if (count) dims[name] = *count;
    }
    dims.insert(model_.default_dims.begin(), model_.default_dims.end());
    return dims;
  }

  /// Keeps the last graph, since most models need only one.
  Workload& built(const Dims& dims) {
    if (!built_ || built_dims_ != dims) built_ = instantiate(model_, dims, dtype_, given_);
    built_dims_ = dims;
    return *built_;
  }

  void find_named_batch() {
    for_each_input_axis([&](InputAxis at) {
      if (seed_.input == kAbsent && lower_case(size_of(at).name()).find("batch") != std::string::npos)
        seed_ = at;
    });
    named_ = seed_.input != kAbsent;
  }

  /// The sizes without a value that may be the batch. It lies on the first axis, or on the second after time.
  void find_open_names() {
    const Dims dims = sizes();
    std::optional<std::int64_t> leading;
    for_each_input_axis([&](InputAxis at) {
      const ModelTensor& tensor = model_.tensors[at.input];
      const std::string name = size_of(at).name();
      if (name.empty()) return;
      if (dims.contains(name)) {
        if (at.axis == 0 && !leading && (names_.contains(name) || name == unnamed_size(tensor.name, 0)))
          leading = dims.at(name);
        return;
      }
      const bool has_batch =
          std::ranges::any_of(tensor.shape, [&](const Size& size) { return names_.contains(size.name()); });
      if (!names_.contains(name) && (has_batch || at.axis > 1)) return;
      open_.insert(name);
      open_axes_.push_back(at);
    });
    open_size_ = std::max<std::int64_t>(leading.value_or(1), 1);
  }

  [[noreturn]] void refuse_open(InputAxis at) const {
    bind_sizes({size_of(at)}, {}, model_.tensors[at.input].place);
    throw std::logic_error("an open size has a value");
  }

  /// A graph in which to look for the batch. Its constants may fit only the batch size they were written for.
  const Graph& probe() {
    Dims dims = sizes();
    for (const std::string& name : open_) dims[name] = open_size_;
    Dims written = dims;
    for_each_input_axis([&](InputAxis at) {
      const std::string name = size_of(at).name();
      const bool is_batch = bound_.contains(name) || open_.contains(name);
      if (at.axis < 2 && is_batch && dims.at(name) == batch_) written[name] = written_size(name);
    });
    try {
      return built(dims).graph;
    } catch (const InputError&) {
      for (const InputAxis at : open_axes_) {
        if (at.axis == 1 && !names_.contains(size_of(at).name()) && all_bound(dims)) refuse_open(at);
      }
      if (written == dims) throw;
    }
    return built(written).graph;
  }

  bool all_bound(const Dims& dims) const {
    bool all = true;
    for_each_input_axis([&](InputAxis at) {
      for (const std::string& name : size_of(at).names) all = all && dims.contains(name);
    });
    return all;
  }

  std::int64_t written_size(const std::string& name) const {
    return model_.default_dims.contains(name) ? model_.default_dims.at(name) : 1;
  }

  /// Other inputs hold the samples too where they can. For --batch, that is on a fixed size beside a fixed
  /// one, or else on a name that is free to change.
  Samples follow(const Graph& graph, InputAxis from, bool reads_constants = false) const {
    SampleSearch search{from.input, from.axis, {}, reads_constants};
    const Size& first = size_of(from);
    for_each_input_axis([&](InputAxis at) {
      if (graph.shape(at.input)[at.axis] != graph.shape(from.input)[from.axis]) return;
      const std::string name = size_of(at).name();
      const bool is_free = name == first.name() || names_.contains(name) || open_.contains(name) ||
                           (bound_.contains(name) && bound_.at(name) == batch_);
      const bool is_given = graph.values[at.input].read != nullptr;
      if (!batch_ || (name.empty() ? size_of(at).names.empty() && first.names.empty() && !is_given : is_free))
        search.others[at.input].push_back(at.axis);
    });
    return follow_samples(graph, search);
  }

  /// Sets the seed and the names of the batch, unless the samples can be followed from no axis.
  void find_batch() {
    const Graph& graph = probe();
    const Samples samples = named_ ? follow(graph, seed_) : search_inputs(graph);
    for_each_input_axis([&](InputAxis at) {
      const std::string name = size_of(at).name();
      if (!samples.axes.empty() && samples.axes[at.input].axis == at.axis && !name.empty())
        names_.insert(name);
    });
    if (batch_ && seed_.input == kAbsent && *batch_ != refused_size_) {
      throw InputError(model_.name,
                       "--batch: " + (refusal_.empty() ? "no input has a batch axis" : refusal_));
    }
    for (const InputAxis at : open_axes_) {
      const std::string name = size_of(at).name();
      if (names_.contains(name)) continue;
      if (!samples.axes.empty() || at.axis != 0 || !model_.any_batch_name) refuse_open(at);
      if (!bound_.emplace(name, open_size_).second) continue;
      notices_.push_back(fmt::format("the size {} is taken as {}; set it with {}", quoted_text(name),
                                     open_size_, dim_option(name)));
    }
  }

  Samples search_inputs(const Graph& graph) {
    std::set<ValueId> used(graph.outputs.begin(), graph.outputs.end());
    for (const Node& node : graph.nodes) used.insert(node.inputs.begin(), node.inputs.end());
    // Beside a matrix, a vector is more likely to run along its features than its samples.
    std::vector<ValueId> inputs = graph.inputs;
    std::stable_partition(inputs.begin(), inputs.end(),
                          [&](ValueId input) { return graph.shape(input).size() > 1; });
    int tried = 0;
    for (const ValueId input : inputs) {
      const Shape& shape = graph.shape(input);
      if (!used.contains(input) || element_count(shape) == 0 || shape.empty()) continue;
      if (++tried > kMostInputsTried) break;
      bool is_parameter = shape.size() == 1;
      for (InputAxis at{input, 0}; at.axis < std::min<int>(2, std::ssize(shape)); ++at.axis) {
        Samples samples = follow(graph, at);
        if (samples.obstacle == nullptr) {
          note_choice(graph, at);
          seed_ = at;
          return samples;
        }
        if (refusal_.empty()) {
          refusal_ = obstacle_text(graph, at, samples) + remedy(at);
          refused_size_ = shape[at.axis];
        }
        is_parameter = is_parameter || is_later_operand(*samples.obstacle, input);
        if (!suggests_next_axis(*samples.obstacle, shape)) break;
      }
      if (!is_parameter) break;
    }
    return {};
  }

  /// Tells of a choice that the user may not expect.
  void note_choice(const Graph& graph, InputAxis at) {
    if (!batch_) return;
    const Shape& shape = graph.shape(at.input);
    const bool may_be_time = at.axis == 0 && shape.size() > 2 && shape[0] > 1 && shape[1] == 1 &&
                             follow(graph, {at.input, 1}).obstacle == nullptr;
    if (may_be_time || !refusal_.empty()) notices_.push_back("--batch sets " + describe(graph, at));
  }

  std::string obstacle_text(const Graph& graph, InputAxis at, const Samples& samples) const {
    return fmt::format("independent samples on {} cannot be followed through node {} ({})",
                       describe(graph, at), quoted_text(samples.obstacle->name), samples.obstacle->op);
  }

  std::string remedy(InputAxis at) const {
    const std::string name = size_of(at).name();
    return name.empty() ? "" : "; to set that size all the same, use " + dim_option(name);
  }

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

  const Model& model_;
  Dims bound_;
  std::optional<std::int64_t> batch_;
  DataType dtype_;
  const GivenTensors& given_;

  InputAxis seed_;  ///< the first axis that holds the batch
  bool named_ = false;
  std::set<std::string> names_;  ///< of the sizes that are the batch
  std::set<std::string> open_;
  std::vector<InputAxis> open_axes_;
  std::int64_t open_size_ = 1;
  std::optional<Workload> built_;
  Dims built_dims_;
  std::string refusal_;            ///< why the first axis that was tried is not the batch
  std::int64_t refused_size_ = 1;  ///< of that axis; a --batch that only restates it is no mistake
  std::vector<std::string> notices_;
};

}  // namespace

Workload instantiate_batch(const Model& model, Dims dims, std::optional<std::int64_t> batch, DataType dtype,
                           const GivenTensors& given) {
  return BatchSetter(model, std::move(dims), batch, dtype, given).run();
}

}  // namespace swsim
