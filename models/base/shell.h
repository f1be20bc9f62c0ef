#pragma once

#include <string>

namespace swsim {

/// One word of a POSIX shell, whatever the text holds.
inline std::string shell_quoted(const std::string& text) {
  std::string in_quotes = "'";
  for (const char c : text) in_quotes += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return in_quotes + "'";
}

}  // namespace swsim
