// Touvron et al., "LLaMA: Open and Efficient Foundation Language Models", 2023, with grouped-query attention.
// The default sizes are those of Llama 3.2 1B.
#include "sim/graph/import/llama.h"

#include <fmt/format.h>

#include <cmath>

#include "models/base/error.h"
#include "sim/graph/import/model_writer.h"

namespace swsim {
namespace {

const Dims kLlamaSizes = {{"batch", 1},  {"context", 2048}, {"layers", 16}, {"hidden", 2048},
                          {"heads", 32}, {"kv_heads", 8},   {"ffn", 8192},  {"vocabulary", 128256}};
constexpr std::int64_t kMostLayers = 256;

std::vector<Size> parse_sizes(const std::vector<std::string>& formulas) {
  std::vector<Size> sizes;
  sizes.reserve(formulas.size());
  for (const std::string& formula : formulas) sizes.push_back(parse_size(formula));
  return sizes;
}

class LlamaWriter : ModelWriter {
 public:
  LlamaWriter(Model& model, LlamaPhase phase, const Dims& sizes)
      : ModelWriter(model),
        decodes_(phase == LlamaPhase::kDecode),
        sizes_(sizes),
        head_(sizes.at("hidden") / sizes.at("heads")) {}

  void write() {
    const std::string tokens = decodes_ ? "1" : "context";
    input("tokens", parse_sizes({"batch", tokens}), DataType::kInt);
    for (const char* table : {"cos", "sin"}) {
      weight(table, parse_sizes({tokens, std::to_string(head_)}));
      model_.tensors.back().is_fixed = true;
    }
    op("Constant", "scale", {}, {{"value", 1 / std::sqrt(static_cast<double>(head_))}});
    if (!decodes_) {
      const auto hidden = std::make_shared<const Tensor>(Tensor{DataType::kF32, {1}, {-HUGE_VAL}});
      op("ConstantOfShape", "hidden_scores", {},
         {{"shape", Ints(2, sizes_.at("context"))}, {"value", hidden}});
      op("Trilu", "mask", {"hidden_scores"}, {{"k", std::int64_t{1}}});
    }
    std::string x = op("Gather", "embedding",
                       {weight("embedding.weight", parse_sizes({"vocabulary", "hidden"})), "tokens"});
    for (int layer = 0; layer < sizes_.at("layers"); ++layer) x = block(fmt::format("layer{}", layer), x);
    if (!decodes_)
      x = op("Slice", "last", {x}, {{"axes", Ints{1}}, {"starts", Ints{-1}}, {"ends", Ints{INT32_MAX}}});
    model_.outputs.insert(model_.outputs.begin(),
                          {linear("logits", norm("norm", x), "hidden", "vocabulary"), model_.name});
  }

 private:
  std::string linear(const std::string& name, const std::string& x, const std::string& from,
                     const std::string& to) {
    return op("MatMul", name, {x, weight(name + ".weight", parse_sizes({from, to}))});
  }

  std::string norm(const std::string& name, const std::string& x) {
    return op("RMSNormalization", name, {x, weight(name + ".scale", parse_sizes({"hidden"}))});
  }

  std::string heads(const std::string& name, const std::string& x, const std::string& count) {
    const std::string all = linear(name, x, "hidden", fmt::format("{}*{}", head_, count));
    const std::string split = op("Reshape", name + ".split", {all}, {{"shape", Ints{0, 0, -1, head_}}});
    return op("Transpose", name + ".heads", {split}, {{"perm", Ints{0, 2, 1, 3}}});
  }

  std::string rotated(const std::string& x) {
    const auto half = [&](std::int64_t index) {
      return op(
          "Slice", fmt::format("{}.half{}", x, index), {x},
          {{"axes", Ints{3}}, {"starts", Ints{index * head_ / 2}}, {"ends", Ints{(index + 1) * head_ / 2}}});
    };
    const std::string turned = op("Concat", x + ".turned", {op("Neg", x + ".negated", {half(1)}), half(0)},
                                  {{"axis", std::int64_t{3}}});
    return op("Add", x + ".rotated",
              {op("Mul", x + ".cos", {x, "cos"}), op("Mul", x + ".sin", {turned, "sin"})});
  }

  /// Keys or values with those of earlier tokens, once for each query head. The cache is an output.
  std::string cached(const std::string& name, std::string x) {
    if (decodes_) {
      const std::string past =
          input(name + ".past", parse_sizes({"batch", "kv_heads", "context", std::to_string(head_)}));
      x = op("Concat", name + ".present", {past, x}, {{"axis", std::int64_t{2}}});
    }
    model_.outputs.push_back({x, model_.name});
    const std::int64_t repeats = sizes_.at("heads") / sizes_.at("kv_heads");
    x = op("Unsqueeze", name + ".grouped", {x}, {{"axes", Ints{2}}});
    x = op("Expand", name + ".repeated", {x}, {{"shape", Ints{1, 1, repeats, 1, 1}}});
    return op("Reshape", name + ".by_head", {x}, {{"shape", Ints{0, sizes_.at("heads"), -1, head_}}});
  }

  std::string attention(const std::string& name, const std::string& x) {
    const std::string query = rotated(heads(name + ".query", x, "heads"));
    const std::string key = rotated(heads(name + ".key", x, "kv_heads"));
    const std::string value = heads(name + ".value", x, "kv_heads");
    std::string y =
        op("Transpose", name + ".keys", {cached(name + ".key", key)}, {{"perm", Ints{0, 1, 3, 2}}});
    y = op("Mul", name + ".scaled", {op("MatMul", name + ".scores", {query, y}), "scale"});
    if (!decodes_) y = op("Add", name + ".masked", {y, "mask"});
    y = op("MatMul", name + ".context",
           {op("Softmax", name + ".softmax", {y}), cached(name + ".value", value)});
    y = op("Transpose", name + ".tokens", {y}, {{"perm", Ints{0, 2, 1, 3}}});
    y = op("Reshape", name + ".joined", {y}, {{"shape", Ints{0, 0, -1}}});
    return linear(name + ".output", y, "hidden", "hidden");
  }

  std::string mlp(const std::string& name, const std::string& x) {
    const std::string gate = linear(name + ".gate", x, "hidden", "ffn");
    const std::string up = linear(name + ".up", x, "hidden", "ffn");
    const std::string silu = op("Mul", name + ".silu", {gate, op("Sigmoid", name + ".sigmoid", {gate})});
    return linear(name + ".down", op("Mul", name + ".gated", {silu, up}), "ffn", "hidden");
  }

  std::string block(const std::string& name, const std::string& x) {
    const std::string mixed =
        op("Add", name + ".add1", {attention(name + ".attention", norm(name + ".norm1", x)), x});
    return op("Add", name + ".add2", {mlp(name + ".mlp", norm(name + ".norm2", mixed)), mixed});
  }

  bool decodes_;
  const Dims& sizes_;
  std::int64_t head_;
};

}  // namespace

Model llama_model(const std::string& name, LlamaPhase phase, const Dims& given) {
  Dims sizes = kLlamaSizes;
  for (auto& [key, size] : sizes) {
    if (given.contains(key)) size = given.at(key);
    const std::int64_t least = key == "context" && phase == LlamaPhase::kDecode ? 0 : 1;
    if (size < least) throw InputError(name, fmt::format("{} must be at least {}", key, least));
  }
  if (sizes["layers"] > kMostLayers)
    throw InputError(name, fmt::format("layers is past the limit of {}", kMostLayers));
  if (sizes["heads"] % sizes["kv_heads"] != 0)
    throw InputError(name, fmt::format("heads ({}) must be a multiple of kv_heads ({})", sizes["heads"],
                                       sizes["kv_heads"]));
  if (sizes["hidden"] % sizes["heads"] != 0 || sizes["hidden"] / sizes["heads"] % 2 != 0) {
    throw InputError(name, fmt::format("hidden ({}) must be an even multiple of heads ({})", sizes["hidden"],
                                       sizes["heads"]));
  }
  Model model{.name = name, .default_dims = kLlamaSizes, .counts_tokens = true};
  LlamaWriter(model, phase, sizes).write();
  return model;
}

}  // namespace swsim
