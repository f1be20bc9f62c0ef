// Writes primitives as expressions, and leaves out those that would change nothing.
#pragma once

#include <deque>
#include <initializer_list>
#include <optional>
#include <vector>

#include "sim/compiler/primitive/primitive.h"

namespace swsim::lowering {

using Axes = std::vector<std::int64_t>;
using PrimitiveKind = decltype(Primitive::kind);

/// Primitives in the making, among them some that nothing needs.
struct Draft {
  struct Entry {
    Primitive primitive;
    std::optional<double> number;  ///< its only element, if that is known
    bool cut = false;              ///< its consumers must not bypass it
    bool exact = false;            ///< a quantised value is rounded from it
  };
  std::deque<Entry> entries;
  LoweringOptions options;
  int node = -1;                   ///< that is being lowered
  DataType type = DataType::kF32;  ///< of that node's arithmetic

  Primitive& operator[](PrimitiveId id) { return entries[id].primitive; }
  int size() const { return static_cast<int>(entries.size()); }
};

/// A primitive of a draft, or a plain number as an operand of a map.
class Term {
 public:
  Term(Draft& draft, PrimitiveId id) : draft_(&draft), id_(id) {}
  Term(double number) : literal_(number) {}

  bool is_literal() const { return draft_ == nullptr; }
  std::optional<double> number() const { return is_literal() ? literal_ : draft_->entries[id_].number; }
  Draft& draft() const { return *draft_; }
  PrimitiveId id() const { return id_; }
  const Primitive& primitive() const { return (*draft_)[id_]; }
  const Shape& shape() const { return primitive().shape; }
  int rank() const { return static_cast<int>(shape().size()); }

 private:
  Draft* draft_ = nullptr;
  PrimitiveId id_ = -1;
  double literal_ = 0;
};

Term emit(Draft& draft, PrimitiveKind kind, const std::vector<Term>& inputs, Shape shape, DataType type);
/// A constant whose elements are computed only when they are needed.
Term table(Draft& draft, const Shape& shape, DataType type, std::function<std::vector<double>()> elements);
/// Integers along `axis` of a tensor whose other axes have size 1. If all are equal, it is one number.
Term list_along(Draft& draft, int rank, int axis, const Axes& items);
/// The same for 0, 1, ... up to `size`, exclusive.
Term positions_along(Draft& draft, int rank, int axis, std::int64_t size);

// Maps broadcast as NumPy does. At least one operand is not a literal.
Term map(MapOp op, std::initializer_list<Term> operands, std::optional<DataType> type = std::nullopt);
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
Term operator-(Term x);
Term min(Term a, Term b);
Term max(Term a, Term b);
Term less(Term a, Term b);
Term equal(Term a, Term b);
Term select(Term test, Term then, Term otherwise);
/// Counts a negative index from the end. The arithmetic that follows is of integers.
Term from_start(Term indices, Term size);
Term abs(Term x);
Term relu(Term x);
Term sqrt(Term x);
Term exp(Term x);
Term log(Term x);
Term tanh(Term x);
Term floor(Term x);
Term sigmoid(Term x);
/// Rounds a map that was just made, if it is FP32, although it is not its operator's result.
Term rounded(Term x);
/// x + `offset`, where x is first rounded to the nearest integer, or the even one. It is below 2^51.
Term nearest_whole(Term x, Term offset = 0.0);
/// In a node of integers the quotient is truncated.
Term quotient(Term a, Term b);

Term view(Term x, View how, const Shape& shape);
/// A View if only axes of size 1 come or go.
Term reshape(Term x, const Shape& shape);
/// Output axis i is input axis `order[i]`, or a new one of size 1 for View::kNone.
Term transpose(Term x, const Axes& order);
/// Adds leading axes of size 1.
Term with_rank(Term x, int rank);
/// A list of one number a channel, laid along axis 1 of `rank`.
Term along_channels(Term list, int rank);
Term expand(Term x, const Shape& shape);
Term slice(Term x, int axis, std::int64_t start, std::int64_t count, std::int64_t step = 1);
Term reversed(Term x, int axis);
/// Repeats along each axis: each element in turn, or else the whole.
Term repeat(Term x, const Axes& repeats, bool each_element);
/// Slices of x along an axis: a View if the indices are evenly spaced, else a Gather.
Term take(Term x, int axis, const Axes& indices);
Term concat(const std::vector<Term>& parts, int axis);
/// Puts `before` slices of `value` in front along each axis, and as many behind as `shape` leaves.
Term pad(Term x, const Axes& before, const Shape& shape, double value);

/// Puts a window in the one form in which equal windows compare equal, and in which an axis has the default
/// only if the output is the input along it.
WindowAxis normalised(WindowAxis axis, std::int64_t input, std::int64_t output);
/// The input elements that a window spans, gaps included.
std::int64_t reach_of(const std::vector<WindowAxis>& axes);
bool is_too_wide(const Draft& draft, const std::vector<WindowAxis>& axes);
Term window(Term x, Window how, const Shape& shape, std::optional<Term> weights = std::nullopt);

/// For each output along an axis, the indices of the inputs that it is a weighted sum of.
struct Resampling {
  struct Tap {
    std::int64_t index = 0;
    double weight = 1;
  };
  int axis = 0;
  std::vector<std::vector<Tap>> outputs;
};
/// As windows, which need one launch between them. Nothing if those would be too wide.
std::optional<Term> resample_by_windows(Term x, const std::vector<Resampling>& axes);

/// Keeps the reduced axes with size 1. A few long reductions take two stages, so that all CPEs share them.
Term reduce(Combine combine, Term x, const Axes& axes);

/// One element of a Map.
double compute(MapOp op, double a, double b, double c);

}  // namespace swsim::lowering
