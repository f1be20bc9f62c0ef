#include "sim/run/schedule_file.h"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/stlemitter.h>

#include "models/base/text.h"
#include "models/base/yaml.h"

namespace swsim {
namespace {

ScheduledGroup read_group(const YamlNode& entry) {
  entry.allow_keys({"nodes", "tile"});
  ScheduledGroup group{.place = entry.place()};
  const YamlNode& nodes = entry.at("nodes");
  if (nodes.is_scalar()) {
    group.nodes.push_back(nodes.text());
  } else {
    for (const YamlNode& node : nodes.list()) group.nodes.push_back(node.text());
  }
  if (group.nodes.empty()) nodes.fail("a group needs at least one node");
  if (const YamlNode* tile = entry.find("tile")) {
    for (const YamlNode& size : tile->map()) group.tile[size.key] = size.integer();
  }
  return group;
}

}  // namespace

std::string schedule_yaml(const std::vector<ScheduledGroup>& schedule) {
  YAML::Emitter out;
  // The reader turns a non-breaking space into a space, unless it is escaped.
  out.SetOutputCharset(YAML::EscapeNonAscii);
  out << YAML::Comment(
      "Each group runs as one kernel. Edit it and pass it to --schedule.\n"
      "The compiler chooses for every node and tile size that is left out.");
  out << YAML::BeginMap << YAML::Key << "groups" << YAML::Value << YAML::BeginSeq;
  for (const ScheduledGroup& group : schedule) {
    out << YAML::BeginMap << YAML::Key << "nodes" << YAML::Value << YAML::Flow << group.nodes;
    if (!group.tile.empty()) out << YAML::Key << "tile" << YAML::Value << YAML::Flow << group.tile;
    out << YAML::EndMap;
  }
  out << YAML::EndSeq << YAML::EndMap;
  return std::string(out.c_str()) + '\n';
}

std::vector<ScheduledGroup> parse_schedule(const std::string& text, const std::string& place) {
  const YamlNode root = parse_yaml(text, place);
  if (!root.is_list()) root.allow_keys({"groups"});
  std::vector<ScheduledGroup> schedule;
  for (const YamlNode& entry : (root.is_list() ? root : root.at("groups")).list()) {
    schedule.push_back(read_group(entry));
  }
  return schedule;
}

std::vector<ScheduledGroup> load_schedule(const std::string& path) {
  return parse_schedule(read_text_file(path, kMaxYamlBytes), path);
}

}  // namespace swsim
