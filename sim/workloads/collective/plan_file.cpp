// Plans are read as YAML, of which JSON is a part, so that every message can name its line.
#include <fmt/format.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/workloads/collective/plan.h"
#include "sim/workloads/settings.h"

namespace swsim::collective {
namespace {

int bounded_integer(const YamlNode& node, const std::string& what, int least, int most) {
  const std::int64_t value = node.integer();
  if (value < least || value > most)
    node.fail(fmt::format("{} must be from {} to {}, not {}", what, least, most, value));
  return static_cast<int>(value);
}

void read_paths(Plan& plan, const YamlNode& file) {
  const std::vector<YamlNode>& paths = file.at("plan").list();
  if (paths.empty()) file.at("plan").fail("the plan has no paths");
  for (const YamlNode& path : paths) {
    if (path.list().empty() || path.list().size() != paths[0].list().size()) {
      path.fail(fmt::format("path {} has {} entries; all paths must be equally long, and not empty",
                            plan.paths.size(), path.list().size()));
    }
    Path& read = plan.paths.emplace_back(Path{.chunks = plan.kind == Kind::kBroadcast ? 0 : plan.chunks});
    for (const YamlNode& node : path.list())
      read.nodes.push_back(bounded_integer(node, "a node", 0, kMaxNodes));
  }
  if (plan.chunks == 1 && file.find("chunks") == nullptr) return;
  const YamlNode& chunks = file.at("chunks");
  if (chunks.list().size() != paths.size()) {
    chunks.fail(fmt::format("chunks has {} entries for {} paths", chunks.list().size(), paths.size()));
  }
  const int most = plan.kind == Kind::kBroadcast ? plan.chunks - 1 : plan.chunks;
  for (std::size_t p = 0; p < paths.size(); ++p) {
    plan.paths[p].chunks = bounded_integer(chunks.list()[p], fmt::format("entry {} of chunks", p), 0, most);
  }
}

/// Without `main_gpu`, the paths imply the root.
void read_root(Plan& plan, const YamlNode& file) {
  if (plan.kind == Kind::kAllToAll) return;
  const bool gather = plan.kind == Kind::kGather;
  const auto root_of = [&](const Path& path) { return gather ? path.nodes.back() : path.nodes.front(); };
  const YamlNode* given = file.find("main_gpu");
  plan.root =
      given != nullptr ? bounded_integer(*given, "main_gpu", 0, plan.nodes - 1) : root_of(plan.paths[0]);
  for (std::size_t p = 0; p < plan.paths.size(); ++p) {
    if (root_of(plan.paths[p]) == plan.root) continue;
    file.at("plan").list()[p].fail(fmt::format("path {} {} at {}, and the root is {}", p,
                                               gather ? "ends" : "starts", root_of(plan.paths[p]),
                                               plan.root));
  }
}

/// A path through a node that does not exist delivers nothing, so the message also says what is then missing.
void check_nodes(Plan plan, const YamlNode& file) {
  const auto strays = [&](const Path& path) {
    return *std::max_element(path.nodes.begin(), path.nodes.end()) >= plan.nodes;
  };
  const auto stray = std::find_if(plan.paths.begin(), plan.paths.end(), strays);
  if (stray == plan.paths.end()) return;
  const std::string place = file.at("plan").list()[stray - plan.paths.begin()].place();
  const std::string cause =
      fmt::format("this path visits node {}, and the nodes are 0 to {}",
                  *std::max_element(stray->nodes.begin(), stray->nodes.end()), plan.nodes - 1);
  std::erase_if(plan.paths, strays);
  check_delivery(plan, place + ": " + cause + "; without it");
  throw InputError(place, cause);
}

}  // namespace

Plan parse_plan(std::string_view text, const std::string& place) {
  const YamlNode file = parse_yaml(text, place);
  file.allow_keys({"type", "num_gpus", "main_gpu", "num_steps", "num_chunks", "plan", "chunks"});
  const YamlNode& type = file.at("type");
  const auto kinds = std::span(kKindNames).first(static_cast<int>(Kind::kAllReduce));
  Plan plan{
      .kind = static_cast<Kind>(WorkloadSettings::position_of(type.text(), kinds, "type", type.place())),
      .nodes = bounded_integer(file.at("num_gpus"), "num_gpus", 1, kMaxNodes)};
  if (const YamlNode* chunks = file.find("num_chunks"))
    plan.chunks = bounded_integer(*chunks, "num_chunks", 1, kMaxChunks);
  read_paths(plan, file);
  read_root(plan, file);
  check_nodes(plan, file);
  check_delivery(plan, place);
  return plan;
}

Plan read_plan(const std::string& path) {
  return parse_plan(read_text_file(path, kMaxYamlBytes), path);
}

std::string to_json(const Plan& plan) {
  std::vector<std::string> paths;
  std::vector<int> chunks;
  for (const Path& path : plan.paths) {
    paths.push_back(fmt::format("    [{}]", fmt::join(path.nodes, ", ")));
    chunks.push_back(path.chunks);
  }
  return fmt::format(
      "{{\n  \"type\": \"{}\",\n  \"num_gpus\": {},\n{}  \"num_steps\": {},\n  \"num_chunks\": {},\n"
      "  \"plan\": [\n{}\n  ],\n  \"chunks\": [{}]\n}}\n",
      name_of(plan.kind), plan.nodes,
      plan.kind == Kind::kAllToAll ? "" : fmt::format("  \"main_gpu\": {},\n", plan.root), plan.steps(),
      plan.chunks, fmt::join(paths, ",\n"), fmt::join(chunks, ", "));
}

}  // namespace swsim::collective
