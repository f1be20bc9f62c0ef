// Where a site's tiles lie in main memory.
//
// A tensor is one array, or else it is cut into stripes, which are dealt to the core groups in turn: each
// group's stripes follow each other in an array in its own memory. No request may then span two stripes,
// unless they are the same group's.
#pragma once

#include "sim/compiler/emit/position.h"

namespace swsim::compiler {

class SiteMemory {
 public:
  SiteMemory(const TiledKernel& kernel, int site, const Config& config);
  /// As it would be with such stripes.
  SiteMemory(const TiledKernel& kernel, int site, const Config& config, Bytes stripe);

  /// The stripe that neighbouring teams' tiles are apart, or 0.
  Bytes natural_stripe() const;
  /// That of one tile along the outermost axis.
  Bytes outermost_stripe() const;
  /// Whether all its requests keep to the rule.
  bool is_possible() const { return possible_; }
  /// Whether, in a sample of the iterations, each core group moves only what lies in its own memory.
  bool is_local() const;

  /// What the launch adds to the address of each of its arrays.
  Bytes argument_offset() const;
  /// The part of the site's offset that its code must add.
  Bytes own_offset() const { return stripe_ == 0 ? 0 : offset_ % round_; }
  /// Of a tile's first block.
  Expr address(int first_argument, const Positions& positions, const Counters& at) const;
  /// What becomes of a distance between two blocks of a request.
  Bytes in_array(Bytes distance) const;

 private:
  /// A dimension in whole units: tiles if the site is packed, blocks if it is blocked, else elements.
  struct Axis {
    DimId dim = kNone;
    Bytes stride = 0;
    std::int64_t size = 1;
    std::int64_t extent = 1;
    std::int64_t per_unit = 1;
    enum class Role { kWithin, kAcross, kRounds } role = Role::kWithin;  ///< how its steps relate to stripes
  };

  void assign_roles();
  Expr position(const Axis& axis, const Positions& positions, const Counters& at) const;
  Expr units(const Positions& positions, const Counters& at) const;

  const TiledKernel& kernel_;
  const Site& site_;
  const SiteTiling& size_;
  const Config& config_;
  Bytes stripe_;
  Bytes round_;  ///< a stripe of each group
  Bytes offset_;
  Bytes unit_ = 0;  ///< divides the stripe, and the strides that lead across stripes
  bool possible_ = true;
  Few<Axis> axes_;
};

/// How many arrays a site's tensor is.
int arrays_of(const TiledKernel& kernel, int site, const Config& config);

}  // namespace swsim::compiler
