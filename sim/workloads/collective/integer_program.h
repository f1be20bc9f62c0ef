// Mixed integer programs, solved by COIN-OR's `cbc` program. Linking its libraries instead would slow every
// start of swsim, and a root relaxation in the same process could not be stopped at the time limit.
#pragma once

#include <limits>
#include <string>
#include <vector>

namespace swsim::collective {

struct Term {
  int variable;
  double factor;
};

struct Solution {
  enum class End { kFinished, kNodeLimit, kTimeLimit };
  End end = End::kFinished;
  std::vector<double> values;  ///< empty if none was found
  double objective = 0;
};

struct SolveOptions {
  bool relaxed = false;                                     ///< ignore that variables are integers
  double cutoff = std::numeric_limits<double>::infinity();  ///< only smaller objectives count
  bool heuristics = true;
  int branch_nodes = 0;
  double seconds = 0;
};

/// Minimises a linear cost over variables that are not negative.
class IntegerProgram {
 public:
  int add_variable(double cost, bool integer);
  /// `relation` is "<=", "=" or ">=".
  void require(const std::vector<Term>& sum, const char* relation, double bound);

  /// Throws InputError if `cbc` is not installed.
  Solution solve(const SolveOptions& options) const;

 private:
  std::string lp_text(bool relaxed) const;

  std::vector<double> costs_;
  std::vector<bool> integer_;
  std::string constraints_;
};

}  // namespace swsim::collective
