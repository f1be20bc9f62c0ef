#include "sim/athread/runtime/cpes.h"

#include <fmt/core.h>

#include "models/base/error.h"

namespace swsim::athread {
namespace {

using cores::Core;
using cores::Counters;
using cores::Op;

constexpr Bytes kLdmAlignment = 32;
/// What ldm_malloc leaves below the stack, for the calls that follow it.
constexpr Bytes kStackMargin = 256;

Bytes private_bytes_of(const swsim_linked& linked, const Submission& submission) {
  constexpr Bytes kLeastStack = Bytes{4} << 20;
  constexpr Bytes kMostPrivate = Bytes{1} << 29;
  const Bytes variables = linked.private_data.end - linked.private_data.begin;
  if (variables > kMostPrivate) throw InputError("the __thread variables take more than 512 MiB a CPE");
  return round_up(variables + std::clamp(submission.private_memory, kLeastStack, kMostPrivate), Bytes{8192});
}

}  // namespace

Cpes::Cpes(const swsim_linked& linked, const Config& config, const Submission& submission, Warn warn)
    : linked_(linked),
      config_(config),
      stacks_in_ldm_(submission.stacks_in_ldm),
      warn_(std::move(warn)),
      image_(linked, config),
      private_bytes_(private_bytes_of(linked, submission)),
      memory_(config, submission.cross_memory, private_bytes_, {linked.program.begin, linked.program.end}),
      job_(make_job()),
      profile_(job_.code.ops.size()),
      chip_(config, job_),
      states_(config.cpes()),
      ldm_peaks_(config.core_groups) {}

cores::Job Cpes::make_job() {
  std::vector<int> hooks;
  hooks.reserve(image_.hooks.size());
  for (const auto& hook : image_.hooks) hooks.push_back(hook.first);
  const Kernel& kernel = image_.program.kernels[0];
  cores::Job job{.program = &image_.program,
                 .kernel = &kernel,
                 .memory = &memory_,
                 .code = cores::DecodedKernel(config_, image_.program, kernel, {}, hooks),
                 .moves_data = true,
                 .computes_vectors = true,
                 .supervisor = this,
                 .profile = &profile_};
  job.code.base = image_.code_base;
  return job;
}

void Cpes::fill_ldm(int group, int cpe) {
  CpeState& state = states_[group * config_.cpes_per_group() + cpe];
  if (image_.ldm_end > config_.cpe.ldm || std::exchange(state.filled, true)) return;
  cores::LdmStore& ldm = chip_.ldm(group, cpe);
  ldm.floor = image_.has_listing ? 0 : Image::kReservedLdm;
  *linked_.id = cpe;
  *linked_.number = static_cast<char>(cpe);
  *linked_.row = static_cast<char>(cpe / config_.mesh.columns);
  *linked_.column = static_cast<char>(cpe % config_.mesh.columns);
  *linked_.group = static_cast<char>(group);
  std::memcpy(ldm.at(image_.ldm_begin), linked_.ldm.begin, image_.ldm_end - image_.ldm_begin);
  std::memcpy(memory_.private_bytes(group * config_.cpes_per_group() + cpe), linked_.private_data.begin,
              linked_.private_data.end - linked_.private_data.begin);
}

const std::string& Cpes::spawn(int group, int first, int count, Address function, Address argument,
                               Cycles time, std::int64_t timeline_spans) {
  const Op* entry = job_.code.op_at(function);
  if (entry == nullptr || entry == &job_.code.ops.back())
    throw SimulationFault(fmt::format("the host spawns address {:#x}, which is no slave function", function));
  bool idle = true;
  for (int other = 0; other < config_.core_groups; ++other) idle = idle && !chip_.is_running(other);
  if (idle) memory_.distrust();
  for (int cpe = first; cpe < first + count; ++cpe) {
    fill_ldm(group, cpe);
    CpeState& state = states_[group * config_.cpes_per_group() + cpe];
    state.entry = entry;
    state.argument = argument;
  }
  chip_.spawn(group, first, count, time, timeline_spans);
  return image_.names[image_.sites[entry->number].function];
}

void* Cpes::ldm_variable(Address address, int group, int cpe) {
  if (group < 0 || group >= config_.core_groups || cpe < 0 || cpe >= config_.cpes_per_group())
    throw SimulationFault(fmt::format("h2ldm: the chip has no CPE {} in core group {}", cpe, group));
  const Address offset = address - reinterpret_cast<Address>(linked_.ldm.begin);
  if (offset < 0 || offset >= image_.ldm_end - image_.ldm_begin)
    throw SimulationFault("h2ldm: no slave file defines its variable as __thread_local");
  if (image_.ldm_end > config_.cpe.ldm) throw SimulationFault("h2ldm: " + describe_full_ldm());
  fill_ldm(group, cpe);
  return chip_.ldm(group, cpe).at(image_.ldm_begin + offset);
}

std::string Cpes::describe_full_ldm() const {
  return fmt::format(
      "LDM overflow: the __thread_local variables end at byte {}, but cpe.ldm is {}; the largest are {}",
      image_.ldm_end, config_.cpe.ldm, image_.largest_variables());
}

void Cpes::begin(Core& core) {
  const CpeState& state = states_[core.number()];
  cores::Registers& registers = core.state().registers;
  registers[assembly_register(16)] = registers[kListingArguments] = state.argument;
  registers[assembly_register(27)] = job_.code.address_after(*state.entry) - kInstructionBytes;
  registers[kStackPointer] =
      (stacks_in_ldm_ ? config_.cpe.ldm : kPrivateBase + private_bytes_) & -kLdmAlignment;
  registers[kLiteralsRegister] = image_.literals;
  core.go_to(*state.entry);
  if (image_.ldm_end > config_.cpe.ldm) core.fault(*state.entry, describe_full_ldm());
  note_peak(core);
}

bool Cpes::visit(Core& core, const Op& hook, bool chip_is_here) {
  const Image::Hook& what = image_.hooks.at(hook.number);
  if (what.native == nullptr) {
    const Op& before =
        hook.number == 0 ? hook : *job_.code.op_at(job_.code.address_after(hook) - 2 * kInstructionBytes);
    if (what.kind == Image::Hook::Kind::kPastTheEnd)
      core.fault(before, "it has run past the end of this file's code");
    check_stack(core, before);
    return true;
  }
  using enum Native::Kind;
  const Native::Kind kind = what.native->kind;
  if ((kind == kShared || kind == kPrint) && !chip_is_here) return false;
  const AthreadConfig& costs = config_.athread;
  NativeCall call(*this, core, hook);
  what.native->run(call);
  call.spend(kind == kPrint ? costs.print : kind == kMath ? costs.math : costs.call);
  core.stall(Counters::kLibrary, core.elapsed() + call.spent());
  return true;
}

const Op& Cpes::site(const Core& core, const Op& op) const {
  if (op.number >= std::ssize(image_.sites) || !image_.sites[op.number].library) return op;
  const Address after = core.state().registers[kReturnRegister];
  const Op* call = job_.code.op_at(cores::wrapping_subtract(after, kInstructionBytes));
  return call != nullptr ? *call : op;
}

void Cpes::warn(const Core& core, const Op& op, const std::function<std::string()>& cause) {
  if (warned_.insert(&op).second) warn_(fmt::format("{}: {}: {}", place(op), core.name(), cause()));
}

Address Cpes::heap_end(const Core& core) const {
  const auto& blocks = states_[core.number()].blocks;
  return blocks.empty() ? image_.ldm_end : blocks.rbegin()->second;
}

void Cpes::check_stack(const Core& core, const Op& cause) {
  const Address pointer = core.state().registers[kStackPointer];
  if (stacks_in_ldm_ && pointer < heap_end(core)) {
    core.fault(cause,
               fmt::format("stack overflow: the stack needs {} bytes of LDM, but __thread_local variables "
                           "and ldm_malloc leave it {} of {}",
                           cores::wrapping_subtract(config_.cpe.ldm, pointer),
                           config_.cpe.ldm - heap_end(core), config_.cpe.ldm));
  }
  // Without -b, some programs move their stack into an LDM variable by hand.
  const Address floor = kPrivateBase + (linked_.private_data.end - linked_.private_data.begin);
  if (!stacks_in_ldm_ && pointer < floor && (pointer < 0 || pointer > config_.cpe.ldm)) {
    core.fault(cause, fmt::format("stack overflow: the stack needs more than its {} bytes of main memory; "
                                  "bsub -priv_size gives more",
                                  kPrivateBase + private_bytes_ - floor));
  }
  note_peak(core);
}

void Cpes::note_peak(const Core& core) {
  const Bytes stack = stacks_in_ldm_ ? config_.cpe.ldm - core.state().registers[kStackPointer] : 0;
  Bytes& peak = ldm_peaks_[core.position().group];
  peak = std::max(peak, heap_end(core) + stack);
}

template <class Visit>
void Cpes::each_gap(const Core& core, Visit visit) const {
  Address free = round_up(image_.ldm_end, kLdmAlignment);
  for (const auto& [begin, end] : states_[core.number()].blocks) visit(std::exchange(free, end), begin);
  const Address stack = std::clamp<Address>(core.state().registers[kStackPointer], 0, config_.cpe.ldm);
  visit(free, (stacks_in_ldm_ ? stack - kStackMargin : config_.cpe.ldm) & -kLdmAlignment);
}

Address Cpes::allocate(const Core& core, Bytes bytes) {
  Address found = 0;
  each_gap(core, [&](Address begin, Address end) {
    if (found == 0 && std::max<Bytes>(bytes, 1) <= end - begin) found = begin;
  });
  if (found != 0)
    states_[core.number()].blocks[found] = found + round_up(std::max<Bytes>(bytes, 1), kLdmAlignment);
  note_peak(core);
  return found;
}

bool Cpes::release(const Core& core, Address block, Bytes bytes) {
  auto& blocks = states_[core.number()].blocks;
  auto next = blocks.find(block);
  if (next == blocks.end()) return false;
  do {
    next = blocks.erase(next);
  } while (next != blocks.end() && next->second - block <= bytes);
  return true;
}

Bytes Cpes::allocatable(const Core& core) const {
  Bytes largest = 0;
  each_gap(core, [&](Address begin, Address end) { largest = std::max(largest, end - begin); });
  return largest;
}

std::vector<ProfileLine> Cpes::profile() const {
  // In the order of kProfileCauses, from the third on.
  const std::array stalls = {&Counters::kBusStall,    &Counters::kBarrierStall, &Counters::kDmaStall,
                             &Counters::kMemoryStall, &Counters::kFetchStall,   &Counters::kLibrary};
  std::map<std::tuple<std::string, std::string, int>, ProfileLine> lines;
  for (const Op& op : job_.code.ops) {
    const cores::Profile::Entry& entry = profile_.entries[job_.code.index_of(&op)];
    const std::int64_t issues = op.is_instruction() ? entry.issues : 0;
    if (entry.cycles == 0 && issues == 0) continue;
    // What the end waits for is a request that the program has left in flight.
    const Image::Site site = op.number < std::ssize(image_.sites) ? image_.sites[op.number] : Image::Site{};
    const std::string function = site.function == 0 ? "(after the return)" : image_.names[site.function];
    const std::string file = site.library ? "" : image_.names[site.file];
    const int number = site.library ? 0 : site.line;
    ProfileLine& line =
        lines.try_emplace({function, file, number}, ProfileLine{function, file, number}).first->second;
    line.instructions += issues;
    line.cycles[0] += entry.active;
    line.cycles[1] += entry.cycles - entry.active;
    for (std::size_t cause = 0; cause < stalls.size(); ++cause) {
      const Cycles stalled = profile_.stalls[job_.code.index_of(&op)][*stalls[cause]];
      line.cycles[2 + cause] += stalled;
      line.cycles[1] -= stalled;
    }
  }
  std::vector<ProfileLine> all;
  all.reserve(lines.size());
  for (auto& entry : lines) all.push_back(std::move(entry.second));
  return all;
}

}  // namespace swsim::athread
