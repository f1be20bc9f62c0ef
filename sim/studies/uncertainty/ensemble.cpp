#include "sim/studies/uncertainty/ensemble.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "models/base/embedded.h"
#include "models/base/error.h"
#include "models/base/yaml.h"
#include "sim/studies/uncertainty/plausible.h"

namespace swsim {

std::span<const EmbeddedFile> embedded_ensemble();

namespace {

constexpr std::size_t kMostMembers = 1000;

double read_widening(const YamlNode& node) {
  const double factor = node.real();
  if (!(factor >= 1 && factor <= 100)) node.fail("a widening is a factor from 1 to 100, such as 1.1");
  return factor;
}

std::vector<Setting> read_member(const YamlNode& node, const std::vector<DescribedParameter>& described) {
  Config config = load_config();
  std::vector<Setting> member;
  for (const YamlNode& entry : node.map()) {
    Setting setting = apply_setting(config, entry.key, entry.text(), entry.place());
    if (std::ranges::count(member, setting.key, &Setting::key) > 0)
      entry.fail(fmt::format("key '{}' is already given in this member", setting.key));
    // A program is written for its chip's shape, and every member runs the same one.
    const auto is_it = [&](const DescribedParameter& one) { return one.setting.key == setting.key; };
    if (std::ranges::find_if(described, is_it)->plausible.empty())
      entry.fail(fmt::format("'{}' is published, so an ensemble may not vary it", setting.key));
    member.push_back(std::move(setting));
  }
  check_config(config, node.place());
  return member;
}

}  // namespace

Ensemble load_ensemble(const std::string& path) {
  const std::string_view builtin = embedded_ensemble()[0].contents;
  const YamlNode root = path.empty() ? parse_yaml(builtin, "the built-in ensemble") : load_yaml(path);
  root.allow_keys({"widening", "speedup_widening", "members"});
  Ensemble ensemble{.widening = read_widening(root.at("widening"))};
  const YamlNode* of_speedup = root.find("speedup_widening");
  ensemble.speedup_widening = of_speedup ? read_widening(*of_speedup) : ensemble.widening;
  const YamlNode& members = root.at("members");
  if (members.list().empty() || members.list().size() > kMostMembers)
    members.fail(fmt::format("an ensemble has from 1 to {} members", kMostMembers));
  const std::vector<DescribedParameter> described = describe_parameters(load_config());
  for (const YamlNode& member : members.list()) ensemble.members.push_back(read_member(member, described));
  return ensemble;
}

}  // namespace swsim
