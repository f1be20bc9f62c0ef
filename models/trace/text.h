// The text form of a trace; docs/trace.md describes it.
#pragma once

#include <string>
#include <string_view>

#include "models/config/config.h"
#include "models/trace/program.h"

namespace swsim {

inline constexpr Bytes kMaxTraceBytes = Bytes{256} << 20;
inline constexpr std::size_t kMaxTraceInstructions = 4'000'000;
inline constexpr std::size_t kMaxTraceLaunches = 100'000;

/// Reading it back gives a program that runs alike. Names that repeat get a suffix.
std::string write_trace(const Program& program);

/// The same as a listing in the chip's assembly language, with the macros expanded for `config`.
std::string write_assembly(const Program& program, const Config& config);

/// A validated program, from a trace or a listing. `source` names the text in messages. Throws InputError
/// with the line and the cause.
Program parse_trace(std::string_view text, const std::string& source);
Program load_trace(const std::string& path);

}  // namespace swsim
