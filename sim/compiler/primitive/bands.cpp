// Finds the constants that are regular masks. One for 32,768 tokens has 2^30 elements, so the nodes that
// define it are followed, and each is evaluated on just one element of every diagonal.
#include <algorithm>
#include <cmath>

#include "sim/compiler/primitive/rules.h"
#include "sim/graph/folding.h"
#include "sim/graph/reference.h"

namespace swsim::lowering {
namespace {

constexpr std::int64_t kLeastSide = 4;
constexpr std::int64_t kSmall = 1 << 12;
constexpr std::int64_t kLargestEvaluated = 1 << 24;
constexpr int kDeepest = 64;

struct Sides {
  std::int64_t rows = 1;
  std::int64_t columns = 1;

  explicit Sides(const Shape& shape)
      : rows(shape.size() > 1 ? shape[shape.size() - 2] : 1), columns(shape.empty() ? 1 : shape.back()) {}
  std::int64_t diagonals() const { return rows + columns - 1; }
  bool operator==(const Sides&) const = default;
};

/// Element (i, j) is `slope` i plus its diagonal's value. If it is linear, that is `first` + `rise` (j - i),
/// and so it stays when it is broadcast.
struct Diagonals {
  std::vector<double> values;  ///< from the lower left corner; empty if it is linear
  double slope = 0;
  double first = 0;
  double rise = 0;

  std::vector<double> spelt_out(const Sides& sides) const {
    std::vector<double> all = values;
    for (std::int64_t d = 1 - sides.rows; values.empty() && d < sides.columns; ++d)
      all.push_back(rise == 0 ? first : first + rise * static_cast<double>(d));
    return all;
  }
};

std::optional<Diagonals> classify(const Tensor& tensor) {
  const Sides sides(tensor.shape);
  const std::vector<double>& data = tensor.data;
  const auto everywhere = [&](const auto& expected) {
    for (std::int64_t at = 0; at < data.size(); ++at) {
      if (data[at] != expected(at / sides.columns % sides.rows, at % sides.columns)) return false;
    }
    return true;
  };
  if (everywhere([&](std::int64_t, std::int64_t) { return data[0]; })) return Diagonals{.first = data[0]};
  const double down = sides.rows > 1 ? data[sides.columns] - data[0] : 0;
  const double across = sides.columns > 1 ? data[1] - data[0] : 0;
  // Only small whole numbers add up exactly in every type.
  const auto is_count = [](double x) { return x == std::floor(x) && std::abs(x) < 1 << 22; };
  if (is_count(data[0]) && is_count(down * sides.rows) && is_count(across * sides.columns) &&
      is_count(down) && is_count(across) &&
      everywhere([&](std::int64_t i, std::int64_t j) { return data[0] + down * i + across * j; })) {
    return Diagonals{.slope = down + across, .first = data[0], .rise = across};
  }
  Diagonals result;
  for (std::int64_t d = 1 - sides.rows; d < sides.columns; ++d)
    result.values.push_back(data[d < 0 ? -d * sides.columns : d]);
  const bool regular =
      everywhere([&](std::int64_t i, std::int64_t j) { return result.values[j - i + sides.rows - 1]; });
  return regular ? std::optional(result) : std::nullopt;
}

class BandFinder {
 public:
  explicit BandFinder(const Graph& graph)
      : graph_(graph),
        folder_(
            graph, [this](ValueId id) { return definition(id); }, [this](ValueId id) { return given(id); },
            kSmall) {
    for (const Node& node : graph.folded) {
      for (const ValueId output : node.outputs) definitions_[output] = &node;
    }
  }

  std::optional<Band> band(ValueId id) {
    const Sides sides(graph_.shape(id));
    const std::optional<Diagonals> diagonals = of(id, 0);
    if (!diagonals || diagonals->slope != 0) return std::nullopt;
    const std::vector<double> values = diagonals->spelt_out(sides);
    Band band{.values = {values[0]}};
    for (std::int64_t at = 1; at < values.size(); ++at) {
      if (values[at] == values[at - 1]) continue;
      if (band.limits.size() == 2) return std::nullopt;
      band.limits.push_back(at - sides.rows);
      band.values.push_back(values[at]);
    }
    return band;
  }

 private:
  const Node* definition(ValueId id) const {
    const auto found = definitions_.find(id);
    return found == definitions_.end() ? nullptr : found->second;
  }

  std::shared_ptr<const Tensor> given(ValueId id) const {
    const Value& value = graph_.values[id];
    // Weights stay unread, unless they have the square shape of a stored mask.
    const Sides sides(value.shape);
    const bool may_be_mask = !is_floating(value.type) || element_count(value.shape) == 1 ||
                             (sides.rows == sides.columns && sides.rows >= 2 * kLeastSide);
    const bool readable = value.read && may_be_mask && element_count(value.shape) <= kLargestEvaluated;
    const auto contents = readable ? value.read() : nullptr;
    if (!contents) return nullptr;
    const auto settled = std::make_shared<Tensor>(Tensor{value.type, value.shape, contents->data});
    settle_to_type(*settled);
    return settled;
  }

  std::optional<Diagonals> of(ValueId id, int depth) {
    if (const auto known = known_.find(id); known != known_.end()) return known->second;
    const std::int64_t count = element_count(graph_.shape(id));
    std::optional<Diagonals> result;
    if (const Node* node = definition(id); node != nullptr && count > kSmall && depth < kDeepest)
      result = follow(*node, Sides(graph_.shape(id)), depth + 1);
    if (!result && count > 0 && count <= kLargestEvaluated &&
        (depth == 0 || count <= kSmall || is_plain(id))) {
      if (const auto tensor = folder_.get(id)) result = classify(*tensor);
    }
    return known_[id] = result;
  }

  /// A list, or what a file holds.
  bool is_plain(ValueId id) const {
    const Sides sides(graph_.shape(id));
    return sides.rows == 1 || sides.columns == 1 || definition(id) == nullptr;
  }

  std::optional<Diagonals> follow(const Node& node, const Sides& sides, int depth) {
    if (node.op == "ConstantOfShape") return classify(evaluate_on(node, {}, {}, {1}));
    if (elementwise_.contains(node.op)) return combine(node, sides, depth);
    const bool same_matrix = node.op == "Expand" || node.op == "Identity" || node.op == "Trilu" ||
                             node.op == "Slice" ||
                             ((node.op == "Reshape" || node.op == "Unsqueeze" || node.op == "Squeeze") &&
                              Sides(graph_.shape(node.inputs[0])) == sides);
    std::optional<Diagonals> x = same_matrix ? of(node.inputs[0], depth) : std::nullopt;
    if (!x) return x;
    const Sides before(graph_.shape(node.inputs[0]));
    if (node.op == "Slice")
      return x->slope == 0 ? cut(node, x->spelt_out(before), before, sides) : std::nullopt;
    if (!x->values.empty() && before != sides) return std::nullopt;
    if (node.op != "Trilu") return x;
    if (x->slope != 0) return std::nullopt;
    Diagonals result{x->spelt_out(sides)};
    for (std::int64_t d = 1 - sides.rows; d < sides.columns; ++d) {
      if (node.integer("upper") != 0 ? d < node.integer("k") : d > node.integer("k"))
        result.values[d + sides.rows - 1] = 0;
    }
    return result;
  }

  static std::optional<Diagonals> cut(const Node& slice, const std::vector<double>& values,
                                      const Sides& before, const Sides& sides) {
    const Axes& starts = slice.integers("starts");
    const Axes& steps = slice.integers("steps");
    if (starts.size() < 2 || steps.back() != 1 || steps[steps.size() - 2] != 1) return std::nullopt;
    const auto first =
        values.begin() + (starts.back() - starts[starts.size() - 2] + before.rows - sides.rows);
    return Diagonals{{first, first + sides.diagonals()}};
  }

  std::optional<Diagonals> combine(const Node& node, const Sides& sides, int depth) {
    std::vector<Tensor> operands;
    std::vector<double> slopes;
    for (const ValueId input : node.inputs) {
      const std::optional<Diagonals> x = input == kAbsent ? std::nullopt : of(input, depth);
      if (!x || (!x->values.empty() && Sides(graph_.shape(input)) != sides)) return std::nullopt;
      operands.push_back({graph_.type(input), {sides.diagonals()}, x->spelt_out(sides)});
      slopes.push_back(x->slope);
    }
    Diagonals result;
    if (std::ranges::count(slopes, 0) != std::ssize(slopes)) {
      const bool compares =
          node.op.starts_with("Less") || node.op.starts_with("Greater") || node.op == "Equal";
      if (!((compares || node.op == "Sub") && slopes[0] == slopes[1])) return std::nullopt;
    }
    result.values = evaluate_on(node, node.inputs, operands, {sides.diagonals()}).data;
    return result;
  }

  /// The node's result, if its inputs were these and its output had this shape.
  Tensor evaluate_on(Node node, const std::vector<ValueId>& inputs, const std::vector<Tensor>& operands,
                     const Shape& shape) const {
    Graph small{.dtype = graph_.dtype};
    std::vector<const Tensor*> pointers;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      node.inputs[i] = static_cast<ValueId>(i);
      small.values.push_back({.type = operands[i].type, .shape = operands[i].shape});
      pointers.push_back(&operands[i]);
    }
    small.values.push_back({.type = graph_.type(node.outputs[0]), .shape = shape});
    node.outputs = {static_cast<ValueId>(inputs.size())};
    return evaluate_node(small, node, pointers)[0];
  }

  const Graph& graph_;
  const Rules elementwise_ = elementwise_rules();
  std::map<ValueId, const Node*> definitions_;
  Folder folder_;
  std::map<ValueId, std::optional<Diagonals>> known_;
};

}  // namespace

std::map<ValueId, Band> find_bands(const Graph& graph) {
  std::map<ValueId, Band> bands;
  std::optional<BandFinder> finder;
  for (const Node& node : graph.nodes) {
    if (node.op != "Add" && node.op != "Sum" && node.op != "Sub" && node.op != "Mul" && node.op != "Where")
      continue;
    for (const ValueId input : node.inputs) {
      if (input == kAbsent || graph.values[input].role != Value::Role::kConstant) continue;
      if (const Sides sides(graph.shape(input)); std::min(sides.rows, sides.columns) < kLeastSide) continue;
      if (!finder) finder.emplace(graph);
      if (const auto band = finder->band(input)) bands[input] = *band;
    }
  }
  return bands;
}

}  // namespace swsim::lowering
