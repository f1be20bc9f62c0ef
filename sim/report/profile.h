// An athread program's cycles, by slave function and by source line.
#pragma once

#include <boost/json/object.hpp>
#include <string>
#include <vector>

#include "sim/athread/session/session.h"

namespace swsim {

/// `functions` and `lines`, each with the most cycles first.
boost::json::object profile_json(const std::vector<athread::ProfileLine>& profile);

/// The first few of each, after an empty line.
std::string profile_text(const std::vector<athread::ProfileLine>& profile);

}  // namespace swsim
