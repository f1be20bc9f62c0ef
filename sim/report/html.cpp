#include "sim/report/html.h"

#include <fmt/core.h>

#include <span>

#include "models/base/embedded.h"

namespace swsim {

std::span<const EmbeddedFile> page_files();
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

std::string page_files_ending(std::string_view extension) {
  std::string out;
  for (const EmbeddedFile& file : page_files()) {
    if (file.name.ends_with(extension)) out += file.contents;
  }
  return out;
}

}  // namespace

std::string html_page(std::string_view kind, std::string_view json) {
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
<script>
{3}</script>
<script>
'use strict';
{4}</script>
</body>
</html>
)",
                     kind, page_files_ending(".css"), inert_json(json), vega_script(),
                     page_files_ending(".js"));
}

}  // namespace swsim
