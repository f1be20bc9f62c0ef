#include "sim/graph/import/batch_search.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

constexpr int kMostInputsTried = 8;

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

}  // namespace

void BatchSearch::search() {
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
}

std::string BatchSearch::describe(const Graph& graph, InputAxis at) const {
  return fmt::format("axis {} of {} {}", at.axis, quoted_text(graph.values[at.input].name),
                     shape_text(graph.shape(at.input)));
}

Dims BatchSearch::sizes(std::optional<std::int64_t> count) const {
  Dims dims = bound_;
  for (const std::string& name : names_) {
    if (count) dims[name] = *count;
  }
  dims.insert(model_.default_dims.begin(), model_.default_dims.end());
  return dims;
}

Workload& BatchSearch::built(const Dims& dims) {
  if (!built_ || built_dims_ != dims) built_ = instantiate(model_, dims, dtype_, given_);
  built_dims_ = dims;
  return *built_;
}

void BatchSearch::find_named_batch() {
  for_each_input_axis([&](InputAxis at) {
    if (seed_.input == kAbsent && lower_case(size_of(at).name()).find("batch") != std::string::npos)
      seed_ = at;
  });
  named_ = seed_.input != kAbsent;
}

/// The sizes without a value that may be the batch. It lies on the first axis, or on the second after time.
void BatchSearch::find_open_names() {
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

void BatchSearch::refuse_open(InputAxis at) const {
  bind_sizes({size_of(at)}, {}, model_.tensors[at.input].place);
  throw std::logic_error("an open size has a value");
}

/// A graph in which to look for the batch. Its constants may fit only the batch size they were written for.
const Graph& BatchSearch::probe() {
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

bool BatchSearch::all_bound(const Dims& dims) const {
  bool all = true;
  for_each_input_axis([&](InputAxis at) {
    for (const std::string& name : size_of(at).names) all = all && dims.contains(name);
  });
  return all;
}

std::int64_t BatchSearch::written_size(const std::string& name) const {
  return model_.default_dims.contains(name) ? model_.default_dims.at(name) : 1;
}

Samples BatchSearch::follow(const Graph& graph, InputAxis from, bool reads_constants) const {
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
void BatchSearch::find_batch() {
  const Graph& graph = probe();
  const Samples samples = named_ ? follow(graph, seed_) : search_inputs(graph);
  for_each_input_axis([&](InputAxis at) {
    const std::string name = size_of(at).name();
    if (!samples.axes.empty() && samples.axes[at.input].axis == at.axis && !name.empty()) names_.insert(name);
  });
  if (batch_ && seed_.input == kAbsent && *batch_ != refused_size_) {
    throw InputError(model_.name, "--batch: " + (refusal_.empty() ? "no input has a batch axis" : refusal_));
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

Samples BatchSearch::search_inputs(const Graph& graph) {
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
void BatchSearch::note_choice(const Graph& graph, InputAxis at) {
  if (!batch_) return;
  const Shape& shape = graph.shape(at.input);
  const bool may_be_time = at.axis == 0 && shape.size() > 2 && shape[0] > 1 && shape[1] == 1 &&
                           follow(graph, {at.input, 1}).obstacle == nullptr;
  if (may_be_time || !refusal_.empty()) notices_.push_back("--batch sets " + describe(graph, at));
}

std::string BatchSearch::obstacle_text(const Graph& graph, InputAxis at, const Samples& samples) const {
  return fmt::format("independent samples on {} cannot be followed through node {} ({})", describe(graph, at),
                     quoted_text(samples.obstacle->name), samples.obstacle->op);
}

std::string BatchSearch::remedy(InputAxis at) const {
  const std::string name = size_of(at).name();
  return name.empty() ? "" : "; to set that size all the same, use " + dim_option(name);
}

}  // namespace swsim
