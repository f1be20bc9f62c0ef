#include "models/replay/scout.h"

#include "models/cpe/datapath.h"

namespace swsim::cores {
namespace {

using Integers = Datapath<0, false, true, true>;

/// Whether the interpreter would let `op` read [begin, end) from its base without more ado. Notes that it
/// did.
bool reads_freely(const Op& op, Bytes begin, Bytes end, Core& core, Footprint& footprint) {
  const Registers& registers = core.state().registers;
  LdmStore& ldm = core.ldm();
  const Bytes address = wrapping_add(registers[op.a], begin);
  const Bytes bytes = end - begin;
  if (!registers.knows(op.a) || (address & op.misaligned) != 0 || !ldm.contains(address, bytes) ||
      ldm.clash(address, address + bytes, false, kNever) != nullptr)
    return false;
  ldm.touch(address + bytes);
  footprint.touch(op, {address, static_cast<int>(bytes)});
  return true;
}

bool compute(const Op& op, const Integers& integers, Core& core, Footprint& footprint) {
  if (op.action == Action::kAdd || op.action == Action::kMoveOnP1) {
    integers.add(op);
  } else if (op.action != Action::kLoad) {
    integers.scalar(op);
  } else {
    const Bytes address = wrapping_add(core.state().registers[op.a], op.imm);
    if (!reads_freely(op, op.imm, op.imm + op.size, core, footprint) ||
        (core.ldm().may_be_reply(address) && core.ldm().expects_reply(address, address + op.size)))
      return false;
    integers.load_integer(op, address);
  }
  return true;
}

/// Returns whether the loop's note is true.
bool close_round(const Op& branch, bool taken, CoreState& state) {
  if (!state.loop().turn(taken, state.registers)) return false;
  if (taken) return true;
  state.pc = &branch + 2;
  --state.depth;
  return true;
}

}  // namespace

Scout::Stretch::Stretch(const Op* start) : first(start), branch(start) {
  // These wait until an instruction needs them done. The loads come first, as a vector may overwrite a base.
  std::vector<Step> loads;
  Step writes{.kind = Step::Kind::kWrites};
  const auto flush = [&](std::uint64_t read, Reg changed) {
    const bool all = (writes.written & (read | std::uint64_t{1} << changed)) != 0;
    std::erase_if(loads, [&](const Step& load) {
      if (all || load.op->a == changed) steps.push_back(load);
      return all || load.op->a == changed;
    });
    if (all) steps.push_back(std::exchange(writes, {.kind = Step::Kind::kWrites}));
  };
  for (; !branch->branches(); ++branch) {
    const Op& op = *branch;
    if (op.action == Action::kFetch) continue;
    if (op.computes_integer()) {
      flush(std::uint64_t{1} << op.a | std::uint64_t{1} << op.b | std::uint64_t{1} << op.c, op.d);
      steps.push_back({.op = &op});
      continue;
    }
    if (op.accesses_vector()) {
      if ((writes.written >> op.a & 1) != 0) flush(writes.written, op.a);
      auto load = std::ranges::find_if(loads, [&](const Step& other) {
        return other.op->a == op.a && other.op->size == op.size && other.op->misaligned == op.misaligned &&
               ((other.begin ^ op.imm) & op.misaligned) == 0;
      });
      if (load == loads.end()) load = loads.insert(load, {Step::Kind::kLoads, &op, op.imm, op.imm});
      load->begin = std::min(load->begin, op.imm);
      load->end = std::max(load->end, op.imm + op.size);
    }
    writes.written |= std::uint64_t{1} << op.d;
  }
  flush(writes.written, kSinkRegister);
  only_counts = branch->uniform && branch + branch->jump == first &&
                std::ranges::count(steps, Step::Kind::kWrites, &Step::kind) + 1 == std::ssize(steps);
}

Scout::Scout(const Op* loop) {
  for (const Op* op = loop; op != loop + loop->jump; ++op) {
    if (op->computes_integer() && std::ranges::count(integers_, op->d) == 0) integers_.push_back(op->d);
  }
  forks_.push_back({.stretch = &stretches_.try_emplace(loop + 1, loop + 1).first->second});
}

[[gnu::flatten]] const Path* Scout::run(Core& core, Footprint& footprint) {
  CoreState& state = core.state();
  const Integers integers(state.registers, core.ldm(), &footprint, core.job().code.lanes());
  Fork* fork = &forks_.front();
  while (fork != nullptr && fork->stretch != nullptr) {
    for (const Step& step : fork->stretch->steps) {
      if (step.kind == Step::Kind::kWrites) {
        integers.forget_vectors(step.written, *state.loop().op);
      } else if (step.kind == Step::Kind::kLoads
                     ? !reads_freely(*step.op, step.begin, step.end, core, footprint)
                     : !compute(*step.op, integers, core, footprint)) {
        return nullptr;
      }
    }
    const Op& branch = *fork->stretch->branch;
    if (branch.action != Action::kJump && !integers.knows(branch.a)) return nullptr;
    const bool taken = branch.action == Action::kJump || integers.is_taken(branch);
    if (branch.action == Action::kNext && !close_round(branch, taken, state)) return nullptr;
    const Stretch* const stretch = fork->stretch;
    fork = follow(*fork, taken, core);
    if (!stretch->only_counts || !taken) continue;
    for (std::int64_t left = core.trips_left(branch); left > 1 && fork != nullptr; --left) {
      state.registers[branch.a] += branch.latency;
      fork = follow(*fork, true, core);
    }
  }
  if (fork == nullptr) return nullptr;
  for (const CodeLines& lines : fork->path->lines) add_lines(footprint.lines, lines);
  return &*fork->path;
}

[[gnu::noinline]] Scout::Fork* Scout::grow(Fork& fork, bool taken, const Core& core) {
  constexpr std::size_t kMostForks = 20'000;
  if (forks_.size() == kMostForks) return nullptr;
  Fork& next = forks_.emplace_back(Fork{.parent = &fork});
  const Op* branch = fork.stretch->branch;
  if (branch->action == Action::kNext) {
    next.path = path_to(fork, core);
  } else {
    const Op* first = branch + (taken ? branch->jump : 1);
    next.stretch = &stretches_.try_emplace(first, first).first->second;
  }
  return fork.next[taken] = &next;
}

Path Scout::path_to(const Fork& last, const Core& core) const {
  Path path{.number = static_cast<int>(forks_.size())};
  for (const Fork* fork = &last; fork != nullptr; fork = fork->parent) {
    const Stretch& stretch = *fork->stretch;
    for (std::int64_t line = core.line_of(stretch.first); line <= core.line_of(stretch.branch); ++line)
      add_lines(path.lines, CodeLines::of(line));
    for (const Op* op = stretch.first; op != stretch.branch; ++op) {
      path.puts[op->bus] += op->action == Action::kLoadSend ? 1 : 0;
      path.gets[op->bus] += op->action == Action::kGet ? 1 : 0;
    }
  }
  return path;
}

}  // namespace swsim::cores
