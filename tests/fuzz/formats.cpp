#include "tests/fuzz/formats.h"

#include <algorithm>
#include <stdexcept>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/trace/text.h"
#include "sim/athread/assembler/host_object.h"
#include "sim/compiler/primitive/primitive.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/import/workload.h"
#include "sim/graph/operators.h"
#include "sim/graph/reference.h"
#include "sim/graph/values.h"
#include "sim/run/run.h"
#include "sim/run/schedule_file.h"
#include "sim/studies/sweep/sweep_file.h"
#include "sim/studies/validate/experiments.h"
#include "sim/workloads/collective/plan.h"
#include "sim/workloads/collective/topology.h"
#include "sim/workloads/sparse/sparse_tensor.h"

namespace swsim::fuzz {
namespace {

std::string text_of(const std::string& path) {
  return read_text_file(path, Bytes{1} << 24);
}

bool is_small(const Graph& graph) {
  const auto small_window = [](const Node& node) {
    return !node.has("kernel_shape") || element_count(node.integers("kernel_shape")) <= 256;
  };
  const auto small_value = [](const Value& value) { return element_count(value.shape) <= 4096; };
  return std::all_of(graph.values.begin(), graph.values.end(), small_value) &&
         std::all_of(graph.nodes.begin(), graph.nodes.end(), small_window) &&
         std::all_of(graph.folded.begin(), graph.folded.end(), small_window);
}

/// A graph that shape inference accepts must be safe to lower and to evaluate.
void read_graph(const std::string& path) {
  const Graph graph = load_workload(path).graph;
  if (is_small(graph)) {
    lower(graph, {});
    evaluate_reference(graph, make_value_source(graph));
  }
  try {
    load_workload(path, {.batch = 3});
  } catch (const InputError&) {
    return;  // many graphs have no batch to change
  }
}

/// What the program writes, it must read back to the same text.
template <class Rewrite>
void expect_stable(const std::string& text, Rewrite rewrite) {
  try {
    if (rewrite(text) != text) throw std::logic_error("it reads back differently:\n" + text);
  } catch (const InputError& error) {
    throw std::logic_error(std::string("it does not read back: ") + error.what());
  }
}

void read_tensor(const std::string& path) {
  expect_stable(to_npy(read_tensor_file(path)),
                [&](const std::string& bytes) { return to_npy(parse_npy(bytes, path)); });
}

void read_trace(const std::string& path) {
  expect_stable(write_trace(load_trace(path)),
                [&](const std::string& text) { return write_trace(parse_trace(text, path)); });
}

void read_assembly(const std::string& path) {
  const std::string text = text_of(path);
  for (const auto origin : {athread::Origin::kWritten, athread::Origin::kCompiled})
    athread::host_assembly(text, path, origin, athread::assemble(text, path, origin));
}

std::vector<std::string> npy_samples() {
  return {to_npy({DataType::kF32, {2, 3}, {1, 2, 3, 4, 5, 6}}), to_npy({DataType::kInt, {}, {7}}),
          to_npy({DataType::kBool, {2}, {0, 1}}), to_npy({DataType::kF64, {0, 2}, {}})};
}

std::vector<std::string> trace_samples() {
  const auto workload = open_workload("tests/fuzz/seeds/traced.yaml");
  const Program program = workload->compile(load_config(), {}).program;
  return {write_trace(program), write_assembly(program, load_config())};
}

}  // namespace

std::vector<Format> all_formats() {
  const std::string seeds = "tests/fuzz/seeds/";
  const std::string onnx = "/usr/share/libonnx-testdata/data/";
  return {
      {"graph", ".yaml", {seeds + "graph-*.yaml"}, mutate_text, read_graph, 3},
      {"workload",
       ".yaml",
       {"workloads/*.yaml"},
       mutate_text,
       [](const std::string& path) { open_workload(path); },
       2},
      {"onnx", ".onnx", {onnx + "*/*/model.onnx"}, mutate_onnx, read_graph, 10},
      {"pb", ".pb", {onnx + "node/test_[c-m]*/*/input_0.pb"}, mutate_bytes, read_tensor, 3},
      {"npy", ".npy", {}, mutate_text, read_tensor, 3, npy_samples},
      {"topology", ".csv", {seeds + "topology-*.csv"}, mutate_text, read_graph, 3},
      {"config",
       ".yaml",
       {"configs/*.yaml", seeds + "config.yaml"},
       mutate_text,
       [](const std::string& path) { load_config(path); }},
      {"trace", ".trace", {}, mutate_text, read_trace, 1, trace_samples},
      {"assembly", ".s", {seeds + "slave-*.s"}, mutate_text, read_assembly, 4},
      {"listing", ".s", {}, mutate_text, read_assembly, 1, [] { return std::vector{trace_samples()[1]}; }},
      {"schedule",
       ".yaml",
       {seeds + "schedule.yaml"},
       mutate_text,
       [](const std::string& path) { load_schedule(path); }},
      {"sweep",
       ".yaml",
       {seeds + "sweep.yaml"},
       mutate_text,
       [](const std::string& path) { parse_sweep(text_of(path), path); }},
      {"measured",
       ".csv",
       {seeds + "measured-*.csv"},
       mutate_text,
       [](const std::string& path) { validation::read_table(text_of(path), path); }},
      {"plan",
       ".json",
       {seeds + "plan-*.json"},
       mutate_text,
       [](const std::string& path) { collective::read_plan(path); }},
      {"links",
       ".txt",
       {seeds + "links-*.txt"},
       mutate_text,
       [](const std::string& path) { collective::read_topology(path); }},
      {"sparse",
       ".tns",
       {seeds + "sparse-*.tns"},
       mutate_text,
       [](const std::string& path) { sparse::parse_tensor(text_of(path), path); },
       3},
      {"job-log",
       ".txt",
       {seeds + "job-log.txt"},
       mutate_text,
       [](const std::string& path) { validation::read_job_log(text_of(path), path); }},
  };
}

}  // namespace swsim::fuzz
