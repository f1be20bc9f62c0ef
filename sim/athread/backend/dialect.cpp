#include "sim/athread/backend/dialect.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "sim/athread/backend/inline_assembly.h"

namespace swsim::slave_cc {
namespace {

/// A word, a literal, or else one character.
llvm::StringRef next_token(llvm::StringRef text) {
  const auto in_word = [](char letter) { return llvm::isAlnum(letter) || letter == '_' || letter == '$'; };
  if (in_word(text[0])) return text.take_while(in_word);
  if (text[0] != '"' && text[0] != '\'') return text.take_front();
  std::size_t end = 1;
  while (end < text.size() && text[end] != text[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  return text.take_front(end + 1);
}

/// A string in an `asm`, after that many colons.
std::string in_x86_terms(llvm::StringRef literal, int colons) {
  std::string content = literal.drop_front().drop_back().str();
  if (colons == 1 || colons == 2) {
    std::replace(content.begin(), content.end(), 'f', 'r');
  } else if (const auto reg = content.starts_with('$') ? register_named(content.substr(1)) : std::nullopt) {
    content = fmt::format("xmm{}", *reg);
  }
  return '"' + content + '"';
}

/// One of the types in a diagnostic.
struct NamedType {
  std::string written;
  bool is_number = false;
  std::string vector;  ///< the name in simd.h, if it is one of those

  bool is_floating() const { return vector == "floatv4" || vector == "doublev4"; }
  bool is_whole() const { return vector == "int256" || vector == "uint256"; }
};

std::vector<NamedType> types_in(llvm::StringRef message) {
  static const llvm::Regex quoted(
      "'([^']*)'( \\(aka '([^']*)'\\))?( \\(vector of [0-9]+ '[^']*' values\\))?");
  static const llvm::Regex simd("(^| )(floatv4|doublev4|u?intv8|u?int256)$");
  static const std::pair<const char*, const char*> kShapes[] = {
      {"4 'float'", "floatv4"}, {"4 'double'", "doublev4"},     {"8 'int'", "intv8"},
      {"4 'long'", "int256"},   {"8 'unsigned int'", "uintv8"}, {"4 'unsigned long'", "uint256"}};
  std::vector<NamedType> types;
  for (llvm::SmallVector<llvm::StringRef> found, name; quoted.match(message, &found);) {
    const llvm::StringRef plain = found[3].empty() ? found[1] : found[3];
    NamedType& type =
        types.emplace_back(NamedType{found[1].str(), plain.find_first_of("*[(") == llvm::StringRef::npos});
    if (simd.match(plain, &name)) type.vector = name[2].str();
    for (const auto& [shape, vector] : kShapes) {
      if (found[4].contains(shape)) type.vector = vector;
    }
    message = message.drop_front(found[0].end() - message.begin());
  }
  return types;
}

/// What goes before and after an expression to convert it.
std::optional<std::pair<std::string, std::string>> conversion(const NamedType& from, const NamedType& to) {
  if (from.is_floating() && to.is_floating()) return {{"__builtin_convertvector((", "), " + to.vector + ")"}};
  if (!from.vector.empty() && to.vector.empty() && to.is_number) return {{"((", ")[0])"}};
  if (from.vector.empty() && to.is_whole() && from.is_number)
    return {{"(" + to.vector + ")__simd_extend((", "))"}};
  if (from.vector.empty() && !to.vector.empty() && from.is_number) return {{"(" + to.vector + ")(", ")"}};
  if (!from.vector.empty() && !to.vector.empty() && !from.is_floating() && !to.is_floating())
    return {{"(" + to.vector + ")(int256)(", ")"}};
  return std::nullopt;
}

class ConversionRewriter {
 public:
  explicit ConversionRewriter(std::string& text) : text_(text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '\n') lines_.push_back(at + 1);
    }
  }

  void consider(llvm::StringRef diagnostic) {
    const auto [place, message] = diagnostic.split(": error: ");
    const std::vector<NamedType> types = types_in(message);
    std::vector<Range> ranges = ranges_in(place);
    if (types.size() != 2 || ranges.empty()) return;
    const auto says = [&, message = message](const char* start) { return message.startswith(start); };
    if (says("assigning to") || says("initializing") || says("cannot initialize")) {
      wrap(ranges.back(), types[1], types[0]);
    } else if (says("passing") || says("returning")) {
      wrap(ranges.back(), types[0], types[1]);
    } else if (says("cannot convert between vector values") && ranges.size() == 2) {
      const int narrow = types[0].vector == "floatv4" || types[0].vector == "intv8" ? 0 : 1;
      const bool assigned =
          narrow == 0 && llvm::StringRef(text_).slice(ranges[0].second, ranges[1].first).contains('=');
      if (!assigned) wrap(ranges[narrow], types[narrow], types[1 - narrow]);
    } else if ((says("invalid conversion between") || says("C-style cast from")) &&
               text_[ranges[0].first] == '(') {
      Range operand = ranges[0];
      for (int depth = 0; operand.first < operand.second && (operand.first == ranges[0].first || depth > 0);
           ++operand.first)
        depth += text_[operand.first] == '(' ? 1 : text_[operand.first] == ')' ? -1 : 0;
      // In C the message names the vector first, whichever way the cast goes.
      const llvm::StringRef cast = llvm::StringRef(text_).slice(ranges[0].first, operand.first);
      const bool to_first = says("invalid") && (!types[1].vector.empty() || cast.contains(types[0].written));
      wrap(operand, types[to_first ? 1 : 0], types[to_first ? 0 : 1]);
    }
  }

  bool apply() {
    for (auto edit = edits_.rbegin(); edit != edits_.rend(); ++edit)
      text_.insert(std::get<0>(*edit), std::get<2>(*edit));
    return !edits_.empty();
  }

 private:
  using Range = std::pair<std::size_t, std::size_t>;

  /// They count the text's own lines, not those of its line markers.
  std::vector<Range> ranges_in(llvm::StringRef place) const {
    static const llvm::Regex range("\\{([0-9]+):([0-9]+)-([0-9]+):([0-9]+)\\}");
    const auto offset = [&](llvm::StringRef line, llvm::StringRef column) {
      const std::size_t start = lines_[std::min<std::size_t>(std::stoul(line.str()), lines_.size()) - 1];
      return std::min(start + std::stoul(column.str()) - 1, text_.size());
    };
    std::vector<Range> ranges;
    for (llvm::SmallVector<llvm::StringRef> found; range.match(place, &found);) {
      ranges.emplace_back(offset(found[1], found[2]), offset(found[3], found[4]));
      place = place.drop_front(found[0].end() - place.begin());
    }
    return ranges;
  }

  void wrap(const Range& range, const NamedType& from, const NamedType& to) {
    // A call could not give a static variable its first value.
    const bool literal = llvm::isDigit(text_[range.first]) &&
                         llvm::all_of(llvm::StringRef(text_).slice(range.first, range.second), llvm::isAlnum);
    const auto around = literal && to.is_whole()
                            ? std::pair<std::string, std::string>("(" + to.vector + "){", "}")
                            : conversion(from, to);
    if (!around) return;
    // At one place, what closes comes before what opens, and the longer range lies outside the shorter.
    const auto length = static_cast<std::int64_t>(range.second - range.first);
    edits_.emplace(range.first, INT64_MAX - length, around->first);
    edits_.emplace(range.second, length, around->second);
  }

  std::string& text_;
  std::vector<std::size_t> lines_{0};
  std::set<std::tuple<std::size_t, std::int64_t, std::string>> edits_;
};

}  // namespace

void rewrite_assembly(std::string& text) {
  std::string result;
  bool inside = false;
  int depth = 0;
  int colons = 0;
  for (llvm::StringRef rest = text; !rest.empty();) {
    const bool marker = rest[0] == '#' && (result.empty() || result.back() == '\n');
    const llvm::StringRef token = marker ? rest.split('\n').first : next_token(rest);
    rest = rest.drop_front(token.size());
    if (token == "asm" || token == "__asm" || token == "__asm__")
      std::tie(inside, depth, colons) = std::tuple(true, 0, 0);
    if (token == "(") ++depth;
    if (token == ")" && --depth == 0) inside = false;
    if (token == ":" && depth == 1) ++colons;
    result += inside && depth == 1 && token.size() > 2 && token[0] == '"' ? in_x86_terms(token, colons)
                                                                          : token.str();
  }
  text = std::move(result);
}

bool declare_procedures(std::string& text, const std::string& diagnostics) {
  static const llvm::Regex conflict(
      "error: conflicting types for '([A-Za-z0-9_]+)'\n[^\n]*previous implicit");
  std::set<std::string> names;
  llvm::StringRef rest = diagnostics;
  for (llvm::SmallVector<llvm::StringRef> found; conflict.match(rest, &found);) {
    if (llvm::Regex("void[[:space:]]+" + found[1].str() + "[[:space:]]*\\(").match(text))
      names.insert(found[1].str());
    rest = rest.drop_front(found[0].end() - rest.begin());
  }
  // The first line names the file, and a line marker follows it.
  for (const std::string& name : names) text.insert(text.find('\n') + 1, "void " + name + "();\n");
  return !names.empty();
}

bool rewrite_conversions(std::string& text, const std::string& diagnostics) {
  ConversionRewriter rewriter(text);
  for (const llvm::StringRef diagnostic : llvm::split(diagnostics, '\n')) rewriter.consider(diagnostic);
  return rewriter.apply();
}

}  // namespace swsim::slave_cc
