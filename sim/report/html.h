#pragma once

#include <string>
#include <string_view>

namespace swsim {

/// One page that needs no other file and no network. `kind` is a command's name, such as "run", `json` is
/// that command's result, and `chip` is from chip_text. The scripts in sim/report/page draw it.
std::string html_page(std::string_view kind, std::string_view json, std::string_view chip = "");

/// The main chart of that page, with a caption that says what ran. The same scripts draw it, under Node.js.
/// Throws OutputError if the page has no chart.
std::string svg_figure(std::string_view kind, std::string_view json, std::string_view chip = "");

/// Throws InputError if `path` is no name for an SVG file, or if svg_figure could not run.
void check_figure(const std::string& path);

}  // namespace swsim
