// Einsum. The canonical node has one or two inputs, and numbers the labels of their axes and its result's.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "sim/graph/ops/expansion.h"
#include "sim/graph/ops/loops.h"

namespace swsim {
namespace {

/// Letters are their own labels. The axes of an ellipsis count down from here, from the last one.
constexpr std::int64_t kLastEllipsisLabel = 'A' - 1;

struct Equation {
  std::vector<Ints> operands;
  Ints result;
};

bool has_label(const Ints& labels, std::int64_t label) {
  return std::ranges::count(labels, label) != 0;
}

/// `dotted` gives the axes that an ellipsis stands for beside so many letters.
Ints parse_labels(const Draft& d, std::string term, const std::function<std::int64_t(std::int64_t)>& dotted) {
  const std::size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  if (!std::ranges::all_of(term, [](unsigned char letter) { return std::isalpha(letter) != 0; }))
    d.fail("each term of 'equation' must be letters, with at most one '...'");
  Ints labels(term.begin(), term.end());
  if (dots == std::string::npos) return labels;
  const Ints more =
      loops::sequence(kLastEllipsisLabel + 1 - dotted(std::ssize(term)), kLastEllipsisLabel + 1);
  labels.insert(labels.begin() + static_cast<std::ptrdiff_t>(dots), more.begin(), more.end());
  return labels;
}

Equation parse_equation(const Draft& d) {
  std::string text = d.node.text("equation");
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow) + ",";
  if (std::ranges::count(left, ',') != d.input_count())
    d.fail(fmt::format("'equation' needs a term for each of the {} inputs", d.input_count()));
  Equation equation;
  std::map<std::int64_t, int> uses;
  for (std::size_t start = 0; start < left.size(); start = left.find(',', start) + 1) {
    const auto slot = static_cast<int>(equation.operands.size());
    const Ints labels = parse_labels(d, left.substr(start, left.find(',', start) - start),
                                     [&](std::int64_t letters) { return d.rank(slot) - letters; });
    if (std::ssize(labels) != d.rank(slot))
      d.fail(fmt::format("mismatched shapes: term {} of 'equation' does not fit {}", slot + 1,
                         d.describe(slot)));
    for (const std::int64_t label : labels) ++uses[label];
    equation.operands.push_back(labels);
  }
  if (arrow == std::string::npos) {
    for (const auto& [label, count] : uses) {
      if (count == 1 || label <= kLastEllipsisLabel) equation.result.push_back(label);
    }
    return equation;
  }
  equation.result = parse_labels(d, text.substr(arrow + 2), [&](std::int64_t) {
    return std::distance(uses.begin(), uses.upper_bound(kLastEllipsisLabel));
  });
  for (const std::int64_t label : equation.result) {
    if (uses.erase(label) == 0)
      d.fail("the result of 'equation' has a letter twice, or one that no input has");
  }
  return equation;
}

/// Gives each new label the next letter.
std::string spelled(const Ints& labels, std::map<std::int64_t, char>& letters) {
  std::string term;
  for (const std::int64_t label : labels) {
    static_assert(2 * kMaxRank <= 26);
    term += letters.emplace(label, static_cast<char>('a' + letters.size())).first->second;
  }
  return term;
}

/// Multiplies from left to right, and sums over a label as soon as nothing later has it.
void chain_pairs(const Expansion& x, const Equation& equation) {
  ValueId product = x.input(0);
  Ints labels = equation.operands[0];
  for (auto next = equation.operands.begin() + 1; next != equation.operands.end(); ++next) {
    Ints both = labels;
    both.insert(both.end(), next->begin(), next->end());
    Ints kept;
    for (const std::int64_t label : both) {
      const auto needs = [&](const Ints& later) { return has_label(later, label); };
      if (!needs(kept) && (needs(equation.result) || std::any_of(next + 1, equation.operands.end(), needs)))
        kept.push_back(label);
    }
    if (next + 1 == equation.operands.end()) kept = equation.result;
    std::map<std::int64_t, char> letters;
    std::string text = spelled(labels, letters);
    text += "," + spelled(*next, letters);
    text += "->" + spelled(kept, letters);
    product = x.op("Einsum", {product, x.input(static_cast<int>(next - equation.operands.begin()))},
                   {{"equation", text}});
    labels = kept;
  }
  x.define(0, product);
}

std::string labels_key(std::size_t slot) {
  return "labels." + std::to_string(slot);
}

void prepare_einsum(Draft& d) {
  const Equation equation = parse_equation(d);
  if (d.input_count() > 2) return chain_pairs(Expansion(d), equation);
  std::map<std::int64_t, std::int64_t> sizes;
  d.node.attributes = {{"labels", equation.result}};
  for (int slot = 0; slot < d.input_count(); ++slot) {
    d.expect_same_type(slot, 0);
    const Ints& labels = equation.operands[slot];
    const Shape shape = d.shape(slot);
    for (int axis = 0; axis < d.rank(slot); ++axis) {
      if (shape[std::ranges::find(labels, labels[axis]) - labels.begin()] != shape[axis])
        d.fail("mismatched shapes: " + d.describe(slot) + " has no such diagonal");
      std::int64_t& size = sizes.emplace(labels[axis], 1).first->second;
      size = d.broadcast({size}, {shape[axis]})[0];
    }
    d.set(labels_key(slot), labels);
  }
  Shape y;
  for (const std::int64_t label : equation.result) y.push_back(sizes[label]);
  d.yield(y);
}

void evaluate_einsum(const Evaluation& e) {
  struct Loop {
    std::int64_t size = 1;
    std::array<std::int64_t, 3> strides{};  ///< in the two inputs and the result
  };
  std::map<std::int64_t, Loop> by_label;
  const auto note = [&](int tensor, const Ints& labels, const Shape& shape) {
    const Ints strides = loops::broadcast_strides(shape, shape.size());
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      Loop& loop = by_label[labels[axis]];
      if (shape[axis] != 1) loop.size = shape[axis];
      loop.strides[tensor] += strides[axis];
    }
  };
  for (int slot = 0; slot < std::ssize(e.in); ++slot)
    note(slot, e.node.integers(labels_key(slot)), e.in[slot]->shape);
  note(2, e.node.integers("labels"), e.y().shape);

  // The shortest strides go innermost, and even scalars have one loop.
  std::vector<Loop> nest(1);
  for (const auto& entry : by_label) {
    if (entry.second.size != 1) nest.push_back(entry.second);
  }
  std::ranges::sort(nest.begin() + 1, nest.end(), std::greater{},
                    [](const Loop& loop) { return std::ranges::max(loop.strides); });
  const auto run = [&](const auto& inner, std::size_t depth, const double* a, const double* b,
                       double* y) -> void {
    const auto& [size, strides] = nest[depth];
    for (std::int64_t i = 0; i < size; ++i) {
      if (depth + 1 == nest.size()) {
        y[i * strides[2]] += a[i * strides[0]] * b[i * strides[1]];
      } else {
        inner(inner, depth + 1, a + i * strides[0], b + i * strides[1], y + i * strides[2]);
      }
    }
  };
  const double one = 1;
  run(run, 0, e.x().data.data(), e.in.size() > 1 ? e.in[1]->data.data() : &one, e.y().data.data());
}

/// How many products each element of the result sums. An axis that only one input has is summed first.
std::int64_t einsum_depth(const Graph& graph, const Node& node) {
  if (node.inputs.size() < 2) return 1;
  std::array<std::map<std::int64_t, std::int64_t>, 2> sizes;
  for (const int slot : {0, 1}) {
    const Ints& labels = node.integers(labels_key(slot));
    for (std::size_t axis = 0; axis < labels.size(); ++axis)
      sizes[slot][labels[axis]] = graph.shape(node.inputs[slot])[axis];
  }
  std::int64_t depth = 1;
  for (const auto& [label, size] : sizes[0]) {
    if (!has_label(node.integers("labels"), label) && sizes[1][label] == size) depth *= size;
  }
  return depth;
}

std::int64_t macs_of_einsum(const Graph& graph, const Node& node) {
  const std::int64_t depth = einsum_depth(graph, node);
  return depth == 1 ? 0 : capped_product(element_count(graph.shape(node.outputs[0])), depth);
}

void needs_of_einsum(const NeedFlow& flow) {
  if (flow.node.inputs.size() < 2) return needs_same_sign(flow);
  const int weights = flow.graph.values[flow.node.inputs[0]].role == Value::Role::kConstant ? 0 : 1;
  flow.weigh(1 - weights, weights, 2, einsum_depth(flow.graph, flow.node));
}

}  // namespace

void add_einsum_operator(OperatorTable& table) {
  const std::vector<AttributeRule> rules = {rule::required(rule::text("equation"))};
  table.push_back(
      {"Einsum", 1, kMany, 1, rules, prepare_einsum, evaluate_einsum, needs_of_einsum, macs_of_einsum});
}

}  // namespace swsim
