// Reading files and words as people really save and type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/units.h"

namespace swsim {

/// A file's bytes. Throws InputError if it is missing, unreadable, a folder or larger than `limit`.
std::string read_file(const std::string& path, Bytes limit);

/// UTF-8 with '\n' line ends: drops a byte-order mark, converts UTF-16, CRLF and CR, and turns non-breaking
/// spaces into spaces. Throws InputError at `place` for binary data.
std::string clean_text(std::string_view bytes, const std::string& place);

/// read_file, then clean_text.
std::string read_text_file(const std::string& path, Bytes limit);

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
/// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The whole text as a number, or nothing. A real number must be finite.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// A user's text for a message: in single quotes, cut if long, without control characters.
std::string quoted_text(std::string_view text);

/// The known word that needs the fewest edits, ignoring letter case; empty if none is known.
std::string nearest_word(std::string_view word, const std::vector<std::string>& known);

/// "unknown KIND 'WORD'; the nearest known KIND is 'NEAREST'"
std::string unknown_word(std::string_view kind, std::string_view word, const std::vector<std::string>& known);

}  // namespace swsim
