#include <unistd.h>

#include <fstream>
#include <map>

#include "sim/studies/validate/trace_probes.h"
#include "sim/studies/validate/validate.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim {
namespace {

using test::contains;

std::vector<ValidationSet> validate_text(const std::string& text,
                                         const std::vector<std::string>& settings = {}) {
  // Test cases run side by side, each in a process of its own.
  const std::string path = test::build_path("tests/" + std::to_string(getpid()) + "-measured.dat");
  std::ofstream(path) << text;
  return validate_chip({path}, load_config("sw26010", settings));
}

TEST_CASE("a table is known by its columns, however it was saved") {
  const ValidationSet clean = validate_text("m,k,n,gflops\n128,8,32,100\n128,16,32,150.5\n")[0];
  const ValidationSet untidy = validate_text(
      "\xEF\xBB\xBFMy runs\r\n\r\nGFLOPS;N;K;M;note\r\n100;32;8;128;x\r\n;;\r\n150,5;32;16;128\r\n")[0];
  CHECK(clean.name == "ldm_gemm");
  REQUIRE(untidy.points.size() == 2);
  CHECK(untidy.points[1].measured == 150.5);
  CHECK(untidy.mean_error == clean.mean_error);
}

TEST_CASE("the measured value gives only the error") {
  const ValidationSet set = validate_text("elements,runs,median_seconds\n1000,1,1e-5\n1000,9,1\n")[0];
  const double simulated = set.points[0].simulated;
  CHECK(validate_text("elements,median_seconds\n1000,7\n")[0].points[0].simulated == simulated);
  CHECK(set.worst_error == Approx(simulated / 1e-5 - 1));
  CHECK(set.mean_error == Approx((simulated / 1e-5 - 1 + 1 - simulated) / 2));
}

TEST_CASE("a job log gives two sets, without its aborted jobs") {
  const std::string shape = "B=128, Ni=8, No=32, Ri=2, Ci=3, Ro=1, Co=2, K=2\n";
  const std::string finished =
      "Costride is 1\nTotal Read Time:0.1s, bandwidth is :2.5 GBps\n"
      "Finish conv_p_simd_rc on accelerator. Time: 0.25s FLOPS:1 GFLOPS\n";
  const std::vector<ValidationSet> sets =
      validate_text(shape + "Costride is -1\nJob <2> submitted\n" + shape + finished);
  REQUIRE(sets.size() == 2);
  REQUIRE(sets[0].points.size() == 1);
  CHECK(sets[0].name == "swdnn_conv");
  CHECK(sets[0].points[0].measured == 0.25);
  CHECK(sets[1].name == "swdnn_dma");
  CHECK(sets[1].points[0].measured == 2.5);
  CHECK_THROWS_WITH(validate_text(shape + "Costride is 0\n"), contains("no job in this log finished"));
  CHECK_THROWS_WITH(validate_text(finished + shape), contains("measured.dat:1: this line belongs to no job"));
}

TEST_CASE("each kind of table gives its set") {
  const std::string stencil =
      "dims,points,array_side,halo,out_z,out_y,out_x,tile_z,tile_y,tile_x,seconds_per_launch\n";
  for (const auto& [name, text] : std::map<std::string, std::string>{
           {"swcandle_broadcast", "request_bytes,rounds,seconds,mean_seconds\n64,2,1,2\n"},
           {"swdnn_groups",
            "groups,memory,batch,in_channels,out_channels,out_rows,out_columns,column_block,"
            "seconds_per_launch\n1,private,128,8,32,1,1,1,1\n"},
           {"swstendsl_stencil", stencil + "3,7,18,2,1,1,1,2,4,8,1\n"},
           {"thesis_strided_dma", "block_bytes,gap_bytes,blocks,gb_per_s\n48,100,3,1\n"},
           {"swatop_conv", "batch,in_channels,out_channels,side,gflops\n1,8,8,4,1\n"},
           {"swgemm_sgemm", "m,k,n,swgemm_gflops,xmath_gflops\n20,20,20,1,2\n"},
           {"thesis_lstm_fusion", "steps,batch,hidden,speedup\n2,4,8,1\n"}}) {
    const ValidationSet set = validate_text(text).at(0);
    CHECK(set.name == name);
    CHECK(set.points.at(0).measured == 1);
    CHECK(set.points[0].simulated > 0);
    CHECK(set.reference == (name == "swatop_conv" || name == "swgemm_sgemm" || name == "thesis_lstm_fusion"));
  }
  CHECK_THROWS_WITH(validate_text(stencil + "2,5,18,2,0,1,1,1,5,8,1\n"), contains(":2: tile_y must divide"));
  CHECK_THROWS_WITH(validate_chip({}, load_config(), {.only = {"gemm"}}), contains("there is no set 'gemm'"));
}

TEST_CASE("the stencil's trace moves every tile once, with its halo") {
  const Config config = load_config();
  const auto bytes = [&](const Stencil& stencil) {
    return simulate(config, stencil_probe(config, stencil), {.mode = Mode::kExact})[0]
        .statistics["dma.bytes"];
  };
  // 72 slabs are more than the CPEs, and 8 are fewer.
  CHECK(bytes({2, 5, 146, 2, {0, 2, 2}, {1, 2, 16}}) == 72 * 9 * (4 * 18 + 2 * 16) * 8);
  CHECK(bytes({3, 7, 18, 2, {2, 2, 2}, {2, 4, 8}}) == 8 * 4 * 2 * (4 * 6 * 10 + 2 * 4 * 8) * 8);
}

TEST_CASE("doubtful rows are shown but not scored") {
  const ValidationSet set =
      validate_text("pattern,direction,cpes,bytes,gb_per_s\ncontiguous,get,8,128,0.001\n")[0];
  CHECK(!set.points[0].scored);
  CHECK(set.worst_error == 0);
}

TEST_CASE("a point that a changed chip cannot run is skipped with the reason") {
  const ValidationSet set = validate_text("m,k,n,gflops\n128,8,32,1\n1024,256,32,1\n", {"cpe.ldm=16KiB"})[0];
  CHECK(set.points.size() == 1);
  CHECK_THAT(set.skipped.at(0), contains("cpe.ldm"));
}

TEST_CASE("a bad file is refused with its line") {
  CHECK_THROWS_WITH(validate_text("a,b\n1,2\n"), contains("neither a swDNN job log nor a table"));
  CHECK_THROWS_WITH(validate_text("m,k,n,gflop\n1,2,3,4\n"), contains("needs a column 'gflops'"));
  CHECK_THROWS_WITH(validate_text("m,k,n,gflops\n"), contains("no rows"));
  CHECK_THROWS_WITH(validate_text("m,k,n,gflops\n128,8,32,0\n"), contains(":2: gflops must be a positive"));
  CHECK_THROWS_WITH(validate_text("m,k,n,gflops\n128,8,32,1,5\n"), contains(":2: this row has more cells"));
  CHECK_THROWS_WITH(validate_text("pattern,direction,cpes,bytes,gb_per_s\nstrided,got,1,4,1\n"),
                    contains("get or put"));
  CHECK_THROWS_WITH(validate_text("request_bytes,block_bytes,gap_bytes,rounds,seconds\n12,8,0,1,1\n"),
                    contains("multiple of block_bytes"));
}

}  // namespace
}  // namespace swsim
