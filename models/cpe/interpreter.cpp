// The variants of the interpreter, and which one a job gets.
#include "models/cpe/interpreter.h"

#include "models/base/error.h"

namespace swsim::cores {
namespace {

template <bool kData, bool kTracks, bool kRecords, bool kProfiles = false, bool kTimed = true>
[[gnu::flatten, gnu::noinline]] Stop interpret_as(Core& core) {
  return Interpreter<0, kData, kTracks, kRecords, kProfiles, kTimed>(core).run();
}

#if defined(__x86_64__)
/// The same results as without: std::fma rounds once on any host, but is a slow call without this.
template <int kLanes, bool kProfiles = false, bool kTimed = true>
[[gnu::flatten, gnu::target("avx2,fma")]] Stop interpret_with_avx2(Core& core) {
  return Interpreter<kLanes, true, false, false, kProfiles, kTimed>(core).run();
}
#endif

Stop interpret_with_data(Core& core, [[maybe_unused]] int lanes) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool four = lanes == 4 && core.state().registers.lanes() == 4;
    if (core.job().profile != nullptr && four) return interpret_with_avx2<4, true>(core);
    if (core.job().untimed)
      return four ? interpret_with_avx2<4, false, false>(core) : interpret_with_avx2<0, false, false>(core);
    if (core.job().profile == nullptr)
      return four ? interpret_with_avx2<4>(core) : interpret_with_avx2<0>(core);
  }
#endif
  if (core.job().profile != nullptr) return interpret_as<true, false, false, true>(core);
  if (core.job().untimed) return interpret_as<true, false, false, false, false>(core);
  return interpret_as<true, false, false>(core);
}

}  // namespace

[[gnu::flatten]] void Core::compute_integers(std::span<const Op* const> ops, std::int64_t times) {
  if (Interpreter<0, false, true, true, false, false>(*this).run_again(ops, times)) return;
  throw UncomputedValue(place(*state_.pc) +
                        ": iterations that fast mode left out reach a reply word or main memory");
}

Stop Core::interpret() {
  if (job_->moves_data) return interpret_with_data(*this, job_->code.lanes());
  if (job_->computes_vectors) return interpret_as<true, true, false>(*this);
  return footprint_ != nullptr ? interpret_as<false, true, true>(*this)
                               : interpret_as<false, true, false>(*this);
}

}  // namespace swsim::cores
