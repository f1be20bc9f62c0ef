// Builds the tree from yaml-cpp's events, so that limits apply while it reads and not afterwards.
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/base/yaml.h"

namespace swsim {
namespace {

std::string too_deep() {
  return fmt::format("lists and maps nest deeper than the limit of {}", kMaxYamlDepth);
}

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const std::string& file) : file_(std::make_shared<std::string>(file)) {
    root_.file = file_;
  }

  YamlNode take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(make(YamlNode::Kind::kNull, mark), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode node = make(YamlNode::Kind::kScalar, mark);
    node.scalar = value;
    node.quoted = tag == "!";
    add(std::move(node), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const YamlNode here = make(YamlNode::Kind::kNull, mark);
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) here.fail("an alias refers to a list or map that contains it");
    charge(target->second, here, static_cast<int>(open_.size()));
    add(target->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(make(YamlNode::Kind::kList, mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(make(YamlNode::Kind::kMap, mark), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    YamlNode node;
    YAML::anchor_t anchor;
    std::optional<YamlNode> key;  ///< waits for its value
    std::map<std::string, int> key_lines;
    std::vector<YamlNode> merged;  ///< the maps under "<<"
  };

  YamlNode make(YamlNode::Kind kind, const YAML::Mark& mark) const {
    return {.kind = kind, .line = mark.line + 1, .file = file_};
  }

  /// Counts a copy of `node` against the limits.
  void charge(const YamlNode& node, const YamlNode& at, int depth) {
    copied_bytes_ += static_cast<Bytes>(node.scalar.size() + node.key.size());
    if (++copied_nodes_ > kMaxYamlAliasNodes || copied_bytes_ > kMaxYamlAliasBytes) {
      at.fail(fmt::format("anchors and aliases expand past the limit of {} values or {} MiB",
                          kMaxYamlAliasNodes, kMaxYamlAliasBytes >> 20));
    }
    if (depth > kMaxYamlDepth) at.fail(too_deep());
    for (const YamlNode& child : node.children) charge(child, at, depth + 1);
  }

  void open(YamlNode node, YAML::anchor_t anchor) {
    if (open_.size() >= kMaxYamlDepth) node.fail(too_deep());
    open_.push_back({std::move(node), anchor});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    for (const YamlNode& source : closed.merged) {
      for (const YamlNode& child : source.map()) {
        if (closed.key_lines.emplace(child.key, child.line).second) closed.node.children.push_back(child);
      }
    }
    add(std::move(closed.node), closed.anchor);
  }

  void add(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge(node, node, 0);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      root_ = std::move(node);
    } else if (open_.back().node.is_list()) {
      open_.back().node.children.push_back(std::move(node));
    } else {
      add_to_map(open_.back(), std::move(node));
    }
  }

  static void add_to_map(Open& parent, YamlNode node) {
    if (!parent.key) {
      if (!node.is_scalar())
        node.fail("a key must be a plain word; look for a stray bracket, comma or colon");
      parent.key = std::move(node);
      return;
    }
    const bool merge = parent.key->scalar == "<<" && !parent.key->quoted;
    node.key = std::move(parent.key->scalar);
    node.line = parent.key->line;
    parent.key.reset();
    if (const auto [first, fresh] = parent.key_lines.emplace(node.key, node.line); !fresh) {
      node.fail(fmt::format("key {} is already given on line {}", quoted_text(node.key), first->second));
    }
    if (!merge) {
      parent.node.children.push_back(std::move(node));
    } else if (node.is_list()) {
      parent.merged = std::move(node.children);
    } else {
      parent.merged.push_back(std::move(node));
    }
  }

  std::shared_ptr<const std::string> file_;
  YamlNode root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  std::int64_t copied_nodes_ = 0;
  Bytes copied_bytes_ = 0;
};

/// yaml-cpp scans a whole bracketed value before its first event, which takes seconds if it nests without
/// end. Brackets in quotes and comments count too, so this allows far more than the limit.
void refuse_endless_brackets(const std::string& text, const std::string& file) {
  int depth = 0;
  int line = 1;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == ']' || letter == '}') depth = std::max(0, depth - 1);
    if ((letter == '[' || letter == '{') && ++depth > 100 * kMaxYamlDepth) {
      throw InputError(fmt::format("{}:{}", file, line), too_deep());
    }
  }
}

/// yaml-cpp stumbles on a tab in its line or one nearby, and calls it something else.
void refuse_tab_indent(const std::string& text, const std::string& file) {
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    const std::size_t first = line.find_first_not_of(" \t");
    if (first != std::string_view::npos && line[first] != '#' && line.find('\t') < first) {
      throw InputError(fmt::format("{}:{}", file, number),
                       "this line is indented with a tab, and YAML allows only spaces");
    }
  }
}

}  // namespace

YamlNode parse_yaml(std::string_view text, const std::string& file) {
  if (text.size() > kMaxYamlBytes) {
    throw InputError(file, fmt::format("the file is larger than the limit of {} MiB", kMaxYamlBytes >> 20));
  }
  const std::string clean = clean_text(text, file);
  refuse_endless_brackets(clean, file);
  std::istringstream stream(clean);
  try {
    YAML::Parser parser(stream);
    TreeBuilder first(file);
    parser.HandleNextDocument(first);
    // A closing "---" is an empty second document, which is harmless.
    TreeBuilder rest(file);
    if (parser.HandleNextDocument(rest)) {
      const YamlNode second = rest.take();
      if (!second.is_null() || parser.HandleNextDocument(rest)) {
        second.fail("unexpected text after the end of the first YAML document");
      }
    }
    return first.take();
  } catch (const InputError&) {
    refuse_tab_indent(clean, file);
    throw;
  } catch (const YAML::Exception& error) {
    refuse_tab_indent(clean, file);
    throw InputError(fmt::format("{}:{}", file, std::max(error.mark.line, 0) + 1),
                     "this is not valid YAML: " + error.msg);
  }
}

}  // namespace swsim
