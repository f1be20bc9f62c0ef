// Modules of a researcher's own, in place of the stock ones. docs/extending.md has an example.
#pragma once

#include "models/config/factory.h"

namespace swsim {

class Cpe;               // models/cpe/cpe.h
class Ldm;               // models/cpe/ldm.h
class MemoryController;  // models/memory/controller.h
class RegisterBus;       // models/mesh/register_bus.h

struct Replacements {
  Factory<Cpe> cpe;
  Factory<Ldm> ldm;
  Factory<RegisterBus> row_bus;
  Factory<RegisterBus> column_bus;
  Factory<MemoryController> controller;
};

}  // namespace swsim
