#include "sim/report/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/array.hpp>
#include <map>
#include <numeric>

#include "sim/host/console.h"
#include "sim/report/table.h"

namespace swsim {
namespace {

using athread::kProfileCauses;
using athread::ProfileLine;
using ProfileLines = std::vector<ProfileLine>;

Cycles all_cycles(const ProfileLine& line) {
  return std::accumulate(line.cycles.begin(), line.cycles.end(), Cycles{0});
}

void add_line(ProfileLine& sum, const ProfileLine& line) {
  sum.instructions += line.instructions;
  for (std::size_t cause = 0; cause < kProfileCauses.size(); ++cause) sum.cycles[cause] += line.cycles[cause];
}

ProfileLines hottest_first(ProfileLines lines) {
  std::ranges::stable_sort(lines, std::greater(), all_cycles);
  return lines;
}

ProfileLines by_function(const ProfileLines& profile) {
  std::map<std::string, ProfileLine> sums;
  for (const ProfileLine& line : profile)
    add_line(sums.try_emplace(line.function, ProfileLine{line.function}).first->second, line);
  ProfileLines functions;
  for (const auto& entry : sums) functions.push_back(entry.second);
  return hottest_first(std::move(functions));
}

ProfileLines by_source_line(ProfileLines profile) {
  std::erase_if(profile, [](const ProfileLine& line) { return line.file.empty(); });
  return hottest_first(std::move(profile));
}

boost::json::array lines_json(const ProfileLines& lines) {
  boost::json::array out;
  for (const ProfileLine& line : lines) {
    boost::json::object row{{"function", line.function}};
    if (!line.file.empty()) row.insert({{"file", line.file}, {"line", line.line}});
    row["instructions"] = line.instructions;
    row["cycles"] = all_cycles(line);
    boost::json::object& causes = row["breakdown"].emplace_object();
    for (std::size_t cause = 0; cause < kProfileCauses.size(); ++cause)
      causes[kProfileCauses[cause]] = line.cycles[cause];
    out.push_back(std::move(row));
  }
  return out;
}

std::string lines_text(const std::string& title, const ProfileLines& lines, const ProfileLine& total) {
  constexpr std::size_t kShown = 10;
  TextTable table("lrr" + std::string(kProfileCauses.size(), 'r'));
  std::vector<std::string> heading = {title, "CPE cycles", "share"};
  for (std::size_t cause = 0; cause < kProfileCauses.size(); ++cause) {
    if (total.cycles[cause] > 0) heading.emplace_back(kProfileCauses[cause]);
  }
  table.add(heading);
  for (const ProfileLine& line : std::span(lines).first(std::min(lines.size(), kShown))) {
    std::vector<std::string> row = {
        printable("  " + (line.file.empty()
                              ? line.function
                              : fmt::format("{}:{} ({})", line.file, line.line, line.function))),
        count_text(all_cycles(line)), share_text(all_cycles(line), all_cycles(total))};
    for (std::size_t cause = 0; cause < kProfileCauses.size(); ++cause) {
      if (total.cycles[cause] > 0)
        row.push_back(line.cycles[cause] == 0 ? "-" : share_text(line.cycles[cause], all_cycles(line)));
    }
    table.add(std::move(row));
  }
  return '\n' + table.text();
}

}  // namespace

boost::json::object profile_json(const ProfileLines& profile) {
  return {{"functions", lines_json(by_function(profile))}, {"lines", lines_json(by_source_line(profile))}};
}

std::string profile_text(const ProfileLines& profile) {
  if (profile.empty()) return "";
  ProfileLine total;
  for (const ProfileLine& line : profile) add_line(total, line);
  return lines_text("Slave functions", by_function(profile), total) +
         lines_text("Source lines", by_source_line(profile), total);
}

}  // namespace swsim
