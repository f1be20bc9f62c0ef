// An array is a matrix whose rows are the parts that CPEs work on, padded at the end. Reductions and scans
// take two levels: within each part, and over the parts' totals.
#include "sim/workloads/skeleton/skeleton.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "models/base/error.h"
#include "sim/graph/builder.h"
#include "sim/workloads/skeleton/runnable.h"

namespace swsim::skeleton {
namespace {

/// Short enough for a few parts to share a small LDM.
constexpr std::int64_t kLongestPart = 512;
/// A DMA transaction of FP32 elements.
constexpr std::int64_t kPartGranule = 32;

struct Combiner {
  const char* pairwise;
  const char* reduce;
  const char* scan;
  double identity;
};

const Combiner& combiner_of(Combine combine) {
  static const std::array<Combiner, 4> all{{{"Add", "ReduceSum", "CumSum", 0},
                                            {"Mul", "ReduceProd", "CumProd", 1},
                                            {"Max", "ReduceMax", "CumMax", -HUGE_VAL},
                                            {"Min", "ReduceMin", "CumMin", HUGE_VAL}}};
  return all[static_cast<int>(combine)];
}

/// Parts of about the square root's length, in whole transactions, and without padding where that is
/// possible.
Shape matrix_shape(std::int64_t elements) {
  if (elements <= kLongestPart) return {1, elements};
  const auto granules = static_cast<std::int64_t>(std::ceil(std::sqrt(elements) / kPartGranule));
  const std::int64_t longest = std::min(granules * kPartGranule, kLongestPart);
  for (std::int64_t length = longest; 2 * length >= longest; length -= kPartGranule) {
    if (elements % length == 0) return {elements / length, length};
  }
  return {(elements + longest - 1) / longest, longest};
}

}  // namespace

class Chain::State {
 public:
  explicit State(DataType dtype) : builder_("skeleton", dtype) {}

  Array input(const std::string& name, std::int64_t elements, std::vector<double> contents) {
    if (elements < 1) throw InputError("array '" + name + "' needs at least one element");
    claim(name);
    const Shape shape = matrix_shape(elements);
    const ValueId id = builder_.input(name, shape);
    if (!contents.empty()) fill(id, std::move(contents));
    return {id, elements};
  }

  Array zip(const Formula& function, const std::vector<Array>& arrays, const std::string& name) {
    begin(name, arrays.size() == 1 ? "map" : "zip");
    Zipped zipped{arrays};
    const ValueId result = element(function, zipped);
    if (zipped.elements == 0) throw InputError("the formula of '" + name_ + "' uses no array");
    return end({result, zipped.elements});
  }

  Array reduce(Combine combine, Array x, const std::string& name) {
    begin(name, "reduce");
    const Combiner& how = combiner_of(combine);
    ValueId total = reduce_along(how, masked(x, how.identity), 1);
    if (shape(total)[0] > 1) total = reduce_along(how, next_kernel(total), 0);
    return end({total, 1});
  }

  Array scan(Combine combine, Array x, bool exclusive, const std::string& name) {
    begin(name, "scan");
    return end({scan_matrix(combiner_of(combine), x.value, exclusive), x.elements});
  }

  void output(Array x) {
    builder_.output(x.value);
    output_elements_.push_back(x.elements);
  }

  ChainGraph finish() {
    if (output_elements_.empty()) throw InputError("the skeleton chain has no output");
    ChainGraph chain{builder_.finish(), output_elements_};
    std::map<int, std::vector<std::string>> kernels;
    for (Node& node : chain.graph.nodes) {
      const int kernel = kernel_of_.at(node.name);
      if (const auto result = results_.find(node.name); result != results_.end()) {
        node.name = chain.graph.values[node.outputs[0]].name = result->second;
      }
      kernels[kernel].push_back(node.name);
    }
    for (auto& kernel : kernels) {
      if (kernel.second.size() > 1) chain.library_kernels.push_back(std::move(kernel.second));
    }
    return chain;
  }

 private:
  struct Zipped {
    const std::vector<Array>& arrays;
    std::int64_t elements = 0;
    std::map<const Formula::Node*, ValueId> made;
  };

  Shape shape(ValueId id) const { return builder_.graph().shape(id); }

  void claim(const std::string& name) {
    if (!names_.insert(name).second) throw InputError("two arrays are called '" + name + "'");
  }

  void fill(ValueId id, std::vector<double> contents) {
    contents.resize(element_count(shape(id)));
    auto tensor =
        std::make_shared<const Tensor>(Tensor{builder_.graph().dtype, shape(id), std::move(contents)});
    builder_.set_contents(id, [tensor] { return tensor; });
  }

  void begin(const std::string& name, const std::string& kind) {
    name_ = name;
    for (int number = 1; name.empty() && (name_.empty() || names_.contains(name_)); ++number) {
      name_ = kind + std::to_string(number);
    }
    claim(name_);
    last_ = kAbsent;
    parts_ = 0;
    ++kernel_;
  }

  /// The call's last node takes its name.
  Array end(Array result) {
    if (result.value == last_) results_[builder_.graph().values[last_].name] = name_;
    return result;
  }

  std::string part_name() { return name_ + "." + std::to_string(++parts_); }

  ValueId op(const std::string& op, const std::vector<ValueId>& inputs, const Attributes& attributes = {}) {
    const std::string name = part_name();
    kernel_of_[name] = kernel_;
    return last_ = builder_.op(op, inputs, attributes, name);
  }

  ValueId next_kernel(ValueId id) {
    ++kernel_;
    return id;
  }

  ValueId element(const Formula& formula, Zipped& zipped) {
    const Formula::Node& node = formula.node();
    if (node.argument >= 0) {
      if (node.argument >= zipped.arrays.size())
        throw InputError("the formula of '" + name_ + "' lacks an array");
      const Array& array = zipped.arrays[node.argument];
      if (zipped.elements > 1 && array.elements > 1 && array.elements != zipped.elements) {
        throw InputError("'" + name_ + "' zips arrays of " + std::to_string(zipped.elements) + " and " +
                         std::to_string(array.elements) + " elements");
      }
      zipped.elements = std::max(zipped.elements, array.elements);
      return array.value;
    }
    if (node.op.empty()) return builder_.scalar(node.number);
    if (const auto made = zipped.made.find(&node); made != zipped.made.end()) return made->second;
    std::vector<ValueId> inputs;
    inputs.reserve(node.operands.size());
    for (const Formula& operand : node.operands) inputs.push_back(element(operand, zipped));
    return zipped.made[&node] = op(node.op, inputs);
  }

  /// Replaces the padding. Each part's length is an input, or else the mask would fold into a constant as
  /// large as the array.
  ValueId masked(Array x, double identity) {
    const Shape matrix = shape(x.value);
    if (element_count(matrix) == x.elements) return x.value;
    std::vector<double> columns(matrix[1]);
    std::iota(columns.begin(), columns.end(), 0);
    const ValueId column = builder_.constant("", {builder_.graph().dtype, {1, matrix[1]}, columns});
    const ValueId length = builder_.input(part_name(), {matrix[0], 1});
    builder_.set_contents(length, [matrix, last = x.elements % matrix[1], type = builder_.graph().dtype] {
      Tensor lengths{type, {matrix[0], 1}, std::vector<double>(matrix[0], matrix[1])};
      lengths.data.back() = last;
      return std::make_shared<const Tensor>(std::move(lengths));
    });
    const ValueId inside = op("Less", {column, length});
    return op("Where", {inside, x.value, builder_.scalar(identity)});
  }

  ValueId reduce_along(const Combiner& how, ValueId x, std::int64_t axis) {
    return op(how.reduce, {x}, {{"axes", Ints{axis}}});
  }

  ValueId scan_along(const Combiner& how, ValueId x, std::int64_t axis, bool exclusive) {
    return op(how.scan, {x}, {{"axis", Ints{axis}}, {"exclusive", std::int64_t{exclusive ? 1 : 0}}});
  }

  /// Padding comes last, so it reaches no element's result.
  ValueId scan_matrix(const Combiner& how, ValueId x, bool exclusive) {
    if (shape(x)[0] == 1) return scan_along(how, x, 1, exclusive);
    const ValueId before = next_kernel(scan_along(how, next_kernel(reduce_along(how, x, 1)), 0, true));
    return op(how.pairwise, {scan_along(how, x, 1, exclusive), before});
  }

  GraphBuilder builder_;
  std::set<std::string> names_;
  std::vector<std::int64_t> output_elements_;
  std::map<std::string, int> kernel_of_;        ///< by node
  std::map<std::string, std::string> results_;  ///< a call's last node, and the call's name
  int kernel_ = 0;
  // The call that is being added.
  std::string name_;
  int parts_ = 0;
  ValueId last_ = kAbsent;
};

Chain::Chain(DataType dtype) : state_(std::make_unique<State>(dtype)) {}

Chain::~Chain() = default;

Chain::State& Chain::state() {
  if (!state_) throw InputError("the skeleton chain is already finished");
  return *state_;
}

Array Chain::input(const std::string& name, std::int64_t elements) {
  return state().input(name, elements, {});
}

Array Chain::input(const std::string& name, std::vector<double> elements) {
  const std::int64_t count = std::ssize(elements);
  return state().input(name, count, std::move(elements));
}

Array Chain::map(const std::function<Formula(Formula)>& function, Array x, const std::string& name) {
  return zip(function(Formula::argument(0)), {x}, name);
}

Array Chain::zip(const std::function<Formula(Formula, Formula)>& function, Array x, Array y,
                 const std::string& name) {
  return zip(function(Formula::argument(0), Formula::argument(1)), {x, y}, name);
}

Array Chain::zip(const Formula& function, const std::vector<Array>& arrays, const std::string& name) {
  return state().zip(function, arrays, name);
}

Array Chain::reduce(Combine combine, Array x, const std::string& name) {
  return state().reduce(combine, x, name);
}

Array Chain::scan(Combine combine, Array x, const std::string& name) {
  return state().scan(combine, x, false, name);
}

Array Chain::exclusive_scan(Combine combine, Array x, const std::string& name) {
  return state().scan(combine, x, true, name);
}

void Chain::output(Array x) {
  state().output(x);
}

std::unique_ptr<Runnable> Chain::finish() {
  ChainGraph chain = state().finish();
  state_.reset();
  return make_runnable(std::move(chain));
}

}  // namespace swsim::skeleton
