#include <span>

#include "models/base/embedded.h"
#include "models/base/text.h"
#include "models/base/yaml.h"
#include "sim/studies/validate/experiments.h"

namespace swsim {

std::span<const EmbeddedFile> embedded_figures();

namespace validation {
namespace {

using Measurements = std::vector<Measurement>;

std::int64_t key_number(const YamlNode& node) {
  return parse_integer(node.key).value_or(0);
}

Measurements table2_figures(const YamlNode& figures) {
  Measurements all;
  for (const YamlNode& direction : figures.map()) {
    for (const YamlNode& block : direction.map())
      all.push_back({swdnn_table2(direction.key == "put", key_number(block)), block.real()});
  }
  return all;
}

Measurements table3_figures(const YamlNode& figures) {
  Measurements all;
  for (const YamlNode& row : figures.list()) {
    // The table gives no batch or image size; these are those of the paper's sweeps.
    const swdnn::Conv conv{
        .plan = row.at("plan").text() == "image" ? swdnn::Plan::kImage : swdnn::Plan::kBatch,
        .batch = 128,
        .in_channels = row.at("Ni").integer(),
        .out_channels = row.at("No").integer(),
        .out_rows = 64,
        .out_columns = 64,
        .column_block = row.at("column_block").integer(),
        .groups = 1};
    all.push_back({swdnn_table3(conv), row.at("gflops").real()});
  }
  return all;
}

Measurements dma_figures(const YamlNode& figures) {
  Measurements all;
  for (const YamlNode& curve : figures.list()) {
    const bool strided = curve.at("pattern").text() == "strided";
    const bool put = curve.at("direction").text() == "put";
    const auto cpes = static_cast<int>(curve.at("cpes").integer());
    for (const YamlNode& size : curve.at("by_bytes").map())
      all.push_back({swcaffe_dma(strided, put, cpes, key_number(size)), size.real()});
  }
  return all;
}

Measurements gemm_figures(const YamlNode& figures) {
  Measurements all;
  for (const YamlNode& n : figures.map()) {
    for (const YamlNode& row : n.list()) {
      all.push_back(
          {ldm_gemm(row.list()[0].integer(), row.list()[1].integer(), key_number(n)), row.list()[2].real()});
    }
  }
  return all;
}

Measurements overlap_figures(const YamlNode& figures) {
  using enum OverlapProbe::Coupling;
  const double dma = figures.at("dma alone").real();
  const double compute_share = figures.at("compute alone").real() / dma;
  Measurements all;
  for (const auto& [name, coupling] :
       {std::pair{"free-running", kNone}, {"barrier", kBarrier}, {"broadcasts", kBroadcasts}}) {
    all.push_back({overlap(name, coupling, compute_share), figures.at(name).real() / dma});
  }
  return all;
}

Measurements triad_figures(const YamlNode& figures) {
  return {{stream_triad(true), figures.at("dma").real()}, {stream_triad(false), figures.at("direct").real()}};
}

Measurements hpcg_figures(const YamlNode& figures) {
  return {{private_streams(), figures.real()}};
}

Measurements strided_figures(const YamlNode& figures) {
  Measurements all;
  for (const YamlNode& gap : figures.map()) {
    for (const YamlNode& block : gap.map()) {
      all.push_back(
          {thesis_strided_dma(key_number(block), key_number(gap) * key_number(block), 10), block.real()});
    }
  }
  return all;
}

/// Rows of three sizes and a figure.
template <Experiment (*kExperiment)(std::int64_t, std::int64_t, std::int64_t)>
Measurements figures_by_sizes(const YamlNode& figures) {
  Measurements all;
  for (const YamlNode& row : figures.list()) {
    const auto& cells = row.list();
    all.push_back({kExperiment(cells[0].integer(), cells[1].integer(), cells[2].integer()), cells[3].real()});
  }
  return all;
}

Experiment swatop_on_16(std::int64_t batch, std::int64_t in_channels, std::int64_t out_channels) {
  return swatop_conv(batch, in_channels, out_channels, 16);
}

}  // namespace

std::vector<MeasurementSet> published_sets() {
  const EmbeddedFile& file = embedded_figures().front();
  const YamlNode root = parse_yaml(file.contents, std::string(file.name));
  const auto set = [&](const char* name, Measurements (*read)(const YamlNode&), bool reference = false) {
    const YamlNode& node = root.at(name);
    return MeasurementSet{name, node.at("source").text(), node.at("unit").text(), read(node.at("figures")),
                          reference};
  };
  return {set("ldm_gemm", gemm_figures),
          set("swcaffe_dma", dma_figures),
          set("swdnn_table2", table2_figures),
          set("swdnn_table3", table3_figures),
          set("overlap", overlap_figures),
          set("stream_triad", triad_figures),
          set("hpcg", hpcg_figures),
          set("thesis_strided_dma", strided_figures),
          set("swatop_conv", figures_by_sizes<swatop_on_16>, true),
          set("swgemm_sgemm", figures_by_sizes<swgemm_sgemm>, true),
          set("thesis_lstm_fusion", figures_by_sizes<thesis_lstm_fusion>, true)};
}

}  // namespace validation
}  // namespace swsim
