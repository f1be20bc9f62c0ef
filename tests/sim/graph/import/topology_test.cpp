#include "tests/sim/graph/import/helpers.h"

namespace swsim::test {
namespace {

const std::string kConvHeader =
    "Layer name, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, Strides,";
constexpr std::int64_t kRowMacs = 4 * 6 * 3 * 2 * 5 * 7;  // of "a,10,12,3,2,5,7,2"

std::int64_t table_macs(const std::string& text) {
  return graph_macs(load_topology(text, "t.csv").graph);
}

std::string table_refusal(const std::string& text) {
  return refusal([&] { table_macs(text); });
}

TEST_CASE("a table gives one result however it is saved") {
  const std::string text =
      GENERATE_COPY(kConvHeader + "\na,10,12,3,2,5,7,2,\n", std::string("a,10,12,3,2,5,7,2"),
                    std::string("a 10 12  3 2 5 7 2\n"),
                    "\xEF\xBB\xBFMy net, version 2, 2024\r\n\r\n" + kConvHeader +
                        "\r\n,,,\r\nStage 1,\r\na,10.0,12,3,2,5,7,2,# note\r\n",
                    std::string("name;ifmap height;ifmap width;filter height;filter "
                                "width;channels;filters;stride\na;10,0;12;3;2;5;7;2"),
                    std::string("Layer,IFMAP Width,IFMAP Width,Filter Height,Filter Width,Channels,Num "
                                "Filter,Strides\na,10,12,3,2,5,7,2"),
                    std::string("Layer,Strides,Channels,Num Filter,IFMAP Height,IFMAP Width,Filter "
                                "Height,Filter Width\na,2,5,7,10,12,3,2"),
                    kConvHeader + ",,Eh,Ew\na,10,12,3,2,5,7,2,,,4,6");
  INFO(text);
  const Workload workload = load_topology(text, "t.csv");
  CHECK(graph_macs(workload.graph) == kRowMacs);
  CHECK(output_shape(workload) == Shape{1, 7, 4, 6});
}

TEST_CASE("a size may have thousands separators, in quotes or between tabs") {
  CHECK(table_macs("L,M,N,K\na,\"1,024\",2,\"1,000,000.00\"") == 2'048'000'000);
  CHECK(table_macs("a\t1,024\t2\t3\nb\t1\t1\t1") == 6145);
  CHECK_THAT(table_refusal("L,M,N,K\na,\"1,24\",2,3"), contains("'1,24'"));
}

TEST_CASE("a ninth column is a batch size or sparsity") {
  const std::string batched = kConvHeader + "Batch Size\na,10,12,3,2,5,7,2,3";
  CHECK(table_macs(batched) == 3 * kRowMacs);
  CHECK(graph_macs(load_topology(batched, "t.csv", {.batch = 2}).graph) == 2 * kRowMacs);
  CHECK_THAT(load_topology(kConvHeader + "\na,10,12,3,2,5,7,2,2:4", "t.csv").notices.at(0),
             contains("dense"));
  CHECK_THAT(load_topology(kConvHeader + "\na,10,12,3,2,5,7,2,3", "t.csv").notices.at(0),
             contains("ignored"));
}

TEST_CASE("each row may have a batch size of its own") {
  const std::string text = kConvHeader + "Batch Size\na,10,12,3,2,5,7,2,3\nb,10,12,3,2,5,7,2,5";
  CHECK(table_macs(text) == 8 * kRowMacs);
  CHECK(load_topology(text, "t.csv").batch == 5);
  CHECK(graph_macs(load_topology(text, "t.csv", {.batch = 3}).graph) == 6 * kRowMacs);
}

TEST_CASE("a row with DP in its name is depthwise") {
  const Workload workload = load_topology("Conv2_DP,10,10,3,3,5,2,1", "t.csv");
  CHECK(output_shape(workload) == Shape{1, 10, 8, 8});
  CHECK(graph_macs(workload.graph) == 10 * 8 * 8 * 9);
  CHECK(workload.notices.empty());
  CHECK(output_shape(load_topology("endpoint,10,10,3,3,5,2,1", "t.csv")) == Shape{1, 2, 8, 8});
}

TEST_CASE("a notice gives both sizes where SCALE-Sim rounds up") {
  const Workload workload = load_topology("even,9,9,3,3,1,1,2\nodd,10,9,3,3,1,1,2", "t.csv");
  CHECK_THAT(workload.notices.at(0), contains("'odd' gives 4 x 4 here and 5 x 4 there") && !contains("even"));
}

TEST_CASE("matrix rows follow their header, and repeated names stay apart") {
  CHECK(output_shape(load_topology("L,M,N,K\na,2,3,4", "t.csv")) == Shape{1, 2, 3});
  CHECK(output_shape(load_topology("L,M,K,N\na,2,3,4", "t.csv")) == Shape{1, 2, 4});
  CHECK(load_topology("K,N,M,Layer\n2,3,4,a", "t.csv").graph.nodes[0].name == "a");
  CHECK(output_shape(load_topology("M,N,K\n2,3,4", "t.csv")) == Shape{1, 2, 3});
  const Workload summed = load_topology("L,M,N,K\na,2,3,4\nTotal,2,3,4", "t.csv");
  CHECK(graph_macs(summed.graph) == 24);
  CHECK_THAT(summed.notices.at(0), contains("t.csv:3"));
  const Graph graph = load_topology("a,2,3,4\na,2,3,4\n\"</script>, $(x)\",1,1,1", "t.csv").graph;
  CHECK(graph.nodes[1].name == "a_2");
  CHECK(graph.nodes[2].name == "</script>, $(x)");
}

TEST_CASE("a bad row is refused with its line") {
  CHECK_THAT(table_refusal(kConvHeader + "\n\na,10,12,3,2,5,7"), contains("t.csv:3") && contains("stride"));
  CHECK_THAT(table_refusal(kConvHeader + "\na,10,12,3,2,0,7,1"), contains("t.csv:2") && contains("channels"));
  CHECK_THAT(table_refusal(kConvHeader + "\na,10,12,3,2,1.5,7,1"), contains("'1.5'"));
  CHECK_THAT(table_refusal(kConvHeader + "\na,2,2,3,3,1,1,1"), contains("t.csv:2") && contains("window"));
  CHECK_THAT(table_refusal(kConvHeader + "\na,H,W,R,S,C,K,U"), contains("t.csv:2"));
  CHECK_THAT(table_refusal("L,M,N,K\na,1,1,1\nb;2;2;2\nc,1,1,1"), contains("t.csv:3"));
  CHECK_THAT(table_refusal("L,M,N,K\na,1,1,1\nb,#REF!,2,2"), contains("t.csv:3") && contains("#REF!"));
  CHECK_THAT(table_refusal("L;M;N;K\na;2.000;1;1"), contains("thousands"));
  CHECK_THAT(table_refusal("L,Channels,Filters,Stride,H,W,R,S\na,8,8,1,1,1,1,1"),
             contains("no column is titled"));
  CHECK_THAT(table_refusal("a,9999999,9999999,9999999"), contains("limit"));
  CHECK_THAT(table_refusal(kConvHeader), contains("no layers"));
}

}  // namespace
}  // namespace swsim::test
