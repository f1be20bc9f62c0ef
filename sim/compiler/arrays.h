// A compiled program's arrays, and how the host fills and reads them.
#pragma once

#include <map>
#include <memory>

#include "sim/compiler/compile.h"
#include "sim/compiler/dataflow/dataflow.h"
#include "sim/compiler/emit/packing.h"
#include "sim/compiler/memory/storage.h"

namespace swsim::compiler {

class Arrays {
 public:
  Arrays(const Graph& graph, std::shared_ptr<const Dataflow> flow, ValueSource values, const Config& config,
         Program& program);

  /// The first element of a tensor that is one array, in the layout that the dataflow gave it.
  Argument tensor(PrimitiveId id);
  /// A site's arguments. If it is packed, they are new arrays that hold its tiles.
  std::vector<Argument> site(const TiledKernel& kernel, int site);
  /// The indices of a Gather or a Scatter that no kernel computes, checked and made non-negative.
  Argument host_indices(PrimitiveId gather);

  /// Whether such indices depend on it, so that even a timing run must compute it.
  bool yields_indices(PrimitiveId id) const { return yields_indices_[id]; }
  /// The name of the graph value that it is, or else after its node.
  const std::string& name(PrimitiveId id) const { return names_[id]; }

  /// Call it after the last launch. Dead tensors' memory is used again from here on.
  void give_host_work_to(Compiled& compiled);

 private:
  struct Fill {
    PrimitiveId source;
    Packer packer;
  };
  struct Stored {
    Storage storage;
    std::vector<Fill> fills;
  };
  int add(PrimitiveId id, Storage storage, std::vector<Fill> fills, bool index);
  int add_array(Array array);
  int stored(PrimitiveId owner, Bytes stripe);

  const Graph& graph_;
  std::shared_ptr<const Dataflow> flow_;
  ValueSource values_;
  const Config& config_;
  Program& program_;
  std::vector<std::string> names_;
  std::vector<bool> yields_indices_;
  std::multimap<PrimitiveId, PrimitiveId> tenants_;  ///< by owner, itself included
  std::vector<Stored> stored_;
  std::map<PrimitiveId, int> of_owner_;
  std::vector<Bytes> private_bytes_;  ///< by core group
};

}  // namespace swsim::compiler
