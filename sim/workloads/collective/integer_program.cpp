#include "sim/workloads/collective/integer_program.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "models/base/error.h"
#include "sim/host/processes.h"

namespace swsim::collective {
namespace {

/// How long past its own time limit CBC may take to write what it has.
constexpr double kGraceSeconds = 1;
/// Exit statuses of timeout(1).
constexpr int kTimedOut = 124;
constexpr int kKilled = 137;
constexpr int kNotFound = 127;

class SolverFiles {
 public:
  SolverFiles() {
    const char* base = std::getenv("TMPDIR");
    folder_ = std::string(base != nullptr && *base != '\0' ? base : "/tmp") + "/swsim-cbc-XXXXXX";
    if (mkdtemp(folder_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), folder_);
  }
  ~SolverFiles() {
    unlink(model().c_str());
    unlink(solution().c_str());
    rmdir(folder_.c_str());
  }
  SolverFiles(const SolverFiles&) = delete;
  SolverFiles& operator=(const SolverFiles&) = delete;

  std::string model() const { return folder_ + "/model.lp"; }
  std::string solution() const { return folder_ + "/solution.txt"; }

 private:
  std::string folder_;
};

/// A status line, then "NUMBER NAME VALUE COST" for each variable that is not zero.
Solution read_solution(const std::string& path, std::size_t variables) {
  std::ifstream file(path);
  std::string status;
  if (!std::getline(file, status)) throw std::runtime_error("cbc ended without writing a solution");
  const bool stopped = status.starts_with("Stopped");
  Solution solution;
  if (stopped)
    solution.end =
        status.starts_with("Stopped on time") ? Solution::End::kTimeLimit : Solution::End::kNodeLimit;
  if ((!stopped && !status.starts_with("Optimal")) || status.find("no integer") != std::string::npos)
    return solution;
  solution.values.resize(variables);
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line.substr(line.find('x') + 1));
    std::size_t variable = 0;
    double value = 0;
    if (fields >> variable >> value) solution.values.at(variable) = value;
  }
  return solution;
}

}  // namespace

int IntegerProgram::add_variable(double cost, bool integer) {
  costs_.push_back(cost);
  integer_.push_back(integer);
  return static_cast<int>(costs_.size()) - 1;
}

void IntegerProgram::require(const std::vector<Term>& sum, const char* relation, double bound) {
  for (const Term& term : sum) constraints_ += fmt::format(" {:+.9g} x{}\n", term.factor, term.variable);
  constraints_ += fmt::format(" {} {:.9g}\n", relation, bound);
}

std::string IntegerProgram::lp_text(bool relaxed) const {
  std::string text = "Minimize\n cost:";
  for (std::size_t v = 0; v < costs_.size(); ++v) text += fmt::format(" {:+.9g} x{}\n", costs_[v], v);
  text += "Subject To\n" + constraints_;
  if (!relaxed) {
    text += "Generals\n";
    for (std::size_t v = 0; v < costs_.size(); ++v) {
      if (integer_[v]) text += fmt::format(" x{}\n", v);
    }
  }
  return text + "End\n";
}

Solution IntegerProgram::solve(const SolveOptions& options) const {
  const SolverFiles files;
  if (!(std::ofstream(files.model()) << lp_text(options.relaxed) << std::flush)) {
    throw std::system_error(errno, std::generic_category(), files.model());
  }
  std::vector<std::string> arguments = {
      "timeout",       "--foreground",
      "--signal=KILL", fmt::format("{:.3f}", options.seconds + kGraceSeconds),
      "cbc",           files.model(),
      "-timeMode",     "elapsed",
      "-seconds",      fmt::format("{:.3f}", options.seconds),
      "-ratioGap",     "0.002",
      "-maxNodes",     std::to_string(options.branch_nodes)};
  // On these symmetric programs, cuts and strong branching take most of the time and find no better plans.
  arguments.insert(arguments.end(), {"-cuts", "off", "-strong", "0", "-trust", "0"});
  if (!options.heuristics) arguments.insert(arguments.end(), {"-heuristics", "off"});
  if (std::isfinite(options.cutoff))
    arguments.insert(arguments.end(), {"-cutoff", fmt::format("{:.9g}", options.cutoff)});
  arguments.insert(arguments.end(), {"-solve", "-solution", files.solution()});
  const int status = run_program(arguments).status;
  if (status == kNotFound)
    throw InputError("an optimal plan needs the program `cbc`; install the package coinor-cbc");
  if (status == kTimedOut || status == kKilled) return {Solution::End::kTimeLimit};

  Solution solution = read_solution(files.solution(), costs_.size());
  if (options.relaxed && solution.end != Solution::End::kFinished) return {Solution::End::kTimeLimit};
  for (std::size_t v = 0; v < solution.values.size(); ++v) {
    double& value = solution.values[v];
    solution.objective += costs_[v] * value;
    if (options.relaxed || !integer_[v]) continue;
    if (std::abs(value - std::round(value)) > 1e-4) return {solution.end};  // stopped within a relaxation
    value = std::round(value);
  }
  return solution;
}

}  // namespace swsim::collective
