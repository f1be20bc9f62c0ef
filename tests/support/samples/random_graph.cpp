#include "tests/support/samples/random_graph.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "tests/support/samples/image_steps.h"

namespace swsim::test {
namespace {

class Generator : public ImageSteps {
 public:
  Generator(unsigned seed, int scale) : ImageSteps(seed, scale), style_(seed % 3) {}

  std::string run(int steps) {
    x_ = g_.input(first_shape());
    std::vector<ValueId> history{x_};
    const std::vector<Step> choices = repertoire();
    for (steps = std::min<int>(steps, between(1, kAllSteps)); steps > 0; --steps) {
      const ValueId before = x_;
      if (one_in(8)) x_ = history[between(0, history.size() - 1)];
      for (const ValueId start = x_; x_ == start;) (this->*choices[between(0, choices.size() - 1)])();
      for (const ValueId earlier : history) {
        if (g_.shape(earlier) == shape() && one_in(4)) apply(pick({"Add", "Add", "Mul", "Max"}), {earlier});
      }
      if (one_in(10)) g_.expose(before);
      history.push_back(x_);
    }
    return g_.yaml();
  }

 private:
  /// Replaces `x_` with something computed from it, or does nothing if its shape does not suit.
  using Step = void (Generator::*)();

  std::vector<Step> repertoire() const {
    using G = Generator;
    const std::vector<Step> cnn{&G::conv,       &G::conv,       &G::conv,       &G::depthwise,  &G::pool,
                                &G::batch_norm, &G::batch_norm, &G::activation, &G::activation, &G::branches,
                                &G::classify,   &G::upsample,   &G::image_norm};
    const std::vector<Step> transformer{&G::linear,     &G::linear,     &G::attention, &G::row_norm,
                                        &G::spelt_norm, &G::activation, &G::softmax,   &G::arithmetic};
    if (style_ < 2) return style_ == 0 ? cnn : transformer;
    std::vector<Step> all{&G::reduce,  &G::reduce, &G::transpose,  &G::slice,  &G::pad,
                          &G::regroup, &G::gather, &G::mask,       &G::scan,   &G::recurrent,
                          &G::split,   &G::repeat, &G::arithmetic, &G::batched};
    for (const auto* more : {&cnn, &transformer}) all.insert(all.end(), more->begin() + 2, more->end());
    return all;
  }

  Shape first_shape() {
    if (style_ == 1) return {between(1, 3), size(), scaled(pick({6, 8, 12, 20, 33, 48, 64}))};
    if (style_ == 0 && !one_in(5))
      return {between(1, 3), size(), scaled(between(3, 19)), scaled(between(3, 19))};
    Shape shape(between(style_ == 0 ? 3 : 1, 5));
    for (std::int64_t& extent : shape) extent = shape.size() < 4 ? size() : between(1, 9);
    if (shape.size() < 3 && one_in(3)) shape.back() = between(100, 3000 / shape.size() / shape.size());
    return shape;
  }

  void activation() {
    if (one_in(2)) return apply("Relu");
    if (one_in(6)) return apply("Clip", {}, {{"min", -0.25}, {"max", 0.75}});
    if (one_in(8)) return apply("PRelu", {g_.weight(broadcast_shape())});
    if (one_in(8)) return apply("Gelu", {}, {{"approximate", std::string("tanh")}});
    if (one_in(6)) {
      apply("Sigmoid");
      return apply(pick({"Exp", "Log", "Sqrt", "Sinh", "Cosh", "Tan"}));
    }
    apply(pick({"Gelu", "Silu", "Tanh", "Sigmoid", "HardSwish", "HardSigmoid", "LeakyRelu", "Elu", "Selu",
                "Celu", "Softplus", "Softsign", "Mish", "Erf", "Abs", "Neg", "Sin", "Cos"}));
  }

  void row_norm() {
    const Shape row{shape().back()};
    if (one_in(3)) return apply("RMSNormalization", {g_.weight(row)}, {{"epsilon", 0.125}});
    apply("LayerNormalization", {g_.weight(row), g_.weight(row)}, {{"epsilon", 0.125}});
  }

  void spelt_norm() {
    const Attributes last{{"axes", Ints{-1}}};
    apply("Sub", {g_.op("ReduceMean", {x_}, last)});
    const ValueId variance = g_.op("ReduceMean", {g_.op("Mul", {x_, x_})}, last);
    apply("Div", {g_.op("Sqrt", {g_.op("Clip", {variance}, {{"min", 0.125}})})});
  }

  void softmax() {
    const std::int64_t axis = one_in(3) ? any_axis() : -1;
    if (!one_in(3)) return apply(pick({"Softmax", "Softmax", "LogSoftmax"}), {}, {{"axis", axis}});
    apply("Sub", {g_.op("ReduceMax", {x_}, {{"axes", Ints{axis}}})});
    apply("Exp");
    apply("Div", {g_.op("ReduceSum", {x_}, {{"axes", Ints{axis}}})});
  }

  void linear() {
    const std::int64_t width = new_size(rank() - 1);
    apply("MatMul", {operand({shape().back(), width})});
    if (one_in(2)) apply("Add", {g_.weight({width})});
  }

  void batched() {
    if (rank() < 2) return;
    Shape other = shape();
    for (std::int64_t& extent : other) extent = one_in(3) ? 1 : extent;
    const int summed = rank() - static_cast<int>(between(1, 2));
    const int free = 2 * rank() - 3 - summed;
    other[summed] = new_size(summed);
    other[free] = shape()[summed];
    x_ = g_.op("MatMul", summed > free ? std::vector{x_, operand(other)} : std::vector{operand(other), x_});
  }

  void attention() {
    const Shape in = shape();
    if (rank() != 3 || in[1] > 40 * scale_ || !may_grow()) return;
    const std::int64_t heads = between(1, 3);
    const std::int64_t width = pick({3, 4, 8, 16});
    const auto project = [&](const Ints& order) {
      const ValueId flat = g_.op("MatMul", {x_, g_.weight({in[2], heads * width})});
      const ValueId split = g_.op("Reshape", {flat}, {{"shape", Ints{in[0], in[1], heads, width}}});
      return g_.op("Transpose", {split}, {{"perm", order}});
    };
    const ValueId values = project({0, 2, 1, 3});
    x_ = g_.op("MatMul", {project({0, 2, 1, 3}), project({0, 2, 3, 1})});
    if (one_in(2)) apply("Add", {operand({in[1], in[1]})});
    apply("Softmax");
    apply("MatMul", {values});
    apply("Transpose", {}, {{"perm", Ints{0, 2, 1, 3}}});
    apply("Reshape", {}, {{"shape", Ints{in[0], in[1], heads * width}}});
  }

  void arithmetic() {
    const ValueId other = operand(broadcast_shape());
    if (one_in(6)) return apply("Div", {g_.op("Cosh", {other})});
    if (one_in(8)) x_ = g_.op("Pow", {g_.op("Sigmoid", {x_}), other});
    apply(pick({"Add", "Sub", "Mul", "Min", "Max", "Mean"}), {other});
  }

  /// Steps and comparisons read only inputs, which the chip and the reference hold alike.
  void mask() {
    const ValueId a = g_.input(broadcast_shape());
    if (one_in(3)) return apply("Add", {g_.op(pick({"Floor", "Ceil", "Round", "Sign"}), {a})});
    const ValueId b = operand(broadcast_shape());
    ValueId test = g_.op(pick({"Less", "GreaterOrEqual"}), {a, b});
    if (one_in(3)) test = g_.op("Not", {test});
    x_ = g_.op("Where", {test, x_, b});
  }

  void reduce() {
    Ints axes{any_axis()};
    if (const std::int64_t other = any_axis(); other != axes[0] && one_in(2)) axes.push_back(other);
    const std::int64_t keep = axes.size() == rank() ? 1 : between(0, 1);
    // Sums are of magnitudes, since one that cancels leaves no scale for the check's tolerance.
    const char* op =
        pick({"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2", "ReduceLogSumExp"});
    if (keep == 1 && axes.size() == rank()) apply("Abs");
    apply(op, {}, {{"axes", axes}, {"keepdims", keep}});
  }

  void scan() {
    if (one_in(3)) return apply(one_in(2) ? "CumMax" : "CumMin", {}, {{"axis", Ints{any_axis()}}});
    apply("CumSum", {},
          {{"axis", Ints{any_axis()}}, {"exclusive", between(0, 1)}, {"reverse", between(0, 1)}});
  }

  void transpose() {
    Ints order(rank());
    std::iota(order.begin(), order.end(), 0);
    for (int axis = 1; axis < rank(); ++axis) std::swap(order[axis], order[between(0, axis)]);
    apply("Transpose", {}, {{"perm", order}});
  }

  void slice() {
    const std::int64_t axis = any_axis();
    const std::int64_t step = pick({1, 1, 2, 3, -1, -2});
    const std::int64_t skipped = between(0, (shape()[axis] - 1) / 2);
    const std::int64_t start = step > 0 ? skipped : shape()[axis] - 1 - skipped;
    apply(
        "Slice", {},
        {{"starts", Ints{start}}, {"ends", Ints{step * 9999}}, {"axes", Ints{axis}}, {"steps", Ints{step}}});
  }

  void split() {
    const std::int64_t axis = any_axis();
    if (shape()[axis] % 2 != 0) return;
    const auto halves = g_.add("Split", {x_}, {{"axis", axis}}, 2);
    x_ = one_in(2) ? g_.op("Mul", {halves[0], g_.op("Tanh", {halves[1]})})
                   : g_.op("Concat", {g_.op("Neg", {halves[1]}), halves[0]}, {{"axis", any_axis()}});
  }

  void pad() {
    if (!may_grow()) return;
    Ints pads(2 * rank());
    for (int i = 0; i < 3; ++i) {
      const std::int64_t at = between(0, pads.size() - 1);
      pads[at] = std::min(between(1, 3), shape()[at % rank()] - 1);
    }
    apply("Pad", {}, {{"pads", pads}, {"mode", std::string(pick({"constant", "reflect", "edge"}))}});
  }

  void regroup() {
    if (rank() == 4 && shape()[1] % 4 == 0) {
      return apply("DepthToSpace", {},
                   {{"blocksize", std::int64_t{2}}, {"mode", std::string(pick({"DCR", "CRD"}))}});
    }
    Shape to = shape();
    const std::int64_t from = any_axis();
    const std::int64_t factor = std::gcd(to[from], pick({2, 3, 4, 35}));
    to[from] /= factor;
    to[any_axis()] *= factor;
    if (rank() < 5 && one_in(3)) to.insert(to.begin() + any_axis(), 1);
    apply("Reshape", {}, {{"shape", to}});
  }

  void repeat() {
    if (!may_grow()) return;
    Ints repeats(rank(), 1);
    repeats[any_axis()] = 3;
    apply("Tile", {}, {{"repeats", repeats}});
  }

  void gather() {
    const int axis = static_cast<int>(any_axis());
    apply("Gather", {g_.input({new_size(axis)}, DataType::kInt)}, {{"axis", std::int64_t{axis}}});
  }

  void recurrent() {
    const Shape in = shape();
    if (rank() != 3 || in[0] > 5) return;
    const std::int64_t gates = pick({4, 4, 3, 3, 1});
    const std::int64_t directions = between(1, 2);
    const std::int64_t hidden = size();
    Attributes attributes{
        {"hidden_size", hidden},
        {"direction", std::string(directions == 2 ? "bidirectional" : pick({"forward", "reverse"}))}};
    if (gates == 3) attributes["linear_before_reset"] = between(0, 1);
    std::vector others{g_.weight({directions, gates * hidden, in[2]}),
                       g_.weight({directions, gates * hidden, hidden})};
    if (!one_in(3)) others.push_back(g_.weight({directions, 2 * gates * hidden}));
    apply(gates == 4 ? "LSTM" : gates == 3 ? "GRU" : "RNN", others, attributes);
  }

  unsigned style_;
};

}  // namespace

std::string random_graph(unsigned seed, int steps, int scale) {
  return Generator(seed, scale).run(steps);
}

std::vector<unsigned> seeds(unsigned count) {
  unsigned first = 0;
  if (const char* range = std::getenv("SWSIM_SEEDS")) {
    char* rest = nullptr;
    count = std::strtoul(range, &rest, 10);
    if (*rest == '-') {
      first = count;
      count = std::strtoul(rest + 1, nullptr, 10) + 1 - first;
    }
  }
  std::vector<unsigned> all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

}  // namespace swsim::test
