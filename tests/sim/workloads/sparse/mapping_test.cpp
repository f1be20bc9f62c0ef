// What a user builds on mapping.h, in format 1's macros.
#include "sim/workloads/sparse/mapping.h"

#include <numeric>

#include "models/chip/simulate.h"
#include "tests/support/catch.h"

namespace swsim::sparse {
namespace {

/// Each worker walks its part backwards, and keeps something of its own at the start of LDM.
class BackwardMapping : public Mapping {
 public:
  BackwardMapping(const Config& config, KernelData data)
      : Mapping(MappingKind::kDirect, config, std::move(data)) {}

  void for_share(std::int64_t items, const Assembler::Body& body) override {
    split_evenly(0, items);
    for_items(body);
  }
  Pointer row(int) override { return {kZero}; }
  void point_at_buffer(Reg, int) override {}
  void store_row(int, Bytes, Element, std::span<const Reg>) override {}

 private:
  Bytes ldm_bytes() const override { return 16; }

  void for_items(const Assembler::Body& body) override {
    const Reg index = kMappingOwn[0];
    code_.op(Opcode::kAdd, index, kFirst, kCount);
    code_.loop_by_register(kItem, kCount, [&] {
      code_.opi(Opcode::kSub, index, index, 1);
      code_.store(Opcode::kStore, Element::kI64, index, kZero, 8);
      for (int s = 0; s < 2; ++s) element_address(kItemPointer[s], s, index, data_.streams[s].item);
      body();
    });
  }
};

TEST_CASE("a kernel in macros runs on every mapping and on a user's own") {
  constexpr int kItems = 3001;
  const Config config = load_config("sw26010", {"core_groups=2", "mesh.rows=2", "mesh.columns=3"});
  const int choice = GENERATE(0, 1, 2, 3);
  const MappingKind kind = choice == 3 ? MappingKind::kDirect : static_cast<MappingKind>(choice);
  const KernelData data{"square", worker_count(config, kind), kItems, {{0, 8}, {1, 8, true}}};
  const std::unique_ptr<Mapping> mapping =
      choice == 3 ? std::make_unique<BackwardMapping>(config, data) : Mapping::make(kind, config, data);
  Assembler& code = mapping->code();
  const Kernel kernel = mapping->build([&] {
    mapping->for_share(kItems, [&] {
      mapping->load(Opcode::kVLoadSplat, Element::kF64, 14, mapping->item(0));
      code.op(Opcode::kVMul, 14, 14, 14);
      mapping->store(Opcode::kVStoreLane, Element::kF64, 14, mapping->item(1));
    });
  });
  const Program program{.arrays = {{"x", kItems * 8}, {"y", kItems * 8}},
                        .kernels = {kernel},
                        .launches = {{"square", 0, {{0}, {1}}}}};
  HostMemory memory(program);
  std::iota(memory.as<double>(0).begin(), memory.as<double>(0).end(), 1);
  simulate(config, program, {.data = &memory});
  CAPTURE(choice);
  for (int i = 0; i < kItems; ++i) REQUIRE(memory.as<double>(1)[i] == (i + 1) * (i + 1));
}

}  // namespace
}  // namespace swsim::sparse
