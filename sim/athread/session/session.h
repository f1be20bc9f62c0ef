// What `swsim athread` and `bsub` tell a program, and what the program leaves for `swsim athread` to report.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "models/chip/simulate.h"

namespace swsim::athread {

/// From `swsim athread`.
struct Session {
  Config config{};
  std::int64_t timeline_spans = 0;
};

/// From `bsub`. A program that is started without it has these.
struct Submission {
  bool stacks_in_ldm = true;
  bool cross_memory = false;
  std::int64_t cpes = 0;  ///< of each core group; 0 for all
  Bytes host_stack = 0;
  Bytes private_memory = 0;
};

struct SpawnRecord {
  std::string function;
  int group = 0;
  Cycles called = 0;  ///< on the program's clock
  LaunchResult result;
};

inline constexpr std::array<std::string_view, 8> kProfileCauses = {"issue", "dependency", "bus",   "barrier",
                                                                   "dma",   "memory",     "fetch", "library"};

/// Summed over all CPEs and spawns.
struct ProfileLine {
  std::string function;
  std::string file;  ///< empty in a library
  int line = 0;
  std::int64_t instructions = 0;
  std::array<Cycles, kProfileCauses.size()> cycles{};
};

struct Record {
  std::string program;
  Cycles elapsed = 0;
  bool faulted = false;
  std::vector<SpawnRecord> spawns;  ///< in the order of their calls
  std::vector<ProfileLine> profile;
  std::vector<std::string> notices;
};

/// Makes the programs that this process starts part of a session, which lives in an empty folder.
void open_session(const std::string& folder, const Session& session);
/// That of the last program to end, if any did.
std::optional<Record> last_record(const std::string& folder);

/// For the programs that this process starts.
void submit(const Submission& submission);

/// Outside a session, the stock chip. Both throw InputError.
Session current_session();
Submission current_submission();
/// Does nothing outside a session.
void leave_record(const Record& record);

}  // namespace swsim::athread
