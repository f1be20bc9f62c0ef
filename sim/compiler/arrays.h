// A compiled program's arrays, and how the host fills and reads them.
#pragma once

#include <map>
#include <memory>

#include "sim/compiler/compile.h"
#include "sim/compiler/dataflow/dataflow.h"
#include "sim/compiler/emit/packing.h"

namespace swsim::compiler {

class Arrays {
 public:
  Arrays(const Graph& graph, std::shared_ptr<const Dataflow> flow, ValueSource values, Program& program);

  /// A tensor's first element, in the layout that the dataflow gave it.
  Argument tensor(PrimitiveId id);
  /// A new array that holds a site's tiles.
  Argument packed(const TiledKernel& kernel, int site);
  /// The indices of a Gather or a Scatter that no kernel computes, checked and made non-negative.
  Argument host_indices(PrimitiveId gather);

  /// Whether such indices depend on it, so that even a timing run must compute it.
  bool yields_indices(PrimitiveId id) const { return yields_indices_[id]; }
  /// The name of the graph value that it is, or else after its node.
  const std::string& name(PrimitiveId id) const { return names_[id]; }

  void give_host_work_to(Compiled& compiled);

 private:
  int add(PrimitiveId id, Bytes bytes, Packer packer);

  struct Fill {
    int array;
    PrimitiveId source;
    Packer packer;
  };
  const Graph& graph_;
  std::shared_ptr<const Dataflow> flow_;
  ValueSource values_;
  Program& program_;
  std::vector<std::string> names_;
  std::vector<bool> yields_indices_;
  std::map<PrimitiveId, int> arrays_;
  std::vector<Fill> fills_;
};

}  // namespace swsim::compiler
