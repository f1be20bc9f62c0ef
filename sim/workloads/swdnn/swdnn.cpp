#include "sim/workloads/swdnn/swdnn.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/workloads/swdnn/conv_plan.h"

namespace swsim {
namespace {

int choose(const Node& node, const char* kind, const std::string& word,
           const std::vector<std::string>& known) {
  const auto found = std::find(known.begin(), known.end(), lower_case(word));
  if (found == known.end()) throw InputError(node.place, unknown_word(kind, word, known));
  return static_cast<int>(found - known.begin());
}

void refuse_what_plans_lack(const Graph& graph, const Node& node) {
  const auto require = [&](bool holds, const char* what) {
    if (!holds) throw InputError(node.place, fmt::format("swDNN's plans {}; or leave out 'schedule'", what));
  };
  const auto all = [&](const char* key, std::int64_t wanted) {
    const std::vector<std::int64_t>& values = node.integers(key);
    return std::all_of(values.begin(), values.end(), [&](std::int64_t value) { return value == wanted; });
  };
  require(node.op == "Conv" && graph.shape(node.inputs[0]).size() == 4, "are for a two-dimensional Conv");
  require(graph.nodes.size() == 1 && graph.outputs == node.outputs,
          "keep a layout of their own, so the Conv must be the workload's only node and output");
  require(graph.dtype == DataType::kF64, "are FP64 only: write 'dtype: f64'");
  require(node.inputs.size() < 3 || node.inputs[2] == kAbsent, "add no bias");
  require(all("strides", 1) && all("dilations", 1), "need strides and dilations of 1");
  require(all("pads", 0), "do not pad");
  require(node.integer("group") == 1, "need a group of 1");
  require(node.has("schedule.plan"), "are chosen by name: give a 'plan'");
}

swdnn::Conv pinned_conv(const Graph& graph, const Node& node) {
  const Shape& filter = graph.shape(node.inputs[1]);
  const Shape& output = graph.shape(node.outputs[0]);
  const int plan =
      choose(node, "plan", node.text("schedule.plan"), {swdnn::kPlanNames.begin(), swdnn::kPlanNames.end()});
  swdnn::Conv conv{.plan = static_cast<swdnn::Plan>(plan),
                   .batch = output[0],
                   .in_channels = filter[1],
                   .out_channels = output[1],
                   .out_rows = output[2],
                   .out_columns = output[3],
                   .filter_rows = filter[2],
                   .filter_columns = filter[3]};
  if (node.has("schedule.kernel")) {
    conv.kernel = static_cast<swdnn::MicroKernel>(
        choose(node, "kernel", node.text("schedule.kernel"), {"released", "tuned"}));
  }
  if (node.has("schedule.column_block")) {
    conv.column_block = node.integer("schedule.column_block");
    if (conv.column_block < 1) throw InputError(node.place, "column_block must be at least 1");
  }
  return conv;
}

/// Calls `visit` with each element's index in a row-major tensor, and where `place` puts it.
template <class Place, class Visit>
void for_each_element(const Shape& shape, Place place, Visit visit) {
  std::int64_t index = 0;
  for (std::int64_t n = 0; n < shape[0]; ++n) {
    for (std::int64_t c = 0; c < shape[1]; ++c) {
      for (std::int64_t h = 0; h < shape[2]; ++h) {
        for (std::int64_t w = 0; w < shape[3]; ++w) visit(index++, place(shape, n, c, h, w));
      }
    }
  }
}

struct ActivationPlace {
  bool image;
  std::int64_t lanes;

  std::int64_t operator()(const Shape& shape, std::int64_t n, std::int64_t c, std::int64_t h,
                          std::int64_t w) const {
    if (!image) return ((h * shape[3] + w) * shape[1] + c) * shape[0] + n;
    return (((h * (shape[0] / lanes) + n / lanes) * shape[1] + c) * shape[3] + w) * lanes + n % lanes;
  }
};

std::int64_t weight_place(const Shape& shape, std::int64_t out, std::int64_t in, std::int64_t h,
                          std::int64_t w) {
  return ((h * shape[3] + w) * shape[0] + out) * shape[1] + in;
}

template <class Place>
void pack_tensor(const Tensor& tensor, Place place, std::span<double> array) {
  for_each_element(tensor.shape, place,
                   [&](std::int64_t from, std::int64_t to) { array[to] = tensor.data[from]; });
}

}  // namespace

bool pins_swdnn_plan(const Node& node) {
  return (node.has("schedule.plan") && node.text("schedule.plan") != "winograd") ||
         node.has("schedule.column_block") || node.has("schedule.kernel");
}

Compiled compile_swdnn(const Graph& graph, const Node& node, const ValueSource& values,
                       const Config& config) {
  refuse_what_plans_lack(graph, node);
  const swdnn::Conv conv = swdnn::fit_conv(config, pinned_conv(graph, node), node.place);
  Compiled compiled{.program = swdnn::conv_program(config, conv)};
  compiled.program.launches[0].name = node.name;
  const Kernel& kernel = compiled.program.kernels[0];
  compiled.kernels = {{.nodes = {node.name},
                       .ops = {node.op},
                       .tile = {{"column_block", conv.column_block}},
                       .macs = conv.macs(),
                       .ldm_bytes = kernel.ldm_bytes,
                       .reasons = {fmt::format(
                           "pinned to {} with the {} micro-kernel, so the cost model was not asked",
                           kernel.name, conv.kernel == swdnn::MicroKernel::kTuned ? "tuned" : "released")}}};

  const ActivationPlace place{conv.plan == swdnn::Plan::kImage, config.cpe.vector_lanes};
  compiled.pack = [values, place, inputs = node.inputs](HostMemory& memory) {
    pack_tensor(*values(inputs[0]), place, memory.as<double>(swdnn::kInputArray));
    pack_tensor(*values(inputs[1]), weight_place, memory.as<double>(swdnn::kWeightArray));
  };
  compiled.unpack = [place, shape = graph.shape(node.outputs[0])](const HostMemory& memory) {
    const std::span<const double> array = memory.as<double>(swdnn::kOutputArray);
    std::vector<Tensor> outputs = {{DataType::kF64, shape, {}}};
    outputs[0].data.resize(array.size());
    for_each_element(shape, place,
                     [&](std::int64_t to, std::int64_t from) { outputs[0].data[to] = array[from]; });
    return outputs;
  };
  return compiled;
}

}  // namespace swsim
