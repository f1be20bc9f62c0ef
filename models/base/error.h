#pragma once

#include <stdexcept>
#include <string>

namespace swsim {

/// Bad input: exit status 2. The message is "PLACE: CAUSE", and a place is a file with a line or a node.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message);
  InputError(const std::string& place, const std::string& cause);
};

/// A valid workload that does not fit this chip. Exit status 2, but `infeasible` in a sweep.
class Infeasible : public InputError {
 public:
  using InputError::InputError;
};

/// The simulated program faulted, or an end-of-run invariant broke: exit status 1.
class SimulationFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value that a timing run did not compute would have steered it. A run that moves data has no such values.
class UncomputedValue : public SimulationFault {
 public:
  using SimulationFault::SimulationFault;
};

}  // namespace swsim
