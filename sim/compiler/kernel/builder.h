// Builds a kernel's structure from its outputs backwards. The files build_*.cpp each add a kind of primitive.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "sim/compiler/dataflow/dataflow.h"
#include "sim/compiler/kernel/index.h"
#include "sim/compiler/kernel/running.h"
#include "sim/compiler/kernel/terms.h"

namespace swsim::compiler {

/// How axes are cut into dimensions. A primitive deep inside may need a cut that the builder did not make;
/// it then adds it here and throws Restart.
struct Regrouping {
  using Axis = std::pair<PrimitiveId, int>;
  struct Part {
    Axis axis;
    std::int64_t step = 1;
    auto operator<=>(const Part&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  };
  struct Restart {};

  std::map<Axis, std::set<std::int64_t>> steps;  ///< of the parts that are not innermost
  std::set<Part> unrolled;
};

class Builder {
 public:
  Builder(const Dataflow& flow, const std::vector<PrimitiveId>& members, int lanes, Regrouping& regrouping)
      : flow_(flow), members_(members), lanes_(lanes), regrouping_(regrouping) {}

  Structure run();

 private:
  /// What the branches of a product have in common.
  struct Shared {
    int product = kNone;
    const Primitive* primitive = nullptr;
    Indices rows;  ///< the output's, without the channels
    Indices taps;  ///< the second half of the right operand's
    std::shared_ptr<RunningSums> running;
  };

  bool is_member(PrimitiveId id) const;
  bool comes_from_member(PrimitiveId id) const;
  std::vector<PrimitiveId> outputs() const;
  void store(PrimitiveId id, const Indices& root, const Shape& root_shape);
  Indices in_piece(Indices indices, int piece) const;
  int pieces() const;
  void align_blocked_dims();
  void take_in_slack();

  TermId term(int scope, PrimitiveId id, Indices indices);
  TermId make_term(int scope, PrimitiveId id, const Indices& indices);
  TermId load_term(int scope, PrimitiveId id, const Indices& indices);
  TermId map_term(int scope, const Primitive& primitive, MapOp op, const Indices& indices);

  // build_views.cpp
  Index add_axis(const Regrouping::Axis& axis, std::int64_t size, int loop);
  TermId reshape_term(int scope, const Primitive& primitive, const Indices& indices);
  TermId concat_term(int scope, const Primitive& primitive, Indices indices);
  std::optional<TermId> band_term(int scope, PrimitiveId id, Indices indices);
  /// These two return only if they cannot.
  void try_to_cut(DimId dim, std::int64_t inner_size);
  void try_to_unroll(DimId dim, std::int64_t inner_size);

  // build_sums.cpp
  TermId reduce_term(int scope, PrimitiveId id, Combine combine, const Indices& indices);
  Index resident_index(int scope, std::int64_t size, const Dims& taken) const;
  TermId scan_term(int scope, const Primitive& primitive, const Scan& scan, const Indices& indices);
  TermId window_term(int scope, const Primitive& primitive, const Window& window, const Indices& indices);
  Index add_halo(std::int64_t size, const Index& output, DimId tap, WindowAxis window);
  void check_reductions() const;

  // build_products.cpp
  TermId product_term(int scope, const Primitive& primitive, const Indices& indices);
  DimId choose_columns(const Index& channels);
  Shared& add_product(int scope, const Primitive& primitive, const Indices& indices, DimId columns);
  void split_into_groups(const Product& product, std::int64_t groups);
  void prepare_right_operand(int scope, const Primitive& contraction, DimId twin);
  void settle_batch(Product& product);

  // build_recurrences.cpp
  TermId recurrence_term(int scope, const Primitive& primitive, const Indices& indices);
  TermId state_term(int scope, PrimitiveId id, const Indices& indices);

  void fill_scope(int scope, PrimitiveId id, const Indices& indices);
  int add_site(int scope, PrimitiveId id, const Indices& indices, bool store);
  DimId add_dim(const std::string& name, std::int64_t size, int loop, Dim::Extent extent = Dim::Extent::kAny);
  int add_loop(int scope, bool is_product);
  int add_scope(Scope::Kind kind, int parent, int loop, const Dims& dims);
  std::string next_name(char letter) { return letter + std::to_string(names_[letter]++); }

  const Dataflow& flow_;
  const std::vector<PrimitiveId>& members_;
  int lanes_;
  Regrouping& regrouping_;
  Structure k_;
  std::map<std::tuple<int, PrimitiveId, Indices>, TermId> terms_;
  int piece_ = 0;  ///< that is being built
  std::map<std::tuple<int, PrimitiveId, Indices>, int> loads_;
  std::map<DimId, Regrouping::Part> parts_;  ///< the dimensions that can be cut
  std::vector<Shared> shared_;
  std::vector<Edge> edges_;
  std::optional<Indices> recurrence_;                     ///< while its terms are being built
  std::vector<std::pair<PrimitiveId, TermId>> previous_;  ///< each State's kPrevious terms
  std::map<char, int> names_;
};

}  // namespace swsim::compiler
