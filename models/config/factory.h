#pragma once

#include <functional>
#include <memory>
#include <string>

#include "models/config/config.h"

namespace swsim {

/// Makes one module, under the name that it is given. An empty factory, or a null result, means the stock
/// one.
template <class Module>
using Factory = std::function<std::unique_ptr<Module>(const char* name, const Config&)>;

template <class Module>
std::unique_ptr<Module> make_module(const Factory<Module>& factory, const std::string& name,
                                    const Config& config) {
  std::unique_ptr<Module> module = factory ? factory(name.c_str(), config) : nullptr;
  return module ? std::move(module) : std::make_unique<Module>(name.c_str(), config);
}

}  // namespace swsim
