#include "sim/graph/values.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "sim/graph/folding.h"
#include "sim/graph/limits.h"
#include "sim/graph/needs.h"
#include "sim/graph/reference.h"

namespace swsim {
namespace {

/// SplitMix64. The standard library's distributions differ between systems, and results must not.
class RandomStream {
 public:
  RandomStream(std::uint64_t seed, const std::string& name) : state_(seed) {
    for (const char letter : name) state_ = next() ^ static_cast<unsigned char>(letter);
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

struct Interval {
  double low;
  double high;
};

Interval random_interval(DataType type, const Need& need) {
  const bool any_sign = need.sign == Need::Sign::kAny;
  const double sign = need.sign == Need::Sign::kNegative ? -1 : 1;
  if (type == DataType::kBool) return {0, 2};
  if (need.index_limit > 0) return {0, static_cast<double>(need.index_limit)};
  // Trained weights use about a quarter of their 8 bits' range.
  if (need.zero_point) return {*need.zero_point - 32, *need.zero_point + 32};
  // An integer that indexes nothing is usually a mask.
  if (type == DataType::kInt) return any_sign ? Interval{0, 2} : Interval{sign, 5 * sign};
  const double magnitude = need.magnitude == 0 ? 1 : need.magnitude;
  const auto fan_in = static_cast<double>(need.fan_in);
  if (!any_sign) return {0.5 * sign * magnitude / fan_in, 1.5 * sign * magnitude / fan_in};
  // Uniform weights within sqrt(3 / fan-in) keep the variance of a sum of products.
  const double bound = need.fan_in > 1 ? magnitude * std::sqrt(3 / fan_in) : magnitude;
  return {-bound, bound};
}

Tensor random_tensor(const Value& value, const Need& need, std::uint64_t seed) {
  Tensor tensor = allocate_tensor(value.type, value.shape, value.name);
  RandomStream random(seed, value.name);
  const Interval interval = random_interval(value.type, need);
  for (double& item : tensor.data) {
    item = interval.low + (interval.high - interval.low) * random.uniform();
    if (!is_floating(value.type) || need.index_limit > 0) item = std::trunc(item);
    if (value.type == DataType::kF32) item = static_cast<float>(item);
  }
  return tensor;
}

class GraphValues {
 public:
  GraphValues(Graph graph, ValueOptions options)
      : graph_(std::move(graph)),
        options_(std::move(options)),
        definitions_(graph_.values.size()),
        folder_(
            graph_, [this](ValueId id) { return definitions_[id]; }, [this](ValueId id) { return leaf(id); },
            kKeptElements) {
    for (const Node& node : graph_.folded) {
      for (const ValueId output : node.outputs) {
        if (output != kAbsent) definitions_[output] = &node;
      }
    }
  }

  std::shared_ptr<const Tensor> get(ValueId id) {
    const Value& value = graph_.values[id];
    if (value.role == Value::Role::kComputed) throw std::logic_error(value.name + " is computed at run time");
    auto tensor = rounded_to(value.type, folder_.get(id));
    // A constant scalar is an operand in the code, and lies in no tensor.
    const bool stored = value.role == Value::Role::kInput || element_count(value.shape) > 1;
    if (!graph_.storage || !is_floating(value.type) || !stored) return tensor;
    auto copy = std::make_shared<Tensor>(*tensor);
    settle_to_storage(*copy, *graph_.storage);
    return copy;
  }

 private:
  static constexpr std::int64_t kKeptElements = 4096;

  std::shared_ptr<const Tensor> leaf(ValueId id) {
    const Value& value = graph_.values[id];
    if (auto stored = value.read ? value.read() : nullptr) return stored;
    if (needs_.empty()) needs_ = find_needs(graph_);
    announce(value, std::ranges::count(graph_.inputs, id) > 0);
    return std::make_shared<Tensor>(random_tensor(value, needs_[id], options_.seed));
  }

  void announce(const Value& value, bool is_input) {
    bool& told = is_input ? told_inputs_ : told_weights_;
    if (told || !options_.notice) return;
    told = true;
    options_.notice(std::string(is_input ? "inputs not given with --input" : "weights without data") +
                    ", such as '" + value.name + "', get seeded random values");
  }

  Graph graph_;
  ValueOptions options_;
  std::vector<const Node*> definitions_;
  Folder folder_;
  std::vector<Need> needs_;
  bool told_inputs_ = false;
  bool told_weights_ = false;
};

}  // namespace

ValueSource make_value_source(const Graph& graph, const ValueOptions& options) {
  auto values = std::make_shared<GraphValues>(graph, options);
  return [values](ValueId id) { return values->get(id); };
}

}  // namespace swsim
