#include "sim/athread/session/session.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/process/archive.h"

namespace swsim::athread {
namespace {

constexpr const char* kSessionVariable = "SWSIM_ATHREAD_SESSION";
constexpr const char* kSubmissionVariable = "SWSIM_ATHREAD_JOB";
constexpr Bytes kLargestFile = Bytes{1} << 36;

/// Each program numbers its statistics in the order in which they were linked.
struct StoredRecord {
  Record record;
  std::map<std::string, int> slots;
};

void store(const std::string& path, const std::string& bytes) {
  const std::string unfinished = fmt::format("{}.{}", path, getpid());
  if (!(std::ofstream(unfinished, std::ios::binary) << bytes << std::flush))
    throw std::runtime_error(path + ": cannot be written");
  std::filesystem::rename(unfinished, path);
}

Statistics renumbered(const Statistics& theirs, const std::map<std::string, int>& slots) {
  Statistics ours;
  for (const StatisticInfo& info : statistics_registry()) {
    const auto slot = slots.find(std::string(info.name));
    if (slot == slots.end()) continue;
    const bool of_core = info.keeper == Keeper::kCore;
    (of_core ? ours.cores.values : ours.memory.values)[info.slot] =
        (of_core ? theirs.cores.values : theirs.memory.values).at(slot->second);
  }
  return ours;
}

}  // namespace

void open_session(const std::string& folder, const Session& session) {
  store(folder + "/session", to_bytes(session));
  setenv(kSessionVariable, folder.c_str(), 1);
}

std::optional<Record> last_record(const std::string& folder) {
  if (!std::filesystem::exists(folder + "/record")) return std::nullopt;
  auto stored = from_bytes<StoredRecord>(read_file(folder + "/record", kLargestFile));
  for (SpawnRecord& spawn : stored.record.spawns)
    spawn.result.statistics = renumbered(spawn.result.statistics, stored.slots);
  return std::move(stored.record);
}

void submit(const Submission& submission) {
  const std::string words =
      fmt::format("{:d} {:d} {} {} {}", submission.stacks_in_ldm, submission.cross_memory, submission.cpes,
                  submission.host_stack, submission.private_memory);
  setenv(kSubmissionVariable, words.c_str(), 1);
}

Session current_session() {
  const char* folder = std::getenv(kSessionVariable);
  if (folder == nullptr) return {load_config()};
  const std::string bytes = read_file(std::string(folder) + "/session", kLargestFile);
  if (bytes.size() != to_bytes(Session{}).size())
    throw InputError("this program was linked by another version of swsim; link it again");
  return from_bytes<Session>(bytes);
}

Submission current_submission() {
  Submission submission;
  if (const char* words = std::getenv(kSubmissionVariable)) {
    std::istringstream(words) >> submission.stacks_in_ldm >> submission.cross_memory >> submission.cpes >>
        submission.host_stack >> submission.private_memory;
  }
  return submission;
}

void leave_record(const Record& record) {
  const char* folder = std::getenv(kSessionVariable);
  if (folder == nullptr) return;
  StoredRecord stored{record};
  for (const StatisticInfo& info : statistics_registry()) stored.slots[std::string(info.name)] = info.slot;
  store(std::string(folder) + "/record", to_bytes(stored));
}

}  // namespace swsim::athread
