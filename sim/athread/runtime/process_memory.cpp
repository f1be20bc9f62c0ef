#include "sim/athread/runtime/process_memory.h"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "models/base/error.h"
#include "sim/athread/runtime/heap.h"

namespace swsim::athread {
namespace {

constexpr Bytes kMappingRoom = Bytes{1} << 32;
constexpr Bytes kHeapRoom = Bytes{1} << 37;

struct HostRange {
  Address begin = 0;
  Address end = 0;
  bool writable = false;
};

/// The readable addresses around one, as far as they are alike.
std::optional<HostRange> range_around(Address address) {
  std::ifstream maps("/proc/self/maps");
  HostRange range;
  for (std::string line; std::getline(maps, line);) {
    HostRange next;
    char dash = 0;
    std::string rights;
    if (!(std::istringstream(line) >> std::hex >> next.begin >> dash >> next.end >> rights)) break;
    if (rights[0] != 'r' || line.find("[v") != std::string::npos) continue;
    next.writable = rights[1] == 'w';
    if (next.begin == range.end && next.writable == range.writable) {
      range.end = next.end;
    } else if (range.end > address) {
      break;
    } else {
      range = next;
    }
  }
  return range.begin <= address && address < range.end ? std::optional(range) : std::nullopt;
}

}  // namespace

ProcessMemory::ProcessMemory(const Config& config, bool cross, Bytes private_bytes,
                             std::span<const char> program)
    : config_(config),
      cross_(cross),
      program_(program),
      private_pages_(private_bytes * config.cpes()),
      used_(round_up(private_bytes * config.cpes_per_group(), kMappingRoom)) {
  for (int cpe = 0; cpe < config.cpes(); ++cpe) {
    const Address place =
        private_segment(cpe / config.cpes_per_group()) + cpe % config.cpes_per_group() * private_bytes;
    private_extents_.push_back({.begin = kPrivateBase,
                                .end = kPrivateBase + private_bytes,
                                .bytes = private_pages_.data() + cpe * private_bytes,
                                .kept = true,
                                .array = &array_,
                                .shift = place - kPrivateBase});
    placed_[place] = private_extents_.back();
  }
}

const ProcessMemory::Mapping* ProcessMemory::known(Address address) const {
  const auto after = current_.upper_bound(address);
  return after == current_.begin() ? nullptr : &std::prev(after)->second;
}

void ProcessMemory::look_up(Address address, int cpe) {
  const std::optional<HostRange> range = range_around(address);
  if (!range) return;
  auto* const bytes = reinterpret_cast<std::byte*>(range->begin);  // NOLINT(performance-no-int-to-ptr)
  Extent*& extent = ever_seen_[range->begin];
  const Bytes room = heap_holds(bytes) ? kHeapRoom : round_up(range->end - range->begin, kMappingRoom);
  if (extent == nullptr ||
      (!heap_holds(bytes) && room > round_up(extent->end - extent->begin, kMappingRoom))) {
    if (used_ + room > Bytes{1} << kSegmentBits)
      throw SimulationFault("the CPEs have touched too many of the host's mappings");
    const Address segment = !cross_ ? private_segment(0)
                            : config_.memory.placement == Placement::kPrivate
                                ? private_segment(cpe / config_.cpes_per_group())
                                : kInterleavedSegment;
    const Address place = segment + std::exchange(used_, used_ + room);
    extent = &placed_[place];
    *extent = {
        .begin = range->begin, .bytes = bytes, .kept = true, .array = &array_, .shift = place - range->begin};
  }
  extent->end = range->end;
  extent->read_only = !range->writable;
  const auto* const first = reinterpret_cast<const char*>(bytes);
  const bool in_program = first >= program_.data() && first < program_.data() + program_.size();
  current_[range->begin] = {extent, in_program || is_own_memory(bytes)};
}

cores::MainMemory::Extent* ProcessMemory::find(Address address, Bytes size, int cpe) {
  const auto holds = [&](const Extent& extent) {
    return size >= 0 && address >= extent.begin && size <= extent.end - address;
  };
  if (holds(private_extents_[cpe])) return &private_extents_[cpe];
  for (const bool again : {false, true}) {
    if (again) look_up(address, cpe);
    const Mapping* mapping = known(address);
    if (mapping != nullptr && holds(*mapping->extent)) return mapping->extent;
  }
  return nullptr;
}

cores::MainMemory::Extent& ProcessMemory::behind(const DmaRequest& request) {
  return std::prev(placed_.upper_bound(request.address))->second;
}

std::string ProcessMemory::describe_stray(Address address, Bytes size) const {
  if (address >= 0 && address < config_.cpe.ldm)
    return fmt::format("wild pointer: address {:#x} is {}, where one in main memory is needed", address,
                       address == 0 ? "null" : "in LDM");
  if (address >= 0 && address < 2 * config_.cpe.ldm_window())
    return fmt::format("LDM overflow: address {:#x} is past the end of LDM, {:#x}", address, config_.cpe.ldm);
  if (range_around(address))
    return fmt::format("wild pointer: the {} bytes from address {:#x} on run past the program's memory", size,
                       address);
  return fmt::format("wild pointer: address {:#x} is neither in LDM nor in the program's memory", address);
}

}  // namespace swsim::athread
