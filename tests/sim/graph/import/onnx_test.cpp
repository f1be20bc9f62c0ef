#include "sim/graph/import/tensor_file.h"
#include "tests/sim/graph/import/onnx_text.h"

namespace swsim::test {
namespace {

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

TEST_CASE("a model and its weights may both be links into one cache folder") {
  const ImportFolder folder;
  const std::string two = std::string("..\0\0\0\x40", 6);
  folder.write("blobs/a1", with_external_weight("model.onnx_data"));
  folder.write("blobs/b2", two);
  folder.write("private/c3", two);
  for (const std::string weights : {"blobs/b2", "private/c3"}) {
    const std::string snapshot = folder.path("snapshots/" + weights.substr(0, 1));
    std::filesystem::create_directories(snapshot);
    std::filesystem::create_symlink("../../blobs/a1", snapshot + "/model.onnx");
    std::filesystem::create_symlink("../../" + weights, snapshot + "/model.onnx_data");
  }
  CHECK(first_output(load_workload(folder.path("snapshots/b/model.onnx"))) == std::vector{-2.0});
  CHECK_THAT(refusal([&] { load_workload(folder.path("snapshots/p/model.onnx")); }),
             contains("through a link"));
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

TEST_CASE("sizes without names are not one size") {
  const std::string open = GENERATE("None", "?", "-1", "", "unknown");
  const std::string bytes =
      onnx_bytes(onnx_node("Relu", "x", "y") + onnx_input("x", {open, "3", open, open}));
  CHECK_THAT(refusal([&] { load_onnx(bytes, "m.onnx"); }), contains("--dim x.2=N"));
  const Dims image = {{"x.2", 5}, {"x.3", 7}};
  CHECK(output_shape(load_onnx(bytes, "m.onnx", {.dims = image})) == Shape{1, 3, 5, 7});
  CHECK(output_shape(load_onnx(bytes, "m.onnx", {.batch = 2, .dims = image})) == Shape{2, 3, 5, 7});
}

TEST_CASE("leading sizes without names are the batch only where they hold the same samples") {
  const ImportFolder folder;
  const auto rows = [&](std::int64_t count) {
    return folder.write(std::to_string(count) + ".npy",
                        to_npy({DataType::kF32, {count, 2}, std::vector(2 * count, 1.0)}));
  };
  const std::string inputs = onnx_input("a", {"", "2"}) + onnx_input("b", {"", "2"});
  const std::string sum = onnx_bytes(inputs + onnx_node("Add", "a b", "y"));
  CHECK(output_shape(load_onnx(sum, "m.onnx", {.batch = 4})) == Shape{4, 2});
  CHECK(output_shape(load_onnx(sum, "m.onnx", {.dims = {{"batch", 4}}})) == Shape{4, 2});
  CHECK(load_onnx(sum, "m.onnx", {.inputs = {{"b", rows(3)}}}).graph.shape(0) == Shape{3, 2});
  const std::string pairs =
      onnx_bytes(inputs + onnx_node("Gemm", "a b", "y", "attribute {name: 'transB' i: 1}"));
  CHECK(output_shape(load_onnx(pairs, "m.onnx", {.inputs = {{"a", rows(3)}, {"b", rows(5)}}})) ==
        Shape{3, 5});
  CHECK_THAT(refusal([&] { load_onnx(pairs, "m.onnx", {.batch = 4}); }), contains("--dim b.0=N"));
}

TEST_CASE("a size may be a formula of others, and a cache may be empty") {
  const std::string bytes =
      onnx_bytes(onnx_input("x", {"1", "tokens"}) + onnx_input("cache", {"1", "past"}) +
                 onnx_input("mask", {"1", "past + tokens"}) +
                 onnx_node("Concat", "cache x", "all", "attribute {name: 'axis' i: 1}") +
                 onnx_node("Add", "all mask", "y"));
  const auto shape = [&](const Dims& dims) {
    return output_shape(load_onnx(bytes, "m.onnx", {.dims = dims}));
  };
  CHECK(shape({{"tokens", 3}, {"past", 9}}) == Shape{1, 12});
  CHECK(shape({{"tokens", 3}, {"past", 0}}) == Shape{1, 3});
  CHECK(shape({{"tokens", 3}, {"past + tokens", 7}}) == Shape{1, 7});
  CHECK_THAT(refusal([&] { shape({{"tokens", 0}, {"past", 0}}); }), contains("nothing to compute"));
}

TEST_CASE("formulas are read as Python reads them") {
  const auto value = [](const std::string& text) {
    return bind_sizes({parse_size(text)}, {{"h", 7}, {"a-b", 2}}, "")[0];
  };
  CHECK(value("((h - 1)//2) + 1") == 4);
  CHECK(value("2*h + 3*h**2") == 161);
  CHECK(value("floor(h/2) + ceiling(h/2)*Max(1, h % 4, 2)") == 15);
  CHECK(value("h-1") == 6);
  CHECK(value("a-b") == 2);
  CHECK_THAT(refusal([&] { value("h/2"); }), contains("3.5"));
  CHECK_THAT(refusal([&] { value("h + w"); }), contains("--dim w=N") && contains("--dim 'h + w=N'"));
  CHECK_THAT(refusal([&] { value("it's $(wide)"); }), contains(R"(--dim 'it'\''s $(wide)=N')"));
}

TEST_CASE("constants are folded in the types that the file states") {
  const auto cast = [](const char* from, const char* to, int type) {
    return onnx_node("Cast", from, to, "attribute {name: 'to' i: " + std::to_string(type) + "}");
  };
  // 0.7f times 10 is 7 in FP32, and 6.99999988 in FP64.
  const std::string head =
      onnx_input("x", {}) + onnx_float("a", "0.7") + onnx_float("b", "10") + onnx_node("Floor", "p", "y");
  const std::string narrow = onnx_bytes(head + onnx_node("Mul", "a b", "p"));
  const std::string wide =
      onnx_bytes(head + cast("a", "c", 11) + cast("b", "d", 11) + onnx_node("Mul", "c d", "p"));
  for (const DataType dtype : {DataType::kF32, DataType::kF64}) {
    CHECK(first_output(load_onnx(narrow, "m.onnx", {.dtype = dtype})) == std::vector{7.0});
    CHECK(first_output(load_onnx(wide, "m.onnx", {.dtype = dtype})) == std::vector{6.0});
  }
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
