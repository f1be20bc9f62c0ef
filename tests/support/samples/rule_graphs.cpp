#include "tests/support/samples/rule_graphs.h"

#include <fmt/format.h>

#include <random>

namespace swsim::test {
namespace {

class Writer {
 public:
  explicit Writer(unsigned seed) : random_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool chance() { return between(0, 1) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

  void input(const std::string& name, const std::vector<int>& shape) {
    inputs_.push_back(entry(name, shape));
  }
  void weight(const std::string& name, const std::vector<int>& shape) {
    weights_.push_back(entry(name, shape));
  }

  /// Returns the output's name.
  std::string op(const std::string& op, const std::string& inputs, const std::string& attributes = "") {
    std::string name = fmt::format("v{}", ++count_);
    ops_ += fmt::format("  - {{op: {}, inputs: [{}], output: {}{}{}}}\n", op, inputs, name,
                        attributes.empty() ? "" : ", ", attributes);
    return name;
  }

  std::string yaml() const {
    return fmt::format("dtype: {}\ninputs: {{{}}}\nweights: {{{}}}\nops:\n{}", single ? "f32" : "f64",
                       fmt::join(inputs_, ", "), fmt::join(weights_, ", "), ops_);
  }

 private:
  static std::string entry(const std::string& name, const std::vector<int>& shape) {
    return fmt::format("{}: [{}]", name, fmt::join(shape, ", "));
  }

  std::mt19937 random_;
  std::vector<std::string> inputs_;
  std::vector<std::string> weights_;
  std::string ops_;
  int count_ = 0;

 public:
  const bool single = between(0, 3) > 0;
};

std::string masked(Writer& w, const std::string& scores, int rows, int keys) {
  const char* lowest = w.single ? "-3.4028234663852886e38" : "-1.7976931348623157e308";
  const std::string full =
      w.op("ConstantOfShape", "",
           fmt::format("shape: [{}, {}], value: {}", rows, keys, w.pick({"-.inf", "-.inf", lowest})));
  // A diagonal below 1 leaves the first rows wholly masked.
  const int diagonal = w.pick({1, 1, keys - rows + 1, w.between(-20, 20)});
  std::string result = w.op("Add", scores + ", " + w.op("Trilu", full, fmt::format("k: {}", diagonal)));
  if (w.chance()) return result;
  return w.op("Add", result + ", " +
                         w.op("Trilu", full, fmt::format("upper: 0, k: {}", diagonal - w.between(2, 90))));
}

std::string softmax(Writer& w, const std::string& x) {
  if (w.between(0, 2) > 0) return w.op("Softmax", x);
  const std::string powers = w.op("Exp", w.op("Sub", x + ", " + w.op("ReduceMax", x, "axes: [-1]")));
  return w.op("Div", powers + ", " + w.op("ReduceSum", powers, "axes: [-1]"));
}

void attention(Writer& w, bool with_mask) {
  const int groups = w.between(1, 2);
  const int repeats = w.between(1, 3);
  const int rows = w.between(4, 150);
  const int keys = w.chance() ? rows : w.between(4, 400);
  const int width = w.between(2, 12);
  w.input("q", {1, groups * repeats, rows, width});
  const auto repeated = [&](const std::string& name) {
    w.input(name, {1, groups, 1, keys, width});
    const std::string all = w.op("Expand", name, fmt::format("shape: [1, 1, {}, 1, 1]", repeats));
    return w.op("Reshape", all, fmt::format("shape: [1, -1, {}, {}]", keys, width));
  };
  std::string scores = w.op("MatMul", "q, " + w.op("Transpose", repeated("k"), "perm: [0, 1, 3, 2]"));
  scores = w.op("Mul", scores + w.pick({", 0.25", ", 0.25", ", 40"}));
  std::string shares = softmax(w, with_mask ? masked(w, scores, rows, keys) : scores);
  if (with_mask && w.chance()) shares = w.op("Where", w.op("IsNaN", shares) + ", 0, " + shares);
  w.op("MatMul", shares + ", " + repeated("v"));
}

void normalised_product(Writer& w) {
  const int width = w.between(3, 700);
  w.input("x", {w.between(1, 40), width});
  w.weight("scale", {width});
  const std::string normal = w.op("RMSNormalization", "x, scale");
  const int outputs = w.between(2, 50);
  w.weight("a", {width, outputs});
  w.weight("b", {width, outputs});
  const std::string first = w.op("MatMul", normal + ", a");
  if (w.chance()) w.op("Mul", first + ", " + w.op("MatMul", normal + ", b"));
}

void rotation(Writer& w) {
  const int tokens = w.between(1, 30);
  const int heads = w.between(1, 11);
  const int half = w.between(2, 12);
  const int width = w.between(2, 60);
  w.input("x", {tokens, width});
  w.weight("w", {width, heads * 2 * half});
  w.weight("cos", {tokens, 2 * half});
  w.weight("sin", {tokens, 2 * half});
  std::string q = w.op("Reshape", w.op("MatMul", "x, w"), fmt::format("shape: [{}, {}, -1]", tokens, heads));
  q = w.op("Transpose", q, "perm: [1, 0, 2]");
  const auto part = [&](int index) {
    return w.op("Slice", q,
                fmt::format("axes: [2], starts: [{}], ends: [{}]", index * half, (index + 1) * half));
  };
  const std::string negated = w.op("Neg", part(1));
  const std::string turned = w.op("Mul", w.op("Concat", negated + ", " + part(0), "axis: 2") + ", sin");
  w.op("Add", w.op("Mul", q + ", cos") + ", " + turned);
}

void recurrence(Writer& w) {
  const int gates = w.pick({1, 3, 4});
  const int batch = w.between(1, 40);
  const int hidden = w.between(2, 30);
  const int width = w.between(1, 12);
  w.input("x", {w.between(2, 7), batch, width});
  w.weight("w", {1, gates * hidden, width});
  w.weight("r", {1, gates * hidden, hidden});
  w.weight("b", {1, 2 * gates * hidden});
  const bool started = w.chance();
  if (started) w.input("h", {1, batch, hidden});
  const std::string attributes = fmt::format("direction: {}{}", w.pick({"forward", "reverse"}),
                                             gates == 3 && w.chance() ? ", linear_before_reset: 1" : "");
  w.op(gates == 1   ? "RNN"
       : gates == 3 ? "GRU"
                    : "LSTM",
       started ? "x, w, r, b, ~, h" : "x, w, r, b", attributes);
}

/// Returns the channels.
int image(Writer& w, int least, int most) {
  const int channels = w.pick({3, 8, 16, w.between(1, 20)});
  w.input("x", {w.between(1, 2), channels, w.between(least, most), w.between(least, most)});
  return channels;
}

std::string pads(Writer& w, int most) {
  const int top = w.between(0, most);
  const int left = w.between(0, most);
  return fmt::format("pads: [{}, {}, {}, {}]", top, left, w.between(0, most), top);
}

void winograd(Writer& w) {
  const int channels = image(w, 4, 19);
  const int filters = w.pick({8, w.between(1, 40)});
  w.weight("w", {filters, channels, 3, 3});
  w.weight("b", {filters});
  w.op("Conv", w.chance() ? "x, w, b" : "x, w", pads(w, 2) + ", schedule: {plan: winograd}");
}

void resize(Writer& w) {
  image(w, 3, 20);
  const int height = w.between(2, 45);
  w.op("Resize", "x",
       fmt::format("axes: [2, 3], sizes: [{}, {}], mode: {}, coordinate_transformation_mode: {}", height,
                   w.between(2, 45), w.pick({"nearest", "linear", "cubic"}),
                   w.pick({"half_pixel", "align_corners", "asymmetric"})));
}

void pad(Writer& w) {
  image(w, 4, 14);
  const int before = w.between(0, 3);
  w.op("Pad", "x",
       fmt::format("pads: [0, 0, {0}, 1, 0, 0, 2, {0}], mode: {1}", before,
                   w.pick({"reflect", "edge", "wrap"})));
}

void transposed_convolution(Writer& w) {
  const int channels = image(w, 3, 12);
  const int size = w.between(2, 4);
  w.weight("w", {channels, w.between(2, 24), size, size});
  w.op("ConvTranspose", "x, w",
       fmt::format("strides: [{0}, {0}], pads: [{1}, {1}, {1}, {1}]", w.between(2, 3),
                   w.between(0, size / 2)));
}

void wide_depthwise(Writer& w) {
  const int channels = image(w, 20, 26);
  const int height = w.between(15, 20);
  w.weight("w", {channels, 1, height, w.between(18, 20)});
  w.op("Conv", "x, w", fmt::format("group: {}, {}", channels, pads(w, 9)));
}

void group_norm(Writer& w) {
  const int groups = w.between(2, 4);
  const int channels = groups * w.between(2, 8);
  w.input("x", {w.between(1, 3), channels, w.between(2, 7), w.between(2, 7)});
  w.weight("scale", {channels});
  w.weight("bias", {channels});
  w.op("Silu", w.op("GroupNormalization", "x, scale, bias", fmt::format("num_groups: {}", groups)));
}

}  // namespace

int rule_graph_kinds() {
  return 12;
}

RuleGraph rule_graph(unsigned seed) {
  using Kind = std::pair<const char*, void (*)(Writer&)>;
  static const std::vector<Kind> kinds = {{"attention", [](Writer& w) { attention(w, false); }},
                                          {"masked attention", [](Writer& w) { attention(w, true); }},
                                          {"normalised product", normalised_product},
                                          {"rotation", rotation},
                                          {"recurrence", recurrence},
                                          {"winograd", winograd},
                                          {"masked attention", [](Writer& w) { attention(w, true); }},
                                          {"resize", resize},
                                          {"pad", pad},
                                          {"transposed convolution", transposed_convolution},
                                          {"wide depthwise", wide_depthwise},
                                          {"group norm", group_norm}};
  Writer writer(seed);
  const Kind& kind = kinds.at(seed % rule_graph_kinds());
  kind.second(writer);
  return {kind.first, writer.yaml()};
}

std::vector<std::string> random_chip(unsigned seed) {
  Writer w(~seed);
  const int rows = w.pick({1, 2, 3, 4, 8});
  const int columns = w.pick({1, 2, 3, 4, 5, 8});
  const int groups = w.pick({1, 2, 3, 4});
  const int ldm = w.pick({8, 16, 16, 32, 64});
  return {fmt::format("mesh.rows={}", rows),
          fmt::format("mesh.columns={}", columns),
          fmt::format("core_groups={}", groups),
          fmt::format("cpe.ldm={}KiB", ldm),
          fmt::format("cpe.vector_lanes={}", w.pick({2, 4, 4, 8})),
          fmt::format("memory.placement={}", w.pick({"interleaved", "interleaved", "private"}))};
}

}  // namespace swsim::test
