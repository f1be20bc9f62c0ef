// Modules of a researcher's own, in place of the stock ones. docs/extending.md has an example.
#pragma once

#include <functional>
#include <memory>

#include "models/config/config.h"

namespace swsim {

class Cpe;               // models/cpe/cpe.h
class Ldm;               // models/cpe/ldm.h
class MemoryController;  // models/memory/controller.h
class RegisterBus;       // models/mesh/register_bus.h

/// Makes one module, under the name that it is given. An empty factory, or a null result, means the stock one.
template <class Module>
using Factory = std::function<std::unique_ptr<Module>(const char* name, const Config&)>;

struct Replacements {
  Factory<Cpe> cpe;
  Factory<Ldm> ldm;
  Factory<RegisterBus> row_bus;
  Factory<RegisterBus> column_bus;
  Factory<MemoryController> controller;
};

}  // namespace swsim
