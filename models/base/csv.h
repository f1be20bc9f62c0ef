// Tables as spreadsheets and people save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace swsim {

struct CsvRow {
  int line = 0;
  std::vector<std::string> cells;  ///< trimmed and unquoted, without empty cells at the end; never none
};

/// The rows of text from clean_text(). The separator is whichever of comma, semicolon, tab and bar most rows
/// have, else runs of spaces. Blank rows, rows of empty cells, "sep=" lines and comments (a cell that starts
/// with '#', to the end of its line) are left out. A title stays, usually as a row of one cell. Where the
/// separator is a semicolon, a decimal comma becomes a point. Throws InputError for an unclosed quote.
std::vector<CsvRow> parse_csv(std::string_view text, const std::string& file);

}  // namespace swsim
