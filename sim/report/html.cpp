#include "sim/report/html.h"

#include <fmt/core.h>

#include <filesystem>
#include <span>

#include "models/base/embedded.h"
#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/host/output.h"
#include "sim/host/processes.h"
#include "sim/report/json.h"

namespace swsim {

std::span<const EmbeddedFile> report_scripts();
std::span<const EmbeddedFile> page_scripts();
std::span<const EmbeddedFile> page_styles();
std::span<const EmbeddedFile> figure_scripts();
std::span<const EmbeddedFile> vega_modules();

namespace {

/// In JSON a '<' can only be inside a string, where its escape means the same but cannot end the element.
std::string inert_json(std::string_view json) {
  std::string out;
  for (const char c : json) {
    if (c == '<') {
      out += "\\u003c";
    } else {
      out += c;
    }
  }
  return out;
}

/// Debian ships Vega as separate CommonJS modules, not as one bundle; page/vega.js joins them.
std::string vega_script() {
  std::string out =
      "// Vega, copyright University of Washington Interactive Data Lab, under the BSD 3-Clause licence, "
      "with\n"
      "// parts of D3, copyright Mike Bostock, under the ISC licence.\nconst vegaModules = {};\n";
  for (const EmbeddedFile& module : vega_modules()) {
    out += fmt::format("vegaModules['{}'] = function (module, exports, require) {{\n{}\n}};\n",
                       module.name.substr(0, module.name.find('.')),
                       module.contents.substr(0, module.contents.rfind("//# sourceMappingURL")));
  }
  return out;
}

std::string joined_files(std::span<const EmbeddedFile> files) {
  std::string out;
  for (const EmbeddedFile& file : files) out += file.contents;
  return out;
}

}  // namespace

std::string html_page(std::string_view kind, std::string_view json, std::string_view chip) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>swsim {0}</title>
<link rel="icon" href="data:,">
<style>
{1}</style>
</head>
<body data-kind="{0}">
<noscript>This report draws its charts with JavaScript.</noscript>
<main></main>
<script type="application/json" id="result">
{2}</script>
<script type="application/json" id="chip">{5}</script>
<script>
{3}</script>
<script>
'use strict';
{4}</script>
</body>
</html>
)",
                     kind, joined_files(page_styles()), inert_json(json), vega_script(),
                     joined_files(report_scripts()) + joined_files(page_scripts()),
                     inert_json(json_text(boost::json::string(chip))));
}

std::string svg_figure(std::string_view kind, std::string_view json, std::string_view chip) {
  const TemporaryFolder folder;
  const std::string script = folder.path() + "/figure.cjs";
  const std::string result = folder.path() + "/result.json";
  const std::string figure = folder.path() + "/figure.svg";
  write_output(script, vega_script() + joined_files(report_scripts()) + joined_files(figure_scripts()));
  write_output(result, json);
  const ProgramOutput drawn =
      run_program({"node", script, std::string(kind), result, std::string(chip), figure});
  if (drawn.status != 0) throw OutputError(fmt::format("--figure: {}", trim(drawn.text)));
  return read_file(figure, Bytes{1} << 31);
}

void check_figure(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  if (!extension.empty() && extension != ".svg")
    throw InputError(path, "--figure writes SVG, so name a .svg file; rsvg-convert makes PDF or PNG of that");
  if (!is_on_path("node"))
    throw InputError("--figure", "needs Node.js (the package nodejs), and `node` is not on PATH");
}

}  // namespace swsim
