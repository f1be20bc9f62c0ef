// After a Reshape, one sample alone may lie on any of several axes, and only later nodes tell which. So each
// value keeps all the places that are still possible, and each node strikes out those that none of its
// passages allows (arc consistency). What is open after that is decided in favour of the plainest place.
#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "sim/graph/limits.h"
#include "sim/graph/samples/samples.h"
#include "sim/graph/values.h"

namespace swsim {
namespace {

using Places = std::vector<SampleAxis>;

constexpr std::size_t kMostPassages = 64;

template <class T>
bool holds(const std::vector<T>& list, const T& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

class SampleFollower {
 public:
  SampleFollower(const Graph& graph, const SampleSearch& search)
      : graph_(graph),
        count_(graph.shape(search.input)[search.axis]),
        constants_(search.reads_constants ? make_value_source(graph) : ValueSource()),
        places_(graph.values.size(), Places{{}}),
        neighbours_(graph.values.size()),
        options_(graph.nodes.size()),
        is_output_(graph.values.size()) {
    for (const auto& [input, axes] : search.others) {
      for (const int axis : axes) places_[input].push_back({axis});
    }
    places_[search.input] = {{search.axis}};
    for (const ValueId output : graph.outputs) is_output_[output] = true;
  }

  Samples run() {
    bool found = true;
    for (int node = 0; found && node < std::ssize(graph_.nodes); ++node) found = open(node);
    for (ValueId id = 0; found && id < std::ssize(places_); ++id) found = decide(id);
    if (!found) return {count_, obstacle_};
    Samples samples{count_};
    for (const Places& places : places_) samples.axes.push_back(places[0]);
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) {
      const auto taken = std::ranges::find_if(
          options_[node], [&](const Option& option) { return entries(node, option) > 0; });
      samples.passages.push_back(taken == options_[node].end() ? Passage{} : taken->passage);
    }
    return samples;
  }

 private:
  struct Option {
    Passage passage;
    std::vector<bool> may_share;  ///< for each input
  };

  /// Finds a node's passages, from the places that its inputs may have.
  bool open(int index) {
    const Node& node = graph_.nodes[index];
    std::vector<Passage> passages;
    std::vector<std::set<std::pair<int, std::int64_t>>> covered(node.inputs.size());
    for (int slot = 0; slot < std::ssize(node.inputs); ++slot) {
      if (node.inputs[slot] == kAbsent) continue;
      neighbours_[node.inputs[slot]].push_back(index);
      for (const SampleAxis entry : places_[node.inputs[slot]]) {
        if (entry.shared() || covered[slot].contains({entry.axis, entry.inner})) continue;
        for (Passage& passage : find_passages(graph_, node, slot, entry, count_, constants_)) {
          if (passages.size() == kMostPassages || holds(passages, passage)) continue;
          for (int later = slot + 1; later < std::ssize(node.inputs); ++later)
            covered[later].insert({passage.inputs[later].axis, passage.inputs[later].inner});
          passages.push_back(std::move(passage));
        }
      }
    }
    for (Passage& passage : passages) add_option(index, std::move(passage));
    for (const ValueId output : node.outputs) {
      if (output != kAbsent) neighbours_[output].push_back(index);
    }
    return settle({index});
  }

  void add_option(int index, Passage passage) {
    const Node& node = graph_.nodes[index];
    Option option{std::move(passage)};
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
      const ValueId input = node.inputs[slot];
      option.may_share.push_back(
          input == kAbsent ||
          is_alike_for_all(graph_, input, option.passage.inputs[slot], count_, constants_));
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId output = node.outputs[i];
      const SampleAxis place = option.passage.outputs[i];
      if (output == kAbsent || holds(places_[output], place)) continue;
      // Nothing in a graph for one sample says that its results are to be interleaved.
      if (!is_output_[output] || count_ > 1 || outer(output, place) == 1) places_[output].push_back(place);
    }
    options_[index].push_back(std::move(option));
  }

  std::int64_t outer(ValueId id, SampleAxis place) const {
    return graph_.shape(id)[place.axis] / place.inner / count_;
  }

  bool may_lie(ValueId id, SampleAxis place) const { return id == kAbsent || holds(places_[id], place); }

  bool may_enter(const Node& node, const Option& option, std::size_t slot) const {
    const SampleAxis place = option.passage.inputs[slot];
    return node.inputs[slot] != kAbsent && !place.shared() && may_lie(node.inputs[slot], place);
  }

  /// At how many inputs samples may still enter a passage; 0 if it is no longer possible.
  int entries(int index, const Option& option) const {
    const Node& node = graph_.nodes[index];
    int count = 0;
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
      if (may_enter(node, option, slot)) {
        ++count;
      } else if (!option.may_share[slot] || !may_lie(node.inputs[slot], {})) {
        return 0;
      }
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!may_lie(node.outputs[i], option.passage.outputs[i])) return 0;
    }
    return count;
  }

  /// The places that a node allows to each of its inputs, and then to each output.
  std::vector<Places> allowed_places(int index) const {
    const Node& node = graph_.nodes[index];
    const auto is_shared = [&](ValueId id) { return may_lie(id, {}); };
    const bool idle =
        std::ranges::all_of(node.inputs, is_shared) && std::ranges::all_of(node.outputs, is_shared);
    std::vector<Places> allowed(node.inputs.size() + node.outputs.size(), Places(idle ? 1 : 0));
    for (const Option& option : options_[index]) {
      const int count = entries(index, option);
      if (count == 0) continue;
      for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
        const bool enters = may_enter(node, option, slot);
        if (enters) allowed[slot].push_back(option.passage.inputs[slot]);
        if (option.may_share[slot] && count > (enters ? 1 : 0)) allowed[slot].emplace_back();
      }
      for (std::size_t i = 0; i < node.outputs.size(); ++i)
        allowed[node.inputs.size() + i].push_back(option.passage.outputs[i]);
    }
    return allowed;
  }

  /// Strikes out places until every node agrees. Returns whether each value has one left.
  bool settle(std::set<int> pending) {
    while (!pending.empty()) {
      const int index = pending.extract(pending.begin()).value();
      const Node& node = graph_.nodes[index];
      const std::vector<Places> allowed = allowed_places(index);
      for (std::size_t i = 0; i < allowed.size(); ++i) {
        const ValueId id = i < node.inputs.size() ? node.inputs[i] : node.outputs[i - node.inputs.size()];
        if (id == kAbsent) continue;
        Places left = places_[id];
        if (std::erase_if(left, [&](SampleAxis place) { return !holds(allowed[i], place); }) == 0) continue;
        if (left.empty()) {
          obstacle_ = &node;
          return false;
        }
        trail_.emplace_back(id, std::exchange(places_[id], left));
        pending.insert(neighbours_[id].begin(), neighbours_[id].end());
      }
    }
    return true;
  }

  /// An axis of their own is the plainest place for the samples, and then the outermost part of one.
  bool decide(ValueId id) {
    if (places_[id].size() == 1) return true;
    Places open = places_[id];
    std::ranges::sort(open, {}, [&](SampleAxis place) {
      if (place.shared()) return std::tuple(3, 0, place.inner);
      return std::tuple(outer(id, place) > 1 ? 2 : place.inner > 1 ? 1 : 0, place.axis, place.inner);
    });
    for (const SampleAxis place : open) {
      trail_.clear();
      places_[id] = {place};
      if (settle({neighbours_[id].begin(), neighbours_[id].end()})) return true;
      for (auto step = trail_.rbegin(); step != trail_.rend(); ++step) places_[step->first] = step->second;
    }
    return false;
  }

  const Graph& graph_;
  std::int64_t count_;
  ValueSource constants_;
  std::vector<Places> places_;
  std::vector<std::vector<int>> neighbours_;  ///< the nodes that read or write each value
  std::vector<std::vector<Option>> options_;
  std::vector<bool> is_output_;
  std::vector<std::pair<ValueId, Places>> trail_;  ///< what `settle` changed, to take a choice back
  const Node* obstacle_ = nullptr;
};

}  // namespace

Shape Samples::shape_at(const Graph& graph, ValueId id, std::int64_t new_count) const {
  Shape shape = graph.shape(id);
  if (!axes[id].shared()) shape[axes[id].axis] = capped_product(shape[axes[id].axis] / count, new_count);
  return shape;
}

Samples follow_samples(const Graph& graph, const SampleSearch& search) {
  return SampleFollower(graph, search).run();
}

}  // namespace swsim
