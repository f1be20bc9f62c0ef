// Small ONNX files, written in protobuf's text form.
#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

#include "tests/sim/graph/import/helpers.h"

namespace swsim::test {
namespace {

std::string onnx_bytes(const std::string& graph) {
  onnx::ModelProto model;
  REQUIRE(google::protobuf::TextFormat::ParseFromString(
      "opset_import {version: 17} graph {" + graph + " output {name: 'y'}}", &model));
  return model.SerializeAsString();
}

std::string tensor_info(const std::string& name, const std::string& dims, int type = 1) {
  return "{name: '" + name + "' type {tensor_type {elem_type: " + std::to_string(type) + " shape {" + dims +
         "}}}} ";
}

std::string with_external_weight(const std::string& location) {
  return onnx_bytes(
      "node {op_type: 'Neg' input: 'w' output: 'y'} initializer {name: 'w' dims: 1 data_type: 1 "
      "data_location: EXTERNAL external_data {key: 'offset' value: '2'} "
      "external_data {key: 'location' value: '" +
      location + "'}}");
}

TEST_CASE("external data stays in the model's folder") {
  const ImportFolder folder;
  const std::string two = std::string("..\0\0\0\x40", 6);
  const std::string inside = folder.write("model/data/w.bin", two);
  const std::string outside = folder.write("model-2/w.bin", two);
  std::filesystem::create_symlink(outside, folder.path("model/link.bin"));
  std::filesystem::create_symlink(inside, folder.path("model/near.bin"));
  std::filesystem::create_directory_symlink(folder.path("model-2"), folder.path("model/door"));
  const auto model = [&](const std::string& location) {
    return folder.write("model/m.onnx", with_external_weight(location));
  };

  CHECK(first_output(load_workload(model("data/w.bin"))) == std::vector{-2.0});
  CHECK(first_output(load_workload(model("near.bin"))) == std::vector{-2.0});
  CHECK(workload_files(model("data/w.bin")) == std::vector{folder.path("model/m.onnx"), inside});
  for (const std::string& location :
       std::vector<std::string>{"../model-2/w.bin", "data/../../absent", outside, "link.bin", "door/w.bin"}) {
    CHECK_THAT(refusal([&] { load_workload(model(location)); }), contains("leaves the model's folder"));
  }
  CHECK(workload_files(model("missing/../link.bin")).size() == 1);
  CHECK_THAT(refusal([&] { load_workload(model("data")); }), contains("not a regular file"));
  folder.write("model/short.bin", "abcde");
  CHECK_THAT(refusal([&] { load_workload(model("short.bin")); }), contains("cut short"));
}

TEST_CASE("an absent weight file gives random weights, with a notice") {
  const ImportFolder folder;
  const Graph graph = load_workload(folder.write("m.onnx", with_external_weight("absent.bin"))).graph;
  std::string notice;
  evaluate_reference(graph,
                     make_value_source(graph, {.notice = [&](const std::string& text) { notice = text; }}));
  CHECK_THAT(notice, contains("'w'") && contains("random"));
}

TEST_CASE("a Reshape whose target has no data takes the declared shape") {
  const std::string graph =
      "node {op_type: 'Reshape' input: ['x', 's'] output: 'y'} initializer {name: 's' dims: 2 data_type: 7} "
      "input " +
      tensor_info("x", "dim {dim_param: 'N'} dim {dim_value: 2} dim {dim_value: 3}");
  const std::string declared = "value_info " + tensor_info("y", "dim {dim_param: 'N'} dim {dim_value: 6}");
  CHECK(output_shape(load_onnx(onnx_bytes(graph + declared), "m.onnx", {.batch = 5})) == Shape{5, 6});
  CHECK_THAT(refusal([&] { load_onnx(onnx_bytes(graph), "m.onnx"); }), contains("compile time"));
}

TEST_CASE("only the batch has a default size") {
  const std::string bytes = onnx_bytes("node {op_type: 'Relu' input: 'x' output: 'y'} input " +
                                       tensor_info("x", "dim {} dim {dim_param: 'seq'}", 11));
  CHECK_THAT(refusal([&] { load_onnx(bytes, "m.onnx"); }), contains("--dim seq="));
  const Workload workload = load_onnx(bytes, "m.onnx", {.dims = {{"seq", 3}}});
  CHECK(output_shape(workload) == Shape{1, 3});
  CHECK(workload.graph.dtype == DataType::kF64);
  CHECK_THAT(workload.notices.at(0), contains("--batch"));
}

TEST_CASE("another tool's attribute is ignored, but a misspelt one is refused") {
  const auto load = [](const std::string& name) {
    return load_onnx(onnx_bytes("node {op_type: 'Elu' input: 'x' output: 'y' attribute {name: '" + name +
                                "' i: 2}} input " + tensor_info("x", "")),
                     "m.onnx");
  };
  CHECK_THAT(load("act_size").notices.at(0), contains("'act_size'"));
  CHECK_THAT(refusal([&] { load("Alpha"); }), contains("'alpha'"));
}

TEST_CASE("a damaged or oversized ONNX file is refused") {
  const auto cause = [](const std::string& bytes) { return refusal([&] { load_onnx(bytes, "m.onnx"); }); };
  const std::string whole = with_external_weight("w.bin");
  CHECK_THAT(cause(whole.substr(0, whole.size() / 2)), contains("cut short"));
  CHECK_THAT(cause(""), contains("no graph"));
  CHECK_THAT(cause("version https://git-lfs.github.com/spec/v1"), contains("Git LFS"));
  CHECK_THAT(cause(onnx_bytes("initializer {name: 'y' dims: 2 data_type: 1 raw_data: 'abc'}")),
             contains("3 bytes"));
  onnx::ModelProto model;
  for (int i = 0; i <= 100'000; ++i) model.mutable_graph()->add_node();
  CHECK_THAT(cause(model.SerializeAsString()), contains("100000 nodes"));
}

}  // namespace
}  // namespace swsim::test
