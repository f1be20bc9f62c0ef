#include <algorithm>
#include <fstream>

#include "models/base/text.h"
#include "models/base/yaml.h"
#include "models/config/chips.h"
#include "models/config/settings.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim {
namespace {

using test::contains;

std::string save(const std::string& name, const std::string& text) {
  std::string path = test::build_path(name);
  std::ofstream(path) << text;
  return path;
}

Config with(const std::string& setting) {
  return load_config("sw26010", {setting});
}

TEST_CASE("the default is the published chip") {
  const Config config = load_config();
  CHECK(config.peak_flops() == Approx(2969.6e9));
  CHECK(config.peak_dram_bytes_per_second() == Approx(4 * 34.128e9));
  CHECK(config.cpe.ldm == 65536);
  for (const BuiltinConfig& builtin : builtin_configs()) CHECK(load_config(builtin.name).cpes() > 0);
}

TEST_CASE("the default file gives every parameter, and at most 16 are fitted to times, within their ranges") {
  const YamlNode root = load_yaml(test::source_path("configs/sw26010.yaml"));
  int fitted = 0;
  for (const Parameter& parameter : parameters()) {
    const YamlNode* node = &root;
    for (const std::string_view name : split(parameter.key, '.')) node = &node->at(name);
    CHECK(!parameter.provenance.detail.empty());
    if (parameter.provenance.kind != Provenance::Kind::kFitted) continue;
    fitted += parameter.affects_time() ? 1 : 0;
    const double value = parse_quantity(node->text(), parameter.unit).value_or(-1);
    CHECK(value >= parameter.provenance.low);
    CHECK(value <= parameter.provenance.high);
  }
  CHECK(fitted <= 16);
}

TEST_CASE("settings take units") {
  for (const char* size : {"128KiB", "128 KB", "128kb", "131072", "0.125 MiB"}) {
    CHECK(with(std::string("cpe.ldm=") + size).cpe.ldm == 131072);
  }
  CHECK(with("clock=1450 MHz").clock == load_config().clock);
  CHECK(with("Memory.Data_Rate = 4.266 GT/s").memory.data_rate == 4266e6);
  CHECK(with("mesh.latency=20 cycles").mesh.latency == 20);
  CHECK(with("memory.placement=Private").memory.placement == Placement::kPrivate);
}

TEST_CASE("a bad setting names its cause") {
  CHECK_THROWS_WITH(with("cpe.lmd=1KB"), contains("nearest known key is 'cpe.ldm'"));
  CHECK_THROWS_WITH(with("fma=1"), contains("'cpe.latency.fma'"));
  CHECK_THROWS_WITH(with("mesh=4"), contains("is a section"));
  CHECK_THROWS_WITH(with("cpe.ldm"), contains("KEY=VALUE"));
  CHECK_THROWS_WITH(with("cpe.ldm=3GHz"), contains("from 256 B to 16 MiB"));
  CHECK_THROWS_WITH(with("memory.data_rate=2133"), contains("MT/s"));
  CHECK_THROWS_WITH(with("mesh.rows=2.5"), contains("whole number"));
  CHECK_THROWS_WITH(with("cpe.vector_lanes=3"), contains("power of two"));
  CHECK_THROWS_WITH(with("memory.interleave=64"), contains("at least dma.transaction"));
}

TEST_CASE("files extend each other") {
  save("parent.yaml", "\xEF\xBB\xBFMesh: {Rows: 4}\r\ncore_groups: 2\r\n");
  const Config config =
      load_config(save("child.yaml", "core_groups: 16\nextends: parent.yaml\ncpe.ldm: 16 KB"));
  CHECK(config.cpes() == 16 * 4 * 8);
  CHECK(config.cpe.ldm == 16384);
  CHECK_THROWS_WITH(load_config(save("loop.yaml", "extends: loop.yaml")), contains("circle"));
  CHECK_THROWS_WITH(
      load_config(save("bad.yaml", "mesh:\n  rows: 4\n  colums: 4")),
      contains("bad.yaml:3: unknown key 'mesh.colums'; the nearest known key is 'mesh.columns'"));
  CHECK_THROWS_WITH(load_config(save("bad.yaml", "extend: sw26010")), contains("'extends'"));
  CHECK_THROWS_WITH(load_config(save("bad.yaml", "mesh: {rows: 2}\nmesh.rows: 4")),
                    contains("already given"));
  CHECK_THROWS_WITH(load_config("sw2601"), contains("'sw26010'"));
}

TEST_CASE("a value that is not the SW26010's has a source of its own") {
  const std::vector<Setting> sw26010 = list_settings(load_config());
  for (const BuiltinConfig& chip : builtin_configs()) {
    const Config config = load_config(chip.name, {"mpe.join=1"});
    const std::vector<Setting> own = list_settings(config);
    const std::vector<const Provenance*> sources = provenances(config);
    for (std::size_t i = 0; i < own.size(); ++i) {
      INFO(chip.name << " " << own[i].key);
      CHECK((sources[i]->status() == "set") == (own[i].key == "mpe.join"));
      if (own[i].value != sw26010[i].value) CHECK(sources[i] != &parameters()[i].provenance);
      if (chip.name != "sw26010") CHECK_THAT(std::string(sources[i]->detail), !contains("DDR3"));
    }
  }
}

TEST_CASE("the printed configuration loads to the same values") {
  const Config config =
      load_config("sw26010", {"clock=1234567890.1234567", "cpe.ldm=50000", "memory.timing.cl=0.3ns"});
  const std::string yaml = config_yaml(config);
  CHECK_THAT(yaml, contains("data_rate: 2133 MT/s"));
  CHECK_THAT(yaml, contains("(set by the user; the SW26010 has 64 KiB)"));
  const std::vector<Setting> before = list_settings(config);
  const std::vector<Setting> after = list_settings(load_config(save("printed.yaml", yaml)));
  for (std::size_t i = 0; i < before.size(); ++i) CHECK((before[i].value == after[i].value));
}

}  // namespace
}  // namespace swsim
