#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/graph/limits.h"
#include "sim/workloads/settings.h"
#include "sim/workloads/skeleton/skeleton.h"

namespace swsim::skeleton {
namespace {

WorkloadOptions without_inputs(WorkloadOptions options) {
  options.inputs.clear();
  return options;
}

/// The chain's own messages name no file.
template <class Call>
auto at_line(const YamlNode& node, Call call) {
  try {
    return call();
  } catch (const InputError& error) {
    node.fail(error.what());
  }
}

class ChainReader {
 public:
  ChainReader(const WorkloadText& yaml, const WorkloadOptions& options)
      : settings_(yaml, without_inputs(options), "skeleton", {"inputs", "steps", "outputs"}),
        files_(options.inputs),
        chain_(settings_.dtype()) {}

  std::unique_ptr<Runnable> read() {
    const YamlNode& root = settings_.node();
    for (const YamlNode& input : root.at("inputs").map()) add_input(input);
    for (const auto& file : files_) {
      if (!arrays_.contains(file.first)) root.fail("--input: " + unknown_word("input", file.first, names()));
    }
    settings_.refuse_unused_options();
    for (const YamlNode& step : root.at("steps").list()) add_step(step);
    if (const YamlNode* outputs = root.find("outputs")) {
      for (const YamlNode& output : outputs->list()) chain_.output(array(output.text(), output));
    } else {
      for (const std::string& name : results_) {
        if (!consumed_.contains(name)) chain_.output(arrays_.at(name));
      }
    }
    return at_line(root, [&] { return chain_.finish(); });
  }

 private:
  std::vector<std::string> names() const {
    std::vector<std::string> known;
    known.reserve(arrays_.size());
    for (const auto& entry : arrays_) known.push_back(entry.first);
    return known;
  }

  Array array(const std::string& name, const YamlNode& user) {
    if (!arrays_.contains(name)) user.fail(unknown_word("array", name, names()));
    consumed_.insert(name);
    return arrays_.at(name);
  }

  void add_input(const YamlNode& input) {
    std::vector<double> contents;
    for (const YamlNode& element : input.children) contents.push_back(element.real());
    const std::int64_t elements =
        input.is_list() ? std::ssize(contents) : settings_.number(input, 1, kMaxElements);
    if (const auto file = files_.find(input.key); file != files_.end()) {
      contents = read_tensor_file(file->second).data;
      if (contents.size() != elements) {
        throw InputError(file->second, "has " + std::to_string(contents.size()) + " elements, but " +
                                           quoted_text(input.key) + " has " + std::to_string(elements));
      }
    }
    arrays_[input.key] = at_line(input, [&] {
      return contents.empty() ? chain_.input(input.key, elements)
                              : chain_.input(input.key, std::move(contents));
    });
  }

  void add_step(const YamlNode& step) {
    std::vector<std::string> keys{"map", "zip", "reduce", "scan", "exclusive", "input", "output"};
    step.allow_keys(keys);
    keys.resize(4);
    std::erase_if(keys, [&](const std::string& key) { return step.find(key) == nullptr; });
    if (keys.size() != 1) step.fail("a step needs exactly one of map, zip, reduce and scan");
    const std::string kind = keys[0];
    const bool combines = kind == "reduce" || kind == "scan";
    keys.emplace_back("output");
    if (combines) keys.emplace_back("input");
    if (kind == "scan") keys.emplace_back("exclusive");
    step.allow_keys(keys);

    const std::string& name = step.at("output").text();
    arrays_[name] = combines ? combination(step, kind, name) : formula(step.at(kind), name);
    results_.push_back(name);
  }

  Array formula(const YamlNode& text, const std::string& name) {
    std::vector<Array> arrays;
    const auto variable = [&](const std::string& word) {
      arrays.push_back(array(word, text));
      return Formula::argument(static_cast<int>(arrays.size()) - 1);
    };
    const Formula function = parse_formula(text.text(), variable, text.place());
    return at_line(text, [&] { return chain_.zip(function, arrays, name); });
  }

  Array combination(const YamlNode& step, const std::string& kind, const std::string& name) {
    constexpr std::array<std::string_view, 4> kCombines{"sum", "product", "max", "min"};
    const YamlNode& word = step.at(kind);
    const auto combine =
        static_cast<Combine>(WorkloadSettings::position_of(word.text(), kCombines, kind, word.place()));
    const Array x = array(step.at("input").text(), step.at("input"));
    const bool exclusive = step.find("exclusive") != nullptr && step.at("exclusive").boolean();
    return at_line(step, [&] {
      if (kind == "reduce") return chain_.reduce(combine, x, name);
      return exclusive ? chain_.exclusive_scan(combine, x, name) : chain_.scan(combine, x, name);
    });
  }

  WorkloadSettings settings_;
  std::map<std::string, std::string> files_;
  Chain chain_;
  std::map<std::string, Array> arrays_;
  std::vector<std::string> results_;
  std::set<std::string> consumed_;
};

}  // namespace

std::unique_ptr<Runnable> load_skeleton(const WorkloadText& yaml, const WorkloadOptions& options) {
  return ChainReader(yaml, options).read();
}

}  // namespace swsim::skeleton
