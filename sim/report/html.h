#pragma once

#include <string>
#include <string_view>

namespace swsim {

/// One page that needs no other file and no network. `kind` is a command's name, such as "run", and
/// `json` is that command's result. The scripts in sim/report/page draw it.
std::string html_page(std::string_view kind, std::string_view json);

}  // namespace swsim
