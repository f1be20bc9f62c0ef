#include "sim/graph/samples/lanes.h"

#include <algorithm>
#include <set>

#include "sim/graph/registry.h"

namespace swsim {
namespace {

bool is_elementwise(const std::string& op) {
  static const std::set<std::string> names = [] {
    OperatorTable table;
    add_elementwise_operators(table);
    std::set<std::string> all = {"Identity", "Dropout", "Expand", "QuantizeLinear", "DequantizeLinear"};
    for (const Operator& entry : table) all.insert(entry.name);
    return all;
  }();
  return names.contains(op);
}

class LaneFinder {
 public:
  LaneFinder(const Graph& graph, const Node& node)
      : graph_(graph),
        node_(node),
        y_(graph.shape(*std::ranges::max_element(node.outputs))),
        rank_(static_cast<int>(y_.size())) {}

  std::vector<Lane> run() {
    if (is_elementwise(node_.op)) {
      aligned_except({});
    } else if (is({"Softmax", "LogSoftmax", "LayerNormalization", "RMSNormalization",
                   "MeanVarianceNormalization", "Resize"})) {
      aligned_except(node_.integers("axes"));
    } else if (node_.op.starts_with("Cum") || is({"TopK", "Hardmax", "Split"})) {
      aligned_except({node_.integer("axis")});
    } else if (node_.op.starts_with("Reduce") || is({"GlobalAveragePool", "GlobalMaxPool", "Squeeze"})) {
      without(node_.integers("axes"));
    } else if (is({"ArgMax", "ArgMin"})) {
      without({node_.integer("axis")});
    } else if (is({"Unsqueeze", "OneHot"})) {
      beside(node_.has("axes") ? node_.integers("axes") : Ints{node_.integer("axis")});
    } else if (node_.has("kernel_shape") || node_.op.ends_with("Normalization") ||
               is({"LRN", "DepthToSpace", "SpaceToDepth"})) {
      add({0}, 0);
    } else if (is({"GridSample"})) {
      add({0, 0}, 0);
    } else if (is({"RotaryEmbedding"})) {
      add({0, 0, 0}, 0, true);
    } else if (is({"Einsum"})) {
      of_labels();
    } else if (is({"Slice", "Pad", "Tile"})) {
      for (int axis = 0; axis < rank_; ++axis) {
        if (!node_.has("steps") || node_.integers("steps")[axis] == 1) add({axis}, axis);
      }
    } else if (is({"Trilu"})) {
      aligned_except({rank_ - 2, rank_ - 1});
    } else if (is({"Transpose"})) {
      for (int axis = 0; axis < rank_; ++axis) add({static_cast<int>(node_.integers("perm")[axis])}, axis);
    } else if (is({"MatMul", "Gemm", "MatMulInteger", "QLinearMatMul"})) {
      of_product();
    } else if (is({"DynamicQuantizeLinear"})) {
      // The samples share one scale, as in any export for several; that changes only how they are rounded.
      for (int axis = 0; axis < rank(0); ++axis) lanes_.push_back({{axis}, {axis, kNoAxis, kNoAxis}});
    } else if (is({"LSTM", "GRU", "RNN"})) {
      of_recurrence();
    } else {
      of_indexing();
    }
    return std::move(lanes_);
  }

 private:
  bool is(std::initializer_list<const char*> names) const {
    return std::find(names.begin(), names.end(), node_.op) != names.end();
  }

  bool has_input(int slot) const { return slot < std::ssize(node_.inputs) && node_.inputs[slot] != kAbsent; }
  const Shape& shape(int slot) const { return graph_.shape(node_.inputs[slot]); }
  int rank(int slot) const { return static_cast<int>(shape(slot).size()); }

  /// Adds the lane if all that have the axis agree on its size.
  void add(std::vector<int> inputs, int output, bool broadcasts = false) {
    inputs.resize(node_.inputs.size(), kNoAxis);
    for (int slot = 0; slot < std::ssize(inputs); ++slot) {
      if (!has_input(slot)) inputs[slot] = kNoAxis;
      if (inputs[slot] == kNoAxis || shape(slot)[inputs[slot]] == y_[output]) continue;
      if (!broadcasts || shape(slot)[inputs[slot]] != 1) return;
      inputs[slot] = kNoAxis;
    }
    lanes_.push_back({std::move(inputs), std::vector<int>(node_.outputs.size(), output), broadcasts});
  }

  /// The axis of an input that broadcasts to one of the output.
  int aligned(int slot, int axis) const {
    return has_input(slot) ? std::max(axis - rank_ + rank(slot), kNoAxis) : kNoAxis;
  }

  void aligned_except(const Ints& mixed) {
    for (int axis = 0; axis < rank_; ++axis) {
      if (std::ranges::count(mixed, axis) != 0) continue;
      std::vector<int> inputs(node_.inputs.size());
      for (int slot = 0; slot < std::ssize(inputs); ++slot) inputs[slot] = aligned(slot, axis);
      add(inputs, axis, true);
    }
  }

  /// The input's axes but these, which the output may lack.
  void without(const Ints& removed) {
    if (rank(0) == rank_) return aligned_except(removed);
    for (int axis = 0, output = 0; axis < rank(0); ++axis) {
      if (std::ranges::count(removed, axis) == 0) add({axis}, output++);
    }
  }

  /// The output's axes but these, which the input lacks.
  void beside(const Ints& inserted) {
    for (int axis = 0, input = 0; axis < rank_; ++axis) {
      if (std::ranges::count(inserted, axis) == 0) add({input++}, axis);
    }
  }

  void of_product() {
    const bool is_gemm = node_.op == "Gemm";
    const int rows = rank(0) > 1 ? 1 : 0;
    const int columns = rank(1) > 1 ? 1 : 0;
    const int stacked = rank_ - rows - columns;
    if (node_.inputs.size() > 2 && rows + columns < 2) return;
    // Biases, scales and zero points broadcast.
    const auto add_with_parameters = [&](int left, int right, int axis) {
      std::vector<int> inputs = {left, right};
      for (int slot = 2; slot < std::ssize(node_.inputs); ++slot) inputs.push_back(aligned(slot, axis));
      add(inputs, axis, true);
    };
    for (int axis = 0; axis < stacked; ++axis) {
      const auto of = [&](int slot) { return std::max(axis - stacked + rank(slot) - 2, kNoAxis); };
      add_with_parameters(of(0), of(1), axis);
    }
    const int row_axis = is_gemm ? static_cast<int>(node_.integer("transA")) : rank(0) - 2;
    const int column_axis = is_gemm ? 1 - static_cast<int>(node_.integer("transB")) : rank(1) - 1;
    if (rows != 0) add_with_parameters(row_axis, kNoAxis, stacked);
    // A file may list its weights as inputs. Only beside constant weights is such an operand surely data.
    const auto role = [&](int slot) { return graph_.values[node_.inputs[slot]].role; };
    if (columns != 0 && (role(1) != Value::Role::kInput || role(0) == Value::Role::kConstant))
      add_with_parameters(kNoAxis, column_axis, rank_ - 1);
  }

  void of_labels() {
    for (int axis = 0; axis < rank_; ++axis) {
      const std::int64_t label = node_.integers("labels")[axis];
      std::vector<int> inputs;
      bool is_diagonal = false;
      for (int slot = 0; has_input(slot); ++slot) {
        const Ints& labels = node_.integers("labels." + std::to_string(slot));
        const auto found = std::ranges::find(labels, label);
        inputs.push_back(found == labels.end() ? kNoAxis : static_cast<int>(found - labels.begin()));
        is_diagonal = is_diagonal || std::ranges::count(labels, label) > 1;
      }
      if (!is_diagonal) add(inputs, axis, true);
    }
  }

  void of_recurrence() {
    Lane lane{std::vector<int>(node_.inputs.size(), kNoAxis), std::vector<int>(node_.outputs.size(), 1)};
    lane.outputs[0] = 2;
    // After the sequence and three weights come the initial states and the lengths, and 2-D peepholes.
    for (int slot = 0; slot < std::ssize(lane.inputs); ++slot) {
      if (has_input(slot) && (slot == 0 || slot > 3) && rank(slot) != 2) lane.inputs[slot] = rank(slot) / 2;
    }
    lanes_.push_back(lane);
  }

  void of_indexing() {
    const auto attribute = [&](const char* key) { return static_cast<int>(node_.integer(key)); };
    for (int axis = 0; axis < rank_; ++axis) {
      if (is({"Concat", "GatherElements", "ScatterElements"}) && axis != attribute("axis")) {
        add(std::vector<int>(node_.inputs.size(), axis), axis);
      } else if (is({"TensorScatter"}) && axis != attribute("axis")) {
        add({axis, axis, axis == 0 ? 0 : kNoAxis}, axis);
      } else if (is({"Gather"})) {
        const int index_axis = axis - attribute("axis");
        if (index_axis >= 0 && index_axis < rank(1)) {
          add({kNoAxis, index_axis}, axis);
        } else {
          add({index_axis < 0 ? axis : aligned(0, axis)}, axis);
        }
      } else if (is({"GatherND"})) {
        if (axis < rank(1) - 1) {
          add({axis < attribute("batch_dims") ? axis : kNoAxis, axis}, axis);
        } else {
          add({aligned(0, axis)}, axis);
        }
      } else if (is({"ScatterND"}) && axis >= shape(1).back()) {
        add({axis, kNoAxis, aligned(2, axis)}, axis);
      }
    }
  }

  const Graph& graph_;
  const Node& node_;
  const Shape& y_;
  int rank_;
  std::vector<Lane> lanes_;
};

}  // namespace

std::vector<Lane> find_lanes(const Graph& graph, const Node& node) {
  return LaneFinder(graph, node).run();
}

}  // namespace swsim
