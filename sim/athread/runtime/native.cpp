#include "sim/athread/runtime/native.h"

#include <fmt/core.h>

#include <set>

#include "sim/athread/runtime/cpes.h"

namespace swsim::athread {
namespace {

std::map<Address, const Native*>& all_natives() {
  static auto& natives = *new std::map<Address, const Native*>;
  return natives;
}

}  // namespace

Native::Native(const char* function, Kind its_kind, void (*body)(NativeCall&))
    : name(function), kind(its_kind), run(body) {
  all_natives()[reinterpret_cast<Address>(this)] = this;
}

const Native* Native::at(Address address) {
  const auto found = all_natives().find(address);
  return found == all_natives().end() ? nullptr : found->second;
}

std::int64_t NativeCall::next() {
  constexpr int kInRegisters = 6;
  const cores::Registers& registers = core_.state().registers;
  const int number = taken_++;
  if (number < kInRegisters) return registers[assembly_register(16 + number)];
  const Address slot = cores::wrapping_add(registers[kStackPointer], Address{8} * (number - kInRegisters));
  return cores::read_as<std::int64_t>(reinterpret_cast<std::byte*>(bytes(slot, 8, false)));
}

char* NativeCall::bytes(Address address, Bytes size, bool write) {
  static char nothing = 0;
  if (size == 0) return &nothing;
  const cores::LdmStore& ldm = core_.ldm();
  std::byte* found = size > 0 && ldm.contains(address, size) ? ldm.at(address) : nullptr;
  if (found == nullptr && address >= 0 && address < ldm.limit()) {
    fault(fmt::format("{}: the call would use {} bytes at LDM address {}",
                      address < ldm.floor ? "null pointer" : "LDM overflow", size, address));
  }
  if (found == nullptr) {
    cores::MainMemory& memory = *core_.job().memory;
    const cores::MainMemory::Extent* extent = memory.find(address, size, core_.number());
    if (extent == nullptr) fault(memory.describe_stray(address, size));
    if (write && extent->read_only)
      fault(fmt::format("wild pointer: address {:#x} cannot be written", address));
    found = extent->bytes + (address - extent->begin);
  }
  spend(size * cpes_.config().athread.byte);
  return reinterpret_cast<char*>(found);
}

std::string NativeCall::text(Address address, Bytes most) {
  std::string found;
  while (std::ssize(found) < most) {
    const char letter = *bytes(address + std::ssize(found), 1, false);
    if (letter == 0) break;
    found += letter;
  }
  return found;
}

void NativeCall::put_text(Address address, const std::string& text) {
  std::memcpy(bytes(address, std::ssize(text) + 1, true), text.c_str(), text.size() + 1);
}

void NativeCall::warn(const std::string& cause) const {
  cpes_.warn(core_, cpes_.site(core_, op_), [&] { return cause; });
}

}  // namespace swsim::athread
