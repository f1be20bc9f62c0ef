#include "sim/studies/sweep/sweep_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/base/yaml.h"
#include "sim/studies/sweep/range.h"

namespace swsim {
namespace {

using Kind = Assignment::Kind;

const std::map<std::string, Kind>& option_kinds() {
  static const std::map<std::string, Kind> kinds = {
      {"workload", Kind::kWorkload}, {"workloads", Kind::kWorkload}, {"fusion", Kind::kFusion},
      {"config", Kind::kConfig},     {"batch", Kind::kBatch},        {"dtype", Kind::kDtype},
      {"mode", Kind::kMode},         {"schedule", Kind::kSchedule},  {"train", Kind::kTrain},
      {"loss", Kind::kLoss},         {"optimizer", Kind::kOptimizer}};
  return kinds;
}

/// Workloads come first, then fusion levels, then the rest.
Kind axis_rank(const Axis& axis) {
  Kind rank = Kind::kConfig;
  for (const Choice& choice : axis) {
    if (!choice.empty()) return std::min(choice[0].kind, rank);
  }
  return rank;
}

class SweepReader {
 public:
  explicit SweepReader(const YamlNode& root) : root_(root) {}

  std::vector<Axis> read() {
    for (const YamlNode& entry : root_.map()) {
      const std::string key = lower_case(entry.key);
      if (key == "set") {
        for (const YamlNode& child : entry.map()) read_parameter(child, child.key);
      } else if (key == "dims") {
        for (const YamlNode& child : entry.map()) read_list(child, Kind::kDimension, child.key);
      } else if (key == "together") {
        read_together(entry);
      } else if (option_kinds().contains(key)) {
        read_list(entry, option_kinds().at(key), key == "workloads" ? "workload" : key);
      }
    }
    if (!swept_.contains({Kind::kWorkload, "workload"})) root_.fail("a sweep needs a list of 'workloads'");
    if (!swept_.contains({Kind::kTrain, "train"}) &&
        (swept_.contains({Kind::kLoss, "loss"}) || swept_.contains({Kind::kOptimizer, "optimizer"})))
      root_.fail("'loss' and 'optimizer' need 'train: true'");
    if (!swept_.contains({Kind::kFusion, "fusion"})) {
      const std::string highest = name_of(kFusionLevels.back());
      axes_.push_back({{{Kind::kFusion, "fusion", highest, highest, root_.place()}}});
    }
    std::stable_sort(axes_.begin(), axes_.end(),
                     [](const Axis& a, const Axis& b) { return axis_rank(a) < axis_rank(b); });
    return std::move(axes_);
  }

 private:
  using Key = std::pair<Kind, std::string>;

  Assignment assign(Kind kind, const std::string& key, const YamlNode& node) {
    const std::string text = kind == Kind::kSchedule && node.is_null() ? "" : node.text();
    Assignment assignment{kind, key, text, text, node.place()};
    const std::string& place = assignment.place;
    if (kind == Kind::kFusion) assignment.value = name_of(parse_fusion(text, place));
    if (kind == Kind::kDtype) assignment.value = name_of(parse_dtype(text, place));
    if (kind == Kind::kMode) assignment.value = name_of(parse_mode(text, place));
    if (kind == Kind::kTrain) assignment.value = node.boolean();
    if (kind == Kind::kLoss)
      assignment.value = std::string(kLossNames.at(static_cast<int>(parse_loss(text, place))));
    if (kind == Kind::kOptimizer)
      assignment.value = std::string(kOptimizerNames.at(static_cast<int>(parse_optimizer(text, place))));
    if (kind == Kind::kBatch) assignment.value = parse_count(text, place);
    if (kind == Kind::kDimension) assignment.value = parse_dimension(text, place);
    if (kind == Kind::kParameter) {
      Setting setting = apply_setting(scratch_, key, text, place);
      assignment.key = std::move(setting.key);
      assignment.value = std::move(setting.value);
    }
    return assignment;
  }

  /// A single value counts as a list of one.
  void read_list(const YamlNode& node, Kind kind, const std::string& key) {
    if (is_range(node)) return read_range(node, kind, key);
    count_points(node, node.is_list() ? node.children.size() : 1);
    Axis axis;
    if (!node.is_list()) axis.push_back({assign(kind, key, node)});
    for (const YamlNode& value : node.children) axis.push_back({assign(kind, key, value)});
    add(std::move(axis), node);
  }

  void read_range(const YamlNode& node, Kind kind, const std::string& key) {
    if (kind != Kind::kParameter && kind != Kind::kDimension && kind != Kind::kBatch)
      node.fail(quoted_text(key) + " takes a list, not a range");
    assign(kind, key, node.at("from"));  // an unknown key should be named before its unit is missed
    const std::vector<std::string> values =
        range_values(node, kind == Kind::kParameter ? unit_of_key(key) : Unit::kCount);
    count_points(node, values.size());
    Axis axis;
    YamlNode value = node.at("from");
    for (const std::string& text : values) {
      value.scalar = text;
      axis.push_back({assign(kind, key, value)});
    }
    add(std::move(axis), node);
  }

  void read_parameter(const YamlNode& node, const std::string& key) {
    if (!node.is_map() || is_range(node)) return read_list(node, Kind::kParameter, key);
    for (const YamlNode& child : node.children) read_parameter(child, key + "." + child.key);
  }

  /// A list of mappings is one axis. A list of such lists is several.
  void read_together(const YamlNode& node) {
    const std::vector<YamlNode>& entries = node.list();
    if (!entries.empty() && entries[0].is_list()) {
      for (const YamlNode& entry : entries) read_together(entry);
      return;
    }
    count_points(node, entries.size());
    Axis axis;
    for (const YamlNode& entry : entries) {
      Choice& choice = axis.emplace_back();
      for (const YamlNode& child : entry.map()) read_member(choice, child, child.key);
      if (entry.is_null())
        entry.fail("this entry of 'together' is empty; write {} for one that sets nothing");
    }
    add(std::move(axis), node);
  }

  void read_member(Choice& choice, const YamlNode& node, const std::string& key) {
    const std::string lower = lower_case(key);
    if (is_range(node)) node.fail("an entry of 'together' takes one value for each key, not a range");
    if (node.is_map()) {
      for (const YamlNode& child : node.children) {
        read_member(choice, child, lower == "set" ? child.key : key + "." + child.key);
      }
    } else if (const auto option = option_kinds().find(lower); option != option_kinds().end()) {
      choice.push_back(assign(option->second, lower == "workloads" ? "workload" : lower, node));
    } else if (lower.starts_with("dims.")) {
      choice.push_back(assign(Kind::kDimension, key.substr(key.find('.') + 1), node));
    } else {
      choice.push_back(assign(Kind::kParameter, key, node));
    }
  }

  void count_points(const YamlNode& list, std::size_t values) {
    if (values == 0) list.fail("this list is empty, so the sweep would have no points");
    points_ *= static_cast<std::int64_t>(values);
    if (points_ > kMaxSweepPoints) {
      list.fail(fmt::format("with this list the sweep has {} points, and the limit is {}", points_,
                            kMaxSweepPoints));
    }
  }

  void add(Axis axis, const YamlNode& list) {
    std::set<Key> keys;
    for (const Choice& choice : axis) {
      std::set<Key> own;
      for (const Assignment& assignment : choice) {
        const Key key{assignment.kind, assignment.key};
        if (swept_.contains(key) || !own.insert(key).second) {
          throw InputError(assignment.place, quoted_text(assignment.key) + " is swept twice");
        }
      }
      keys.insert(own.begin(), own.end());
    }
    const Key workload{Kind::kWorkload, "workload"};
    const auto names_workload = [](const Assignment& a) { return a.kind == Kind::kWorkload; };
    for (std::size_t i = 0; i < axis.size(); ++i) {
      if (keys.contains(workload) && std::none_of(axis[i].begin(), axis[i].end(), names_workload))
        list.children[i].fail("this entry of 'together' has no workload, but others have one");
    }
    swept_.insert(keys.begin(), keys.end());
    axes_.push_back(std::move(axis));
  }

  const YamlNode& root_;
  Config scratch_ = load_config();
  std::vector<Axis> axes_;
  std::set<Key> swept_;
  std::int64_t points_ = 1;
};

}  // namespace

std::size_t SweepFile::point_count() const {
  std::size_t count = 1;
  for (const Axis& axis : axes) count *= axis.size();
  return count;
}

std::vector<std::size_t> SweepFile::coordinates(std::size_t point) const {
  std::vector<std::size_t> at(axes.size());
  for (std::size_t axis = axes.size(); axis-- > 0; point /= axes[axis].size())
    at[axis] = point % axes[axis].size();
  return at;
}

std::vector<const Assignment*> SweepFile::assignments(std::size_t point) const {
  const std::vector<std::size_t> at = coordinates(point);
  std::vector<const Assignment*> all;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (const Assignment& assignment : axes[axis][at[axis]]) all.push_back(&assignment);
  }
  return all;
}

SweepFile parse_sweep(const std::string& text, const std::string& path) {
  const YamlNode root = parse_yaml(text, path);
  root.allow_keys({"workloads", "fusion", "config", "batch", "dtype", "mode", "schedule", "train", "loss",
                   "optimizer", "dims", "set", "together", "check", "uncertainty", "limits", "pareto"});
  const YamlNode* check = root.find("check");
  SweepFile sweep{
      .path = path, .axes = SweepReader(root).read(), .check = check != nullptr && check->boolean()};
  if (const YamlNode* ranges = root.find("uncertainty"); ranges != nullptr && ranges->boolean())
    sweep.ensemble.emplace();
  if (const YamlNode* limits = root.find("limits")) sweep.limits = read_limits(*limits);
  if (const YamlNode* pareto = root.find("pareto")) sweep.pareto = read_objectives(*pareto);
  return sweep;
}

}  // namespace swsim
