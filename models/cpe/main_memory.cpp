#include "models/cpe/main_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "models/base/text.h"
#include "models/trace/validate.h"

namespace swsim::cores {

MainMemory::MainMemory(const Program& program, const std::vector<Address>& addresses, const HostMemory* host,
                       bool moves_data)
    : addresses_(addresses) {
  const bool computes_indices = std::any_of(program.kernels.begin(), program.kernels.end(),
                                            [](const Kernel& kernel) { return kernel.computes_indices; });
  for (int index = 0; index < static_cast<int>(program.arrays.size()); ++index) {
    const Array& array = program.arrays[index];
    if (array.bytes == 0) continue;
    Extent extent{addresses[index], addresses[index] + array.bytes, nullptr, moves_data || array.index,
                  &array};
    if (moves_data) {
      extent.bytes = host->bytes(index).data();
    } else if (array.index || (computes_indices && !array.contents.empty())) {
      extent.bytes = own_.emplace_back(array.bytes).data();
      const std::span<const std::byte> initial =
          array.index && host != nullptr ? host->bytes(index) : std::span<const std::byte>(array.contents);
      std::copy(initial.begin(), initial.end(), extent.bytes);
    }
    extents_.push_back(extent);
  }
  std::sort(extents_.begin(), extents_.end(),
            [](const Extent& a, const Extent& b) { return a.begin < b.begin; });
}

const MainMemory::Extent* MainMemory::at_or_before(Address address) const {
  const auto after =
      std::upper_bound(extents_.begin(), extents_.end(), address,
                       [](Address value, const Extent& extent) { return value < extent.begin; });
  return after == extents_.begin() ? nullptr : &*(after - 1);
}

MainMemory::Extent* MainMemory::find(Address address, Bytes size, int /*cpe*/) {
  const Extent* extent = at_or_before(address);
  if (extent == nullptr || size < 0 || size > extent->end - address) return nullptr;
  Extent& found = extents_[extent - extents_.data()];
  found.reach(address + size);
  return &found;
}

std::string MainMemory::describe_stray(Address address, Bytes size) const {
  const Extent* nearest = at_or_before(address);
  if (extents_.empty() || address < 0 || size < 0 || address > INT64_MAX - size) {
    return fmt::format("address {} is outside every array", address);
  }
  const Extent* next = nearest == nullptr ? extents_.data() : nearest + 1;
  if (nearest == nullptr ||
      (next != extents_.data() + extents_.size() && next->begin - address < address - nearest->end)) {
    nearest = next;
  }
  return fmt::format("the access is outside every array: it spans bytes {} to {} of array {}, which has {}",
                     address - nearest->begin, address - nearest->begin + size - 1,
                     quoted_text(nearest->array->name), nearest->array->bytes);
}

std::vector<MainMemory::Use> MainMemory::take_uses(const Launch& launch) {
  std::vector<Use> uses;
  for (const Argument& argument : launch.arguments) {
    Extent* extent = extent_of(argument);
    uses.push_back(extent == nullptr ? Use{}
                                     : Use{std::exchange(extent->uncomputed, false), extent->reached});
  }
  for (Extent& extent : extents_) extent.reached = 0;
  return uses;
}

bool MainMemory::repeat_uses(const Launch& launch, const std::vector<Use>& uses) {
  for (std::size_t at = 0; at < launch.arguments.size(); ++at) {
    if (uses[at].reached == 0) continue;
    Extent* extent = extent_of(launch.arguments[at]);
    if (extent == nullptr || extent->end - extent->begin < uses[at].reached) return false;
    extent->uncomputed = extent->uncomputed || uses[at].written;
  }
  return true;
}

MainMemory::Extent* MainMemory::extent_of(const Argument& argument) {
  const Extent* extent = at_or_before(addresses_[argument.array]);
  const bool is_own = extent != nullptr && extent->begin == addresses_[argument.array];
  return is_own ? &extents_[extent - extents_.data()] : nullptr;
}

void MainMemory::move(const DmaRequest& request, LdmStore& store, bool computes_vectors) {
  Extent& extent = behind(request);
  const auto begin = static_cast<Bytes>(request.tag);
  const Bytes end = begin + request.size;
  const bool put = request.kind == DmaRequest::Kind::kPut;
  if (put) {
    if (!extent.kept || !store.shadow.knows(begin, end)) extent.uncomputed = true;
    if (!extent.kept) return;
  } else {
    if (!extent.is_known(computes_vectors)) return store.shadow.forget(begin, end);
    store.shadow.learn(begin, end);
    store.note_written(begin, end);
  }
  std::byte* const ldm = store.at(begin);
  if (extent.bytes == nullptr) {
    std::memset(ldm, 0, request.size);
    return;
  }
  const Bytes block = request.block == 0 ? request.size : request.block;
  Bytes offset = request.address - extent.shift - extent.begin;
  for (Bytes done = 0; done < request.size; done += block) {
    if (done > 0) offset += block + request.gap;
    const Bytes count = std::min(block, request.size - done);
    if (put) {
      std::memcpy(extent.bytes + offset, ldm + done, count);
    } else {
      std::memcpy(ldm + done, extent.bytes + offset, count);
    }
  }
}

Bytes span_of(const DmaRequest& request) {
  const Bytes gaps = request.block == 0 ? 0 : (request.size - 1) / request.block;
  if (gaps > 0 && request.gap > kMaxArrayBytes / gaps) return -1;
  return request.size + gaps * request.gap;
}

}  // namespace swsim::cores
