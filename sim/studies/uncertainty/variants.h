// One program on chips that differ in what is not known about the real one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/config/settings.h"
#include "sim/host/processes.h"
#include "sim/run/result.h"

namespace swsim {

struct StudyOptions {
  /// Keys not to vary, as keys_set_by gives them. A parameter that differs from the SW26010's is never
  /// varied, whether it is named here or not.
  std::vector<std::string> held;
  int jobs = 1;                          ///< simulations at once; the results do not depend on it
  std::function<void(double)> progress;  ///< told the share that is done
};

/// `held`, and every key in which `config` differs from the SW26010, in the order of list_settings. Throws
/// InputError for an unknown key.
std::vector<std::string> held_keys(const Config& config, const std::vector<std::string>& held);

/// `config` with the settings, except those that are held or that contradict a held value.
Config varied_config(const Config& config, const std::vector<Setting>& settings,
                     const std::vector<std::string>& held);

/// The request without its check and its recordings.
RunRequest timing_only(RunRequest request);

/// Does each piece of `work` in a child process, and gives its bytes to `take` in this one.
void run_study(std::size_t count, const StudyOptions& options, const decltype(Tasks::work)& work,
               const std::function<void(std::size_t, const std::string&)>& take);

/// For each request, the seconds on each chip of the programs that were compiled for the request's own.
std::vector<std::vector<double>> seconds_on_chips(Runnable& workload, const std::vector<RunRequest>& requests,
                                                  const std::vector<Config>& chips,
                                                  const StudyOptions& options);

}  // namespace swsim
