// Map, zip, reduce and scan over arrays that are distributed across core groups and CPEs, after Le et al.,
// "An Intermediate Library for Multi-GPUs Computing Skeletons", RIVF 2012.
//
//     skeleton::Chain chain;
//     const auto x = chain.input("x", 1'000'000);
//     chain.output(chain.reduce(Combine::kSum, chain.map([](auto a) { return a * a; }, x)));
//     const RunResult result = run(*chain.finish(), {.config = load_config()});
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sim/graph/arithmetic.h"
#include "sim/graph/graph.h"
#include "sim/workloads/skeleton/formula.h"
#include "sim/workloads/workload.h"

namespace swsim::skeleton {

/// An array of one chain.
struct Array {
  ValueId value = kAbsent;
  std::int64_t elements = 0;
};

/// Skeleton calls that feed each other. Without fusion each runs by itself, as in a library; with fusion the
/// compiler joins them. A result's `name` shows in reports and serves for a cut. Throws InputError.
class Chain {
 public:
  explicit Chain(DataType dtype = DataType::kF32);
  ~Chain();
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  /// Its elements are seeded random numbers in a run that moves data.
  Array input(const std::string& name, std::int64_t elements);
  Array input(const std::string& name, std::vector<double> elements);

  Array map(const std::function<Formula(Formula)>& function, Array x, const std::string& name = "");
  /// The arrays have one length, except that an array of one element, such as a reduction, pairs with any.
  Array zip(const std::function<Formula(Formula, Formula)>& function, Array x, Array y,
            const std::string& name = "");
  /// The same for any number of arrays: Formula::argument(i) is an element of `arrays[i]`.
  Array zip(const Formula& function, const std::vector<Array>& arrays, const std::string& name = "");
  /// An array of one element.
  Array reduce(Combine combine, Array x, const std::string& name = "");
  /// Element i combines the elements up to i.
  Array scan(Combine combine, Array x, const std::string& name = "");
  /// Element i combines the elements before i.
  Array exclusive_scan(Combine combine, Array x, const std::string& name = "");

  void output(Array x);

  /// The workload, whose outputs are lists in the order of `output`. The chain takes no further calls.
  std::unique_ptr<Runnable> finish();

 private:
  class State;
  State& state();
  std::unique_ptr<State> state_;
};

/// A YAML workload with the top-level key `skeleton`.
std::unique_ptr<Runnable> load_skeleton(const WorkloadText& yaml, const WorkloadOptions& options);

}  // namespace swsim::skeleton
