#include "models/base/error.h"

namespace swsim {

InputError::InputError(const std::string& message) : std::runtime_error(message) {}

InputError::InputError(const std::string& place, const std::string& cause)
    : std::runtime_error(place + ": " + cause) {}

}  // namespace swsim
