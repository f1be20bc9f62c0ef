#include "models/base/csv.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"

namespace swsim {
namespace {

/// How many rows have `separator` between two of their cells, outside quotes and comments.
int rows_with(const std::vector<std::string_view>& lines, char separator) {
  int rows = 0;
  for (const std::string_view line : lines) {
    bool in_quotes = false;
    for (const char letter : trim(line)) {
      if (letter == '"') in_quotes = !in_quotes;
      if (in_quotes) continue;
      if (letter == separator) ++rows;
      if (letter == separator || letter == '#') break;
    }
  }
  return rows;
}

char find_separator(std::string_view text) {
  constexpr std::size_t kSample = 1 << 16;
  const std::vector<std::string_view> lines = split(text.substr(0, kSample), '\n');
  // A tie goes to the semicolon, since such tables have decimal commas, and then to the comma, since such
  // tables may be padded with tabs. Spaces are the last resort, but one comma in a title does not beat them.
  char best = ' ';
  int most = rows_with(lines, ' ') / 2;
  for (const char separator : {';', ',', '\t', '|'}) {
    const int rows = rows_with(lines, separator);
    if (rows > most) {
      most = rows;
      best = separator;
    }
  }
  return best;
}

/// A spreadsheet's error in place of a number is a cell, so that its row is refused rather than cut short.
bool starts_comment(std::string_view text) {
  for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
    if (text.starts_with(error)) return false;
  }
  return text.starts_with('#');
}

class CsvScanner {
 public:
  CsvScanner(std::string_view text, const std::string& file)
      : rest_(text), file_(file), separator_(find_separator(text)) {}

  bool done() const { return rest_.empty(); }

  CsvRow row() {
    CsvRow row{line_, {}};
    do {
      skip_padding();
      if (starts_comment(rest_)) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else {
        row.cells.push_back(cell());
      }
    } while (consume(separator_));
    consume('\n');
    ++line_;
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    return row;
  }

 private:
  bool consume(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_padding() {
    while (consume(' ') || (separator_ != '\t' && consume('\t'))) {
    }
  }

  std::string quoted_part() {
    const int first_line = line_;
    std::string text;
    while (!done()) {
      if (consume('"')) {
        if (!consume('"')) return text;
        text += '"';
        continue;
      }
      if (rest_.front() == '\n') ++line_;
      text += rest_.front();
      rest_.remove_prefix(1);
    }
    throw InputError(fmt::format("{}:{}", file_, first_line), "a quote is never closed");
  }

  std::string cell() {
    std::string text = consume('"') ? quoted_part() : "";
    const char ends[] = {separator_, '\n'};
    const std::size_t length = std::min(rest_.find_first_of(ends, 0, 2), rest_.size());
    text += trim(rest_.substr(0, length));
    rest_.remove_prefix(length);
    if (separator_ == ';' && text.find(',') != std::string::npos) {
      std::string number = text;
      number[number.find(',')] = '.';
      if (parse_real(number)) return number;
    }
    return text;
  }

  std::string_view rest_;
  const std::string& file_;
  char separator_;
  int line_ = 1;
};

}  // namespace

std::vector<CsvRow> parse_csv(std::string_view text, const std::string& file) {
  std::vector<CsvRow> rows;
  CsvScanner scanner(text, file);
  while (!scanner.done()) {
    CsvRow row = scanner.row();
    if (row.cells.empty() || (row.line == 1 && lower_case(row.cells[0]).starts_with("sep="))) continue;
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace swsim
