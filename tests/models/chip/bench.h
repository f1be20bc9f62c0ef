// Runs hand-written kernels.
#pragma once

#include <string>
#include <vector>

#include "models/chip/simulate.h"

namespace swsim::test {

using Settings = std::vector<std::string>;

/// One core group without launch cost, with the published latencies whatever the calibration does.
Config small_chip(int rows, int columns, const Settings& more = {});

/// A trace that launches `code` once, on warm caches, with the arrays x and y of 1 MiB each. Its first line
/// is line 1.
Program kernel_of(const std::string& code, const std::string& flags = "ldm=16KiB");

/// The same for real code. The group's number is at LDM address 16000, and x's and y's addresses follow it.
Program assembly_of(const std::string& code);
/// Real code that gets so many bytes of x to address 0, with its reply at 8192. It uses $1 and $2.
std::string real_get(int bytes);

/// These fault where simulate() would start again with data.
LaunchResult run_once(const Config& config, const Program& program, Mode mode = Mode::kExact);
Cycles cycles_of(const std::string& code, const Config& config = small_chip(1, 1));
Cycles spent(const LaunchResult& result, Cause cause);

/// The fault's message, which both modes must agree on; empty if there is none.
std::string fault_of(const std::string& code, const Config& config = small_chip(1, 1));

std::string fault_of(const Program& program, const Config& config = small_chip(1, 1));

/// Fast mode must give `code` the cycles and the counts of exact mode, on warm caches and on cold ones.
void check_identical(const Config& config, const std::string& code);

std::string repeated(const std::string& line, int times);

/// A mesh GEMM over `tiles` register tiles, with `steps` steps in each of `rounds` rounds. It reads its
/// operands at the LDM address in r30, and uses r1 to r29.
std::string mesh_gemm(int tiles, int rounds, int steps);

}  // namespace swsim::test
