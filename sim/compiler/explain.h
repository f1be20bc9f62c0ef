// What the compiler tells the user about its kernels.
#pragma once

#include <map>

#include "sim/compiler/arrays.h"
#include "sim/compiler/fusion/fuser.h"

namespace swsim::compiler {

class Explainer {
 public:
  Explainer(const Graph& graph, const Dataflow& flow, const Config& config);

  /// The nodes, operators and multiply-accumulates of a launch, and why they are together.
  KernelReport report(const Members& members) const;
  /// Sets the prediction and what bounds it.
  void predict(KernelReport& report, const Estimate& estimate) const;

  std::vector<Boundary> boundaries(Fuser& fuser, const Arrays& arrays, Fusion level) const;

 private:
  const Graph& graph_;
  const Dataflow& flow_;
  const Config& config_;
  std::map<PrimitiveId, std::int64_t> macs_;
};

/// How the tiles are dealt out, and what the choice costs.
std::vector<std::string> explain_tiling(const TiledKernel& kernel, const Estimate& estimate);

}  // namespace swsim::compiler
