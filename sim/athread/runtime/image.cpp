#include "sim/athread/runtime/image.h"

#include <fmt/format.h>

#include <cstring>

#include "models/base/error.h"
#include "sim/athread/runtime/heap.h"
#include "sim/athread/runtime/process_memory.h"

namespace swsim::athread {
namespace {

/// An offset of 16 bits reaches so far from the middle of the table.
constexpr int kLiteralsEachWay = 4096;

Address address_of(const void* pointer) {
  return reinterpret_cast<Address>(pointer);
}

bool within(const swsim_range& range, Address address) {
  return address >= address_of(range.begin) && address < address_of(range.end);
}

/// Whether an instruction may leave $sp lower than it has been. A large frame takes several in a row.
bool deepens_stack(const std::vector<Instruction>& code, std::size_t at) {
  const Instruction& in = code[at];
  if (in.d != kStackPointer || code[at + 1].d == kStackPointer) return false;
  return in.op != Opcode::ldi || in.a != kStackPointer || in.imm < 0 ||
         (at > 0 && code[at - 1].d == kStackPointer);
}

}  // namespace

Image::Image(const swsim_linked& linked, const Config& config)
    : program{.kernels = {{.name = "slave code", .ldm_bytes = config.cpe.ldm}}},
      code_base(address_of(linked.code.begin)),
      linked_(linked) {
  const std::span objects(reinterpret_cast<const LinkedUnit*>(linked.units.begin),
                          reinterpret_cast<const LinkedUnit*>(linked.units.end));
  code().assign((linked.code.end - linked.code.begin) / kInstructionBytes, {.op = Opcode::nop});
  sites.resize(code().size());
  std::vector<Unit> units;
  Bytes alignment = 32;
  for (const LinkedUnit& object : objects) {
    if (object.format != LinkedUnit::kFormat)
      throw InputError("a slave object was made by another version of swsim; compile it again");
    const Unit& unit =
        units.emplace_back(assemble(object.text, object.source, static_cast<Origin>(object.origin)));
    add_code(object, unit, config);
    list_variables(unit);
    for (const Section& section : unit.sections)
      alignment = std::max(alignment, section.home == Home::kLdm ? section.alignment : 1);
  }
  ldm_begin = round_up(kReservedLdm, alignment);
  ldm_end = ldm_begin + (linked.ldm.end - linked.ldm.begin);
  for (std::size_t index = 0; index < units.size(); ++index) relocate(objects[index], units[index]);

  auto* table = static_cast<Address*>(heap_allocate(literal_slots_.size() * sizeof(Address)));
  if (table == nullptr) throw std::bad_alloc();
  for (const auto& [value, slot] : literal_slots_) table[slot] = value;
  literals = address_of(table) + kLiteralsEachWay * Address{sizeof(Address)};
}

int Image::add_name(const std::string& name) {
  names.push_back(name);
  return static_cast<int>(names.size()) - 1;
}

void Image::add_code(const LinkedUnit& linked, const Unit& unit, const Config& config) {
  const auto first = static_cast<int>((linked.addresses[Unit::kCodeSection] - code_base) / kInstructionBytes);
  const bool library = static_cast<Origin>(linked.origin) == Origin::kLibrary;
  const auto files = static_cast<int>(names.size());
  for (const std::string& file : unit.files) add_name(file);
  std::map<Bytes, int> functions = {{0, files}};
  for (const auto& [name, symbol] : unit.symbols) {
    if (symbol.function && symbol.section == Unit::kCodeSection && name[0] != '$' && name[0] != '.')
      functions[symbol.offset / kInstructionBytes] = add_name(name);
  }
  has_listing = has_listing || unit.is_listing;
  for (int at = 0; at < std::ssize(unit.code); ++at) {
    Instruction& in = code().at(first + at) = unit.code[at];
    in.line = 0;
    if (in.a == kArgumentsRegister) in.a = kListingArguments;
    sites[first + at] = {std::prev(functions.upper_bound(at))->second, files + unit.lines[at].file,
                         unit.lines[at].line, library};
    if (!config.cpe.has(in.op))
      throw InputError(place(first + at),
                       fmt::format("this chip has no '{}'", instruction_info(in.op).mnemonic));
    if (at + 1 == std::ssize(unit.code)) {
      hooks[first + at] = {Hook::Kind::kPastTheEnd};
    } else if (!unit.is_listing && deepens_stack(unit.code, at)) {
      hooks[first + at + 1] = {Hook::Kind::kCheckStack};
    }
  }
}

void Image::list_variables(const Unit& unit) {
  std::map<std::pair<int, Bytes>, std::string> starts;
  for (const auto& [name, symbol] : unit.symbols) {
    if (symbol.section > 0 && unit.sections[symbol.section].home == Home::kLdm && name[0] != '.')
      starts[{symbol.section, symbol.offset}] = name;
  }
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    const auto [section, offset] = start->first;
    const auto next = std::next(start);
    const Bytes end = next != starts.end() && next->first.first == section ? next->first.second
                                                                           : unit.sections[section].size;
    variables_.emplace(end - offset, fmt::format("'{}' of {}", start->second, unit.files[0]));
  }
}

std::string Image::largest_variables() const {
  constexpr std::size_t kNamed = 3;
  std::vector<std::string> parts;
  for (const auto& [bytes, name] : variables_) {
    if (parts.size() < kNamed) parts.push_back(fmt::format("{} ({} bytes)", name, bytes));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

Address Image::translate(Address host) {
  if (within(linked_.ldm, host)) return host - address_of(linked_.ldm.begin) + ldm_begin;
  if (within(linked_.private_data, host)) return host - address_of(linked_.private_data.begin) + kPrivateBase;
  const Native* native = Native::at(host);
  if (native == nullptr) return host;
  const auto [stub, fresh] = stubs_.emplace(native, static_cast<int>(code().size()));
  if (fresh) {
    hooks[stub->second] = {Hook::Kind::kNative, native};
    code().push_back({.op = Opcode::ret, .a = kReturnRegister});
    sites.push_back({.function = add_name(native->name)});
  }
  return code_base + Address{stub->second} * kInstructionBytes;
}

void Image::relocate(const LinkedUnit& linked, const Unit& unit) {
  using cores::wrapping_add;
  for (std::size_t index = 0; index < unit.sections.size(); ++index) {
    for (const auto& [offset, value] : unit.sections[index].pointers) {
      void* const word =
          reinterpret_cast<void*>(linked.addresses[index] + offset);  // NOLINT(performance-no-int-to-ptr)
      Address pointer = 0;
      std::memcpy(&pointer, word, sizeof pointer);
      pointer = wrapping_add(translate(cores::wrapping_subtract(pointer, value.offset)), value.offset);
      std::memcpy(word, &pointer, sizeof pointer);
    }
  }
  const auto first = static_cast<int>((linked.addresses[Unit::kCodeSection] - code_base) / kInstructionBytes);
  const std::int64_t* symbol = linked.addresses + unit.sections.size();
  for (const Reference& reference : unit.references) {
    const Address address = wrapping_add(translate(*symbol++), reference.target.offset);
    const int number = first + reference.instruction;
    Instruction& in = code()[number];
    const auto refuse = [&](const char* cause) {
      throw InputError(place(number), fmt::format("'{}' {}", reference.target.symbol, cause));
    };
    if (reference.kind == Reference::Kind::kLiteral) {
      const int slot = literal_slots_.emplace(address, static_cast<int>(literal_slots_.size())).first->second;
      if (slot >= 2 * kLiteralsEachWay) refuse("is one address too many: !literal reaches 8192");
      in.a = kLiteralsRegister;
      in.imm = (slot - kLiteralsEachWay) * Address{sizeof(Address)};
    } else if (reference.kind == Reference::Kind::kBranch) {
      // A weak function that is absent must not be called.
      in.imm = address == 0 ? first + std::ssize(unit.code) - 1
                            : cores::wrapping_subtract(address, code_base) / kInstructionBytes;
      if (in.imm < 0 || in.imm >= std::ssize(code()) || address % kInstructionBytes != 0)
        refuse("is no slave function");
    } else {
      if (address < 0 || address >= INT32_MAX - INT16_MAX)
        refuse("is used as a __thread_local variable, but is not defined as one");
      const auto low = static_cast<std::int16_t>(address);
      in.imm = reference.kind == Reference::Kind::kLow ? low : (address - low) >> 16;
    }
  }
}

std::string Image::place(int instruction) const {
  const Site& site = sites[std::min<std::size_t>(instruction, sites.size() - 1)];
  return site.library ? names[site.function] : fmt::format("{}:{}", names[site.file], site.line);
}

}  // namespace swsim::athread
