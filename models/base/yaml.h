// YAML as a plain tree that knows its lines, read within limits.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/units.h"

namespace swsim {

inline constexpr Bytes kMaxYamlBytes = Bytes{4} << 20;
inline constexpr int kMaxYamlDepth = 64;
/// What aliases may add to a document.
inline constexpr std::int64_t kMaxYamlAliasNodes = 200'000;
inline constexpr Bytes kMaxYamlAliasBytes = Bytes{16} << 20;

/// Accessors throw InputError, at the node's file and line, when it is not what they ask for.
struct YamlNode {
  enum class Kind { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  std::string scalar;
  bool quoted = false;  ///< the scalar was written in quotes
  std::string key;      ///< as written, for a map's child
  int line = 1;         ///< of the key, for a map's child
  std::vector<YamlNode> children;
  std::shared_ptr<const std::string> file;

  bool is_null() const { return kind == Kind::kNull; }
  bool is_scalar() const { return kind == Kind::kScalar; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }

  /// "FILE:LINE"
  std::string place() const;
  [[noreturn]] void fail(const std::string& cause) const;

  const std::string& text() const;
  std::int64_t integer() const;
  double real() const;
  bool boolean() const;
  /// A list's or a map's children, in file order. An empty value has none.
  const std::vector<YamlNode>& list() const;
  const std::vector<YamlNode>& map() const;

  /// The child with this key, in any letter case, or null. Refuses a key given in two spellings.
  const YamlNode* find(std::string_view name) const;
  const YamlNode& at(std::string_view name) const;
  /// Refuses any other key, with its line and the nearest known one. Letter case is ignored.
  void allow_keys(const std::vector<std::string>& known) const;
};

/// One document, with aliases and merge keys expanded. Refuses repeated keys and whatever passes a limit.
YamlNode parse_yaml(std::string_view text, const std::string& file);
YamlNode load_yaml(const std::string& path);

}  // namespace swsim
