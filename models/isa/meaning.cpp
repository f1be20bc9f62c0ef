#include "models/isa/meaning.h"

namespace swsim::isa {
namespace {

template <int kLanes>
void any_vector(Opcode op, const Sources& sources, int lanes, std::int64_t* result) {
  // clang-format off
  switch (op) {
#define SWSIM_CASE(name, operands, unit, form, expression) \
  SWSIM_IF_Vector_##form(case Opcode::name: return compute_lanes<Opcode::name, kLanes>(sources, lanes, result);)
    SWSIM_INSTRUCTIONS(SWSIM_CASE)
#undef SWSIM_CASE
    default: __builtin_unreachable();
  }
  // clang-format on
}

#if defined(__x86_64__)
/// The same results as without: std::fma rounds once on any host, but is a slow call without this.
[[gnu::flatten, gnu::target("avx2,fma")]] void four_lanes_with_avx2(Opcode op, const Sources& sources,
                                                                    std::int64_t* result) {
  any_vector<4>(op, sources, 4, result);
}
#endif

}  // namespace

[[gnu::flatten]] std::int64_t scalar_result(Opcode op, const Sources& sources) {
  return scalar_result_on<>(op, sources);
}

void vector_result(Opcode op, const Sources& sources, int lanes, std::int64_t* result) {
#if defined(__x86_64__)
  if (lanes == 4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return four_lanes_with_avx2(op, sources, result);
#endif
  any_vector<0>(op, sources, lanes, result);
}

}  // namespace swsim::isa
