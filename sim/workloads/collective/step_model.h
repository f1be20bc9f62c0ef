// A plan with a fixed number of steps and chunks, as an integer program over the time-expanded topology.
// A step lasts as long as its busiest resource works, and the objective is the sum over the steps.
#pragma once

#include <memory>

#include "sim/workloads/collective/integer_program.h"
#include "sim/workloads/collective/routes.h"

namespace swsim::collective {

class StepModel {
 public:
  /// `kind` is not kGather, which is a scatter over reversed links. Null if the program would be too large.
  static std::unique_ptr<StepModel> make(Kind kind, const Topology& topology, const Routes& routes, int root,
                                         int steps, int chunks);
  virtual ~StepModel() = default;

  const IntegerProgram& program() const { return program_; }
  /// The time that one unit of the objective stands for, for each byte of a message.
  double seconds_per_unit_and_byte() const { return unit_ / chunks_; }
  virtual Plan plan(std::vector<double> values) const = 0;

 protected:
  StepModel(const Topology& topology, int steps, int chunks);

  /// A variable for the chunks that cross `link` in `step`.
  int add_crossing(const Link& link, int step);
  /// Call it after the last `add_crossing`.
  void bound_step_lengths();

  const Topology& topology_;
  int steps_;
  int chunks_;
  IntegerProgram program_;

 private:
  double unit_ = 0;
  std::vector<std::vector<Term>> work_;  ///< for each step and resource
};

}  // namespace swsim::collective
