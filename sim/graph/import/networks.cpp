#include "sim/graph/import/networks.h"

#include <fmt/core.h>

#include "sim/graph/import/llama.h"
#include "sim/graph/import/model_writer.h"

namespace swsim {
namespace {

/// A tensor, and the size of the axis that the next layer contracts.
struct Activation {
  std::string name;
  std::int64_t channels = 0;
};

class NetworkWriter : public ModelWriter {
 public:
  explicit NetworkWriter(Model& model, bool batch_norm = true) : ModelWriter(model), batch_norm_(batch_norm) {
    model_.default_dims["batch"] = 1;
  }

  Activation image() { return {input("image", {parse_size("batch"), {3}, {224}, {224}}), 3}; }

  /// Padded so that stride 1 keeps the size.
  Activation conv(const std::string& name, const Activation& x, std::int64_t filters, std::int64_t size,
                  std::int64_t stride = 1, std::int64_t group = 1) {
    std::vector<std::string> inputs = {
        x.name, weight(name + ".weight", fixed_sizes({filters, x.channels / group, size, size}))};
    if (!batch_norm_) inputs.push_back(weight(name + ".bias", {{filters}}));
    op("Conv", name, inputs, {{"strides", Ints(2, stride)}, {"pads", Ints(4, size / 2)}, {"group", group}});
    if (!batch_norm_) return {name, filters};
    inputs = {name};
    for (const char* parameter : {"scale", "bias", "mean", "variance"}) {
      inputs.push_back(weight(name + ".bn." + parameter, {{filters}}));
    }
    return {op("BatchNormalization", name + ".bn", inputs), filters};
  }

  Activation relu(const Activation& x) { return {op("Relu", x.name + ".relu", {x.name}), x.channels}; }

  Activation relu6(const Activation& x) {
    return {op("Clip", x.name + ".relu6", {x.name}, {{"min", 0.0}, {"max", 6.0}}), x.channels};
  }

  Activation add(const std::string& name, const Activation& a, const Activation& b) {
    return {op("Add", name, {a.name, b.name}), a.channels};
  }

  Activation max_pool(const std::string& name, const Activation& x, std::int64_t size, std::int64_t pad) {
    return {op("MaxPool", name, {x.name},
               {{"kernel_shape", Ints(2, size)}, {"strides", Ints(2, 2)}, {"pads", Ints(4, pad)}}),
            x.channels};
  }

  Activation dense(const std::string& name, const Activation& x, std::int64_t outputs) {
    return {
        op("Gemm", name,
           {x.name, weight(name + ".weight", {{outputs}, {x.channels}}), weight(name + ".bias", {{outputs}})},
           {{"transB", std::int64_t{1}}}),
        outputs};
  }

  void classify(const Activation& features) {
    const std::string pooled = op("Flatten", "flatten", {op("GlobalAveragePool", "pool", {features.name})});
    op("Softmax", "probabilities", {dense("fc", {pooled, features.channels}, 1000).name});
  }

  Activation linear(const std::string& name, const Activation& x, std::int64_t outputs) {
    op("MatMul", name, {x.name, weight(name + ".weight", {{x.channels}, {outputs}})});
    return {op("Add", name + ".biased", {name, weight(name + ".bias", {{outputs}})}), outputs};
  }

  Activation layer_norm(const std::string& name, const Activation& x) {
    return {op("LayerNormalization", name,
               {x.name, weight(name + ".scale", {{x.channels}}), weight(name + ".bias", {{x.channels}})},
               {{"epsilon", 1e-12}}),
            x.channels};
  }

 private:
  bool batch_norm_;
};

Activation bottleneck(NetworkWriter& w, const std::string& name, const Activation& x, std::int64_t width,
                      std::int64_t stride) {
  Activation y = w.relu(w.conv(name + ".conv1", x, width, 1));
  y = w.relu(w.conv(name + ".conv2", y, width, 3, stride));
  y = w.conv(name + ".conv3", y, 4 * width, 1);
  const Activation shortcut =
      x.channels == y.channels ? x : w.conv(name + ".shortcut", x, y.channels, 1, stride);
  return w.relu(w.add(name + ".add", y, shortcut));
}

/// He et al., CVPR 2016, with the stride on the 3 x 3 convolution ("version 1.5").
void describe_resnet50(NetworkWriter w) {
  Activation x = w.max_pool("maxpool", w.relu(w.conv("conv1", w.image(), 64, 7, 2)), 3, 1);
  constexpr int kBlocks[] = {3, 4, 6, 3};
  for (int stage = 0; stage < 4; ++stage) {
    for (int block = 0; block < kBlocks[stage]; ++block) {
      x = bottleneck(w, fmt::format("layer{}.{}", stage + 1, block), x, 64 << stage,
                     stage > 0 && block == 0 ? 2 : 1);
    }
  }
  w.classify(x);
}

/// Simonyan and Zisserman, ICLR 2015, configuration D.
void describe_vgg16(Model& model, const Dims&) {
  NetworkWriter w(model, false);
  Activation x = w.image();
  for (int stage = 1; stage <= 5; ++stage) {
    for (int layer = 1; layer <= (stage <= 2 ? 2 : 3); ++layer) {
      x = w.relu(w.conv(fmt::format("conv{}_{}", stage, layer), x, std::min(32 << stage, 512), 3));
    }
    x = w.max_pool(fmt::format("pool{}", stage), x, 2, 0);
  }
  x = {w.op("Flatten", "flatten", {x.name}), x.channels * 7 * 7};
  x = w.relu(w.dense("fc7", w.relu(w.dense("fc6", x, 4096)), 4096));
  w.op("Softmax", "probabilities", {w.dense("fc8", x, 1000).name});
}

/// Sandler et al., CVPR 2018, at width 1.
void describe_mobilenetv2(Model& model, const Dims&) {
  struct Stage {
    std::int64_t expansion, channels, blocks, stride;
  };
  constexpr Stage kStages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                               {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
  NetworkWriter w(model);
  Activation x = w.relu6(w.conv("stem", w.image(), 32, 3, 2));
  int count = 0;
  for (const Stage& stage : kStages) {
    for (int block = 0; block < stage.blocks; ++block) {
      const std::string name = fmt::format("block{}", ++count);
      Activation y =
          stage.expansion == 1 ? x : w.relu6(w.conv(name + ".expand", x, stage.expansion * x.channels, 1));
      y = w.relu6(w.conv(name + ".depthwise", y, y.channels, 3, block == 0 ? stage.stride : 1, y.channels));
      y = w.conv(name + ".project", y, stage.channels, 1);
      x = block == 0 ? y : w.add(name + ".add", y, x);
    }
  }
  w.classify(w.relu6(w.conv("head", x, 1280, 1)));
}

Activation self_attention(NetworkWriter& w, const std::string& name, const Activation& x) {
  const auto heads = [&](const std::string& part, const Ints& permutation) {
    const std::string projected = w.linear(name + part, x, x.channels).name;
    const std::string split =
        w.op("Reshape", name + part + ".split", {projected}, {{"shape", Ints{0, 0, 12, 64}}});
    return w.op("Transpose", name + part + ".heads", {split}, {{"perm", permutation}});
  };
  std::string y =
      w.op("MatMul", name + ".scores", {heads(".query", {0, 2, 1, 3}), heads(".key", {0, 2, 3, 1})});
  y = w.op("Softmax", name + ".softmax", {w.op("Mul", name + ".scaled", {y, "score_scale"})});
  y = w.op("MatMul", name + ".context", {y, heads(".value", {0, 2, 1, 3})});
  y = w.op("Transpose", name + ".tokens", {y}, {{"perm", Ints{0, 2, 1, 3}}});
  y = w.op("Reshape", name + ".joined", {y}, {{"shape", Ints{0, 0, -1}}});
  return w.linear(name + ".output", {y, x.channels}, x.channels);
}

/// Devlin et al., NAACL 2019: the embeddings and the encoder, on unpadded sequences.
void describe_bert_base(Model& model, const Dims&) {
  constexpr std::int64_t kHidden = 768;
  NetworkWriter w(model);
  model.default_dims["seq"] = 128;
  const Size seq = parse_size("seq");
  const auto embed = [&](const std::string& name, std::int64_t entries) {
    const std::string ids = w.input(name + "_ids", {parse_size("batch"), seq}, DataType::kInt);
    return Activation{w.op("Gather", name, {w.weight(name + ".weight", {{entries}, {kHidden}}), ids}),
                      kHidden};
  };
  w.op("Constant", "score_scale", {}, {{"value", 0.125}});
  Activation x = w.add("positioned", embed("token", 30522), {w.weight("position.weight", {seq, {kHidden}})});
  x = w.layer_norm("embedding.norm", w.add("embedding", x, embed("segment", 2)));
  for (int layer = 0; layer < 12; ++layer) {
    const std::string name = fmt::format("layer{}", layer);
    x = w.layer_norm(name + ".norm1", w.add(name + ".add1", self_attention(w, name + ".attention", x), x));
    Activation y = w.linear(name + ".up", x, 4 * kHidden);
    y.name = w.op("Gelu", name + ".gelu", {y.name});
    x = w.layer_norm(name + ".norm2", w.add(name + ".add2", w.linear(name + ".down", y, kHidden), x));
  }
}

}  // namespace

const std::vector<Network>& builtin_networks() {
  static const std::vector<Network> networks = {
      {"resnet50", "ResNet-50 with BatchNormalization nodes",
       [](Model& model, const Dims&) { describe_resnet50(NetworkWriter(model)); }},
      {"resnet50-folded", "ResNet-50 as exporters save it, with BatchNormalization already folded",
       [](Model& model, const Dims&) { describe_resnet50(NetworkWriter(model, false)); }},
      {"vgg16", "VGG-16", describe_vgg16},
      {"mobilenetv2", "MobileNetV2 with BatchNormalization nodes", describe_mobilenetv2},
      {"bert-base", "BERT-base: the embeddings and 12 encoder layers on 128 tokens", describe_bert_base},
      {"llama-prefill", "A whole 1B Llama on a prompt of 2048 tokens, up to the next token's logits",
       [](Model& model, const Dims& given) { model = llama_model(model.name, LlamaPhase::kPrefill, given); }},
      {"llama-decode", "A whole 1B Llama on one new token, with 2048 in its cache",
       [](Model& model, const Dims& given) { model = llama_model(model.name, LlamaPhase::kDecode, given); }},
  };
  return networks;
}

}  // namespace swsim
