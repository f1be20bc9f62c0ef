#include "tests/support/samples/random_graph.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>

#include "tests/support/samples/sketch.h"

namespace swsim::test {
namespace {

/// No step grows a tensor that has more elements than this, times the cube of the scale.
constexpr std::int64_t kRoomy = 6000;

/// Every draw is a statement of its own or stands in braces, so that all compilers draw in one order.
class Generator {
 public:
  Generator(unsigned seed, int scale)
      : random_(seed),
        scale_(scale),
        roomy_(kRoomy * scale * scale * scale),
        style_(seed % 3),
        g_(seed / 3 % 2 == 0 ? DataType::kF32 : DataType::kF64) {}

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

  std::int64_t between(std::int64_t low, std::int64_t high) { return low + random_() % (high - low + 1); }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[between(0, items.size() - 1)];
  }
  std::int64_t size() { return scaled(pick({1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 17, 24, 32, 37})); }
  std::int64_t scaled(std::int64_t size) { return size * scale_ - (scale_ > 1 && one_in(3) ? 1 : 0); }
  std::int64_t any_axis() { return between(0, rank() - 1); }

  Shape shape() const { return g_.shape(x_); }
  int rank() const { return static_cast<int>(shape().size()); }
  bool is_image() const { return rank() >= 3 && rank() <= 5; }
  bool may_grow() const { return element_count(shape()) <= roomy_; }
  /// A size for `axis` that keeps the tensor small.
  std::int64_t new_size(int axis) {
    return std::clamp<std::int64_t>(4 * roomy_ * shape()[axis] / element_count(shape()), 1, size());
  }
  ValueId operand(const Shape& shape) { return one_in(6) ? g_.input(shape) : g_.weight(shape); }
  Shape broadcast_shape() {
    Shape other = shape();
    for (std::int64_t& extent : other) extent = one_in(2) ? 1 : extent;
    other.erase(other.begin(), other.begin() + between(0, rank()) / 2);
    return other;
  }

  void apply(const std::string& op, std::vector<ValueId> others = {}, const Attributes& attributes = {}) {
    others.insert(others.begin(), x_);
    x_ = g_.op(op, others, attributes);
  }

  Attributes window(bool dilated) {
    Ints taps, strides, dilations, before, after;
    const std::int64_t usual = pick({1, 1, 2, 3, 3, 3, 5});
    for (int axis = 2; axis < rank(); ++axis) {
      taps.push_back(std::min<std::int64_t>(one_in(5) ? between(1, 7) : usual, rank() == 5 ? 3 : 7));
      strides.push_back(pick({1, 1, 1, 2, 2, 3}));
      dilations.push_back(dilated && one_in(5) ? 2 : 1);
      before.push_back(one_in(3) ? between(0, taps.back() - 1) : taps.back() / 2);
      after.push_back(one_in(3) ? between(0, taps.back() - 1) : taps.back() / 2);
      const std::int64_t room = shape()[axis] + before.back() + after.back();
      if ((taps.back() - 1) * dilations.back() >= room) dilations.back() = 1;
      taps.back() = std::min(taps.back(), room);
    }
    before.insert(before.end(), after.begin(), after.end());
    return {{"kernel_shape", taps}, {"strides", strides}, {"dilations", dilations}, {"pads", before}};
  }

  void convolve(std::int64_t channels, std::int64_t groups) {
    Attributes attributes = window(true);
    attributes["group"] = groups;
    Shape weights = std::get<Ints>(attributes["kernel_shape"]);
    weights.insert(weights.begin(), {channels, shape()[1] / groups});
    std::vector others{operand(weights)};
    if (one_in(2)) others.push_back(g_.weight({channels}));
    apply("Conv", others, attributes);
  }

  std::int64_t some_groups() { return std::gcd(shape()[1], pick({1, 1, 1, 1, 2, 6})); }

  void conv() {
    if (!is_image()) return;
    const std::int64_t groups = some_groups();
    convolve((new_size(1) + groups - 1) / groups * groups, groups);
  }

  void depthwise() {
    if (is_image()) convolve(shape()[1] * (may_grow() && one_in(5) ? 2 : 1), shape()[1]);
  }

  void pool() {
    if (!is_image()) return;
    Attributes attributes = window(false);
    attributes["ceil_mode"] = between(0, 1);
    const bool average = one_in(2);
    if (average) attributes["count_include_pad"] = between(0, 1);
    apply(average ? "AveragePool" : "MaxPool", {}, attributes);
  }

  void batch_norm() {
    if (rank() < 2) return;
    const Shape channels{shape()[1]};
    apply("BatchNormalization",
          {g_.weight(channels), g_.weight(channels), g_.weight(channels), g_.weight(channels)});
    Shape scale(rank() - 1, 1);
    scale[0] = channels[0];
    if (!one_in(3)) return;
    const ValueId factor = operand(scale);
    apply(pick({"Mul", "Sub", "Add"}), {factor});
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

  void branches() {
    if (!is_image() || !may_grow()) return;
    std::vector<ValueId> parts;
    for (std::int64_t count = between(2, 3); count > 0; --count) {
      Shape weights(rank(), 1);
      weights[0] = (new_size(1) + 1) / 2;
      weights[1] = shape()[1];
      parts.push_back(one_in(4) ? x_ : g_.op("Conv", {x_, g_.weight(weights)}));
      if (one_in(2)) parts.back() = g_.op("Relu", {parts.back()});
    }
    x_ = g_.op("Concat", parts, {{"axis", std::int64_t{1}}});
  }

  void classify() {
    if (!is_image() || !one_in(2)) return;
    if (!may_grow() || one_in(2)) apply(pick({"GlobalAveragePool", "GlobalMaxPool"}));
    apply("Flatten");
    const std::int64_t classes = size() + 1;
    apply("Gemm", {g_.weight({classes, shape()[1]}), g_.weight({classes})}, {{"transB", std::int64_t{1}}});
  }

  void upsample() {
    if (!is_image() || rank() == 5 || !may_grow()) return;
    if (one_in(2)) {
      Shape sizes = shape();
      for (int axis = 2; axis < rank(); ++axis) sizes[axis] = one_in(2) ? 2 * sizes[axis] : between(1, 15);
      return apply("Resize", {}, {{"sizes", sizes}, {"mode", std::string(pick({"nearest", "linear"}))}});
    }
    Attributes attributes = window(true);
    Shape weights = std::get<Ints>(attributes["kernel_shape"]);
    Ints& pads = std::get<Ints>(attributes["pads"]);
    for (int i = 0; i < pads.size(); ++i) pads[i] = std::min(pads[i], (weights[i % weights.size()] - 1) / 2);
    const std::int64_t groups = some_groups();
    attributes["group"] = groups;
    weights.insert(weights.begin(), {shape()[1], (new_size(1) + 4 * groups - 1) / (4 * groups)});
    apply("ConvTranspose", {operand(weights), g_.weight({weights[1] * groups})}, attributes);
  }

  // A large epsilon keeps a nearly constant row from magnifying FP32's rounding.
  void image_norm() {
    if (!is_image()) return;
    if (one_in(3)) return apply("LRN", {}, {{"size", between(1, 5)}, {"alpha", 0.5}});
    Attributes attributes{{"epsilon", 0.125}};
    const bool grouped = one_in(2);
    if (grouped) attributes["num_groups"] = some_groups();
    apply(grouped ? "GroupNormalization" : "InstanceNormalization",
          {g_.weight({shape()[1]}), g_.weight({shape()[1]})}, attributes);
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

  std::mt19937 random_;
  std::int64_t scale_;
  std::int64_t roomy_;
  unsigned style_;
  Sketch g_;
  ValueId x_ = kAbsent;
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
