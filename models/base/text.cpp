#include "models/base/text.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>

#include "models/base/edit_distance.h"
#include "models/base/error.h"
#include "models/base/inputs.h"

namespace swsim {
namespace {

constexpr std::size_t kLongestQuote = 80;

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::string from_utf16(std::string_view bytes, bool big_endian, const std::string& place) {
  if (bytes.size() % 2 != 0) throw InputError(place, "this UTF-16 text ends in half a character");
  std::u16string units;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    const auto* const unit = reinterpret_cast<const unsigned char*>(&bytes[at]);
    units.push_back(big_endian ? boost::endian::load_big_u16(unit) : boost::endian::load_little_u16(unit));
  }
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw InputError(place, "this UTF-16 text holds half a character");
  }
}

std::string clean_utf8(std::string_view bytes, const std::string& place) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  while (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  if (bytes.find('\0') != std::string_view::npos) throw InputError(place, "this is binary data, not text");
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const char next = at + 1 < bytes.size() ? bytes[at + 1] : '\0';
    if (bytes[at] == '\r') {
      if (next != '\n') text += '\n';
    } else if (bytes[at] == '\xC2' && next == '\xA0') {
      text += ' ';
      ++at;
    } else {
      text += bytes[at];
    }
  }
  return text;
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string read_file(const std::string& path, Bytes limit) {
  note_input(path);
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rb"));
  if (!file) throw InputError(path, fmt::format("cannot open the file: {}", std::strerror(errno)));
  const auto check_size = [&](Bytes size) {
    if (size <= limit) return;
    const bool mebibytes = limit >= 1 << 20;
    throw InputError(path, fmt::format("the file is larger than the limit of {} {}",
                                       mebibytes ? limit >> 20 : limit, mebibytes ? "MiB" : "bytes"));
  };
  std::string bytes;
  struct stat status {};
  if (fstat(fileno(file.get()), &status) == 0) {
    if (S_ISDIR(status.st_mode)) throw InputError(path, "this is a folder, not a file");
    check_size(status.st_size);
    bytes.reserve(status.st_size);
  }
  // Pipes and devices have no size, so the limit is checked while reading too.
  char buffer[1 << 16];
  while (const std::size_t count = std::fread(buffer, 1, sizeof buffer, file.get())) {
    check_size(static_cast<Bytes>(bytes.size() + count));
    bytes.append(buffer, count);
  }
  if (std::ferror(file.get()) != 0) {
    throw InputError(path, fmt::format("cannot read the file: {}", std::strerror(errno)));
  }
  return bytes;
}

std::string clean_text(std::string_view bytes, const std::string& place) {
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  if (big_endian || bytes.starts_with("\xFF\xFE"))
    return clean_utf8(from_utf16(bytes, big_endian, place), place);
  return clean_utf8(bytes, place);
}

std::string read_text_file(const std::string& path, Bytes limit) {
  return clean_text(read_file(path, limit), path);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse_number<std::int64_t>(text);
}

std::optional<double> parse_real(std::string_view text) {
  const std::optional<double> value = parse_number<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::string quoted_text(std::string_view text) {
  std::string shown(text.substr(0, kLongestQuote));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  return fmt::format("'{}{}'", shown, text.size() > kLongestQuote ? "..." : "");
}

std::string nearest_word(std::string_view word, const std::vector<std::string>& known) {
  const std::string wanted = lower_case(word.substr(0, kLongestQuote));
  std::string nearest;
  std::size_t least = std::string::npos;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(wanted, lower_case(candidate.substr(0, kLongestQuote)));
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string unknown_word(std::string_view kind, std::string_view word,
                         const std::vector<std::string>& known) {
  std::string message = fmt::format("unknown {} {}", kind, quoted_text(word));
  if (known.empty()) return message;
  return fmt::format("{}; the nearest known {} is {}", message, kind, quoted_text(nearest_word(word, known)));
}

}  // namespace swsim
