#pragma once

#include "sim/compiler/emit/buffers.h"

namespace swsim::compiler {

/// What the parts of the code generator share while they write one kernel.
struct Emission {
  const TiledKernel& kernel;
  const Config& config;
  const Buffers& buffers;
  const Positions& positions;
  Code& code;
  Scratch& scratch;
  Counters now;
};

/// The loop nest of one stage.
void emit_stage(Emission& emission, int stage);

/// Combines a reduction's partial results across the CPEs that hold them.
void emit_exchange(Emission& emission, TermId reduction);

/// Fills the table that masks compare against.
void emit_iota(Emission& emission);

}  // namespace swsim::compiler
