// A dot product and a prefix sum from skeletons, run as separate launches and fused.
#include <iostream>

#include "sim/run/run.h"
#include "sim/workloads/skeleton/skeleton.h"

int main() {
  using namespace swsim;
  bool right = true;
  for (const bool prefix : {false, true}) {
    skeleton::Chain chain;
    const auto x = chain.input("x", 1 << 20);
    const auto y = chain.input("y", 1 << 20);
    const auto products = chain.zip([](const auto& a, const auto& b) { return a * b; }, x, y);
    chain.output(prefix ? chain.scan(Combine::kSum, products) : chain.reduce(Combine::kSum, products));
    const auto workload = chain.finish();

    RunRequest request{.config = load_config(), .compile = {.fusion = Fusion::kNone}, .check = true};
    const RunResult apart = run(*workload, request);
    request.compile.fusion = Fusion::kPrimitive;
    const RunResult fused = run(*workload, request);

    std::cout << (prefix ? "prefix sum: " : "dot product: ") << apart.total.cycles << " cycles in "
              << apart.kernels.size() << " launches, fused " << fused.total.cycles << " in "
              << fused.kernels.size() << "; gain " << apart.seconds() / fused.seconds() << "\n";
    right = right && !apart.check_failed() && !fused.check_failed() && fused.seconds() < apart.seconds();
  }
  return right ? 0 : 1;
}
