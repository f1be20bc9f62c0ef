// Finds the axis of a model's inputs that holds the batch, and the names of its size.
#pragma once

#include <optional>
#include <set>

#include "sim/graph/import/instantiate.h"
#include "sim/graph/samples/samples.h"

namespace swsim {

/// A model's tensors come first among its graph's values, so one number names both.
struct InputAxis {
  ValueId input = kAbsent;
  int axis = 0;
};

class BatchSearch {
 public:
  BatchSearch(const Model& model, Dims dims, std::optional<std::int64_t> batch, DataType dtype,
              const GivenTensors& given)
      : model_(model), bound_(std::move(dims)), batch_(batch), dtype_(dtype), given_(given) {}

 protected:
  /// Sets `seed_` and `names_`, if the model has a batch. Throws InputError if `batch_` needs one and it has
  /// none.
  void search();

  const Size& size_of(InputAxis at) const { return model_.tensors[at.input].shape[at.axis]; }
  /// The sizes with those of the batch at `count`, or else as they were bound.
  Dims sizes(std::optional<std::int64_t> count = {}) const;
  /// Keeps the last graph, since most models need only one.
  Workload& built(const Dims& dims);
  [[noreturn]] void refuse_open(InputAxis at) const;
  std::int64_t written_size(const std::string& name) const;
  /// Other inputs hold the samples too where they can. For --batch, that is on a fixed size beside a fixed
  /// one, or else on a name that is free to change.
  Samples follow(const Graph& graph, InputAxis from, bool reads_constants = false) const;
  std::string obstacle_text(const Graph& graph, InputAxis at, const Samples& samples) const;
  std::string remedy(InputAxis at) const;

  const Model& model_;
  Dims bound_;
  std::optional<std::int64_t> batch_;
  DataType dtype_;
  const GivenTensors& given_;

  InputAxis seed_;  ///< the first axis that holds the batch
  bool named_ = false;
  std::set<std::string> names_;  ///< of the sizes that are the batch
  std::vector<InputAxis> open_axes_;
  std::int64_t open_size_ = 1;
  std::optional<Workload> built_;
  std::vector<std::string> notices_;

 private:
  template <class Visit>
  void for_each_input_axis(Visit visit) const {
    for (ValueId input = 0; input < std::ssize(model_.tensors); ++input) {
      const ModelTensor& tensor = model_.tensors[input];
      for (int axis = 0; tensor.is_input && axis < std::ssize(tensor.shape); ++axis)
        visit(InputAxis{input, axis});
    }
  }

  std::string describe(const Graph& graph, InputAxis at) const;
  void find_named_batch();
  void find_open_names();
  const Graph& probe();
  bool all_bound(const Dims& dims) const;
  void find_batch();
  Samples search_inputs(const Graph& graph);
  void note_choice(const Graph& graph, InputAxis at);

  std::set<std::string> open_;
  Dims built_dims_;
  std::string refusal_;            ///< why the first axis that was tried is not the batch
  std::int64_t refused_size_ = 1;  ///< of that axis; a --batch that only restates it is no mistake
};

}  // namespace swsim
