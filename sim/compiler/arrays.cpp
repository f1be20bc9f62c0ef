#include "sim/compiler/arrays.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/base/error.h"
#include "sim/compiler/emit/site_memory.h"
#include "sim/compiler/memory/lifetime.h"
#include "sim/graph/training/step.h"

namespace swsim::compiler {

Arrays::Arrays(const Graph& graph, std::shared_ptr<const Dataflow> dataflow, ValueSource values,
               const Config& config, Program& program)
    : graph_(graph),
      flow_(std::move(dataflow)),
      values_(std::move(values)),
      config_(config),
      program_(program),
      names_(flow_->size()),
      yields_indices_(flow_->size()),
      private_bytes_(config.core_groups) {
  const Dataflow& flow = *flow_;
  for (ValueId value = 0; value < graph.values.size(); ++value) {
    const PrimitiveId id = flow.graph.of_value[value];
    if (id >= 0 && names_[id].empty()) names_[id] = graph.values[value].name;
  }
  for (PrimitiveId id = flow.size() - 1; id >= 0; --id) {
    const Primitive& primitive = flow[id];
    if (names_[id].empty())
      names_[id] =
          fmt::format("{}.{}", primitive.node < 0 ? "constant" : graph.nodes[primitive.node].name, id);
    for (const PrimitiveId input : primitive.inputs) {
      if ((flow.is_view(id) || primitive.is<Concat>()) && names_[input].empty()) names_[input] = names_[id];
    }
    if (!flow.is_view(id)) tenants_.emplace(flow.places[id].owner, id);
    if (primitive.constant) continue;
    if (primitive.is_indexed() && !flow.producers[primitive.inputs[1]].empty())
      yields_indices_[primitive.inputs[1]] = true;
    for (const PrimitiveId input : primitive.inputs)
      yields_indices_[input] = yields_indices_[input] || yields_indices_[id];
  }
}

/// Without interleaving, an array that has no home goes to the group that holds least.
int Arrays::add_array(Array array) {
  if (config_.memory.placement == Placement::kPrivate && array.home == Array::kConfigured)
    array.home = static_cast<int>(std::ranges::min_element(private_bytes_) - private_bytes_.begin());
  if (array.home >= 0) private_bytes_[array.home] += array.bytes;
  program_.arrays.push_back(std::move(array));
  return static_cast<int>(program_.arrays.size()) - 1;
}

int Arrays::add(PrimitiveId id, Storage storage, std::vector<Fill> fills, bool index) {
  const int count = storage.stripe == 0 ? 1 : config_.core_groups;
  for (int group = 0; group < count; ++group) {
    Array array{.name = names_[id], .bytes = storage.share(group, count), .index = index};
    if (storage.stripe > 0) array.name += fmt::format(".group{}", array.home = group);
    for (const Fill& fill : index ? fills : std::vector<Fill>{}) {
      array.contents.resize(array.bytes);
      fill.packer(*evaluate(flow_->graph, fill.source, values_), array.contents);
    }
    storage.arrays.push_back(add_array(std::move(array)));
  }
  if (index) fills.clear();
  stored_.push_back({std::move(storage), std::move(fills)});
  return static_cast<int>(stored_.size()) - 1;
}

int Arrays::stored(PrimitiveId owner, Bytes stripe) {
  if (const auto known = of_owner_.find(owner); known != of_owner_.end()) return known->second;
  const Dataflow& flow = *flow_;
  std::vector<Fill> fills;
  bool index = false;
  for (auto [tenant, end] = tenants_.equal_range(owner); tenant != end; ++tenant) {
    const PrimitiveId id = tenant->second;
    index = index || yields_indices_[id];
    if (!flow.producers[id].empty()) continue;
    const auto write = [layout = flow.places[id].layout, type = flow.element(id)](
                           const Tensor& tensor, std::span<std::byte> array) {
      write_tensor(tensor, layout, type, array);
    };
    fills.push_back({id, write});
  }
  return of_owner_[owner] =
             add(owner, {.bytes = flow.bytes(owner), .stripe = stripe}, std::move(fills), index);
}

Argument Arrays::tensor(PrimitiveId id) {
  const Place& place = flow_->places[id];
  return {stored_[stored(place.owner, 0)].storage.arrays[0],
          place.layout.offset * bytes_of(flow_->element(id))};
}

std::vector<Argument> Arrays::site(const TiledKernel& kernel, int id) {
  const Site& site = kernel.structure.sites[id];
  const Bytes stripe = kernel.stripes[id];
  const int index = site.packed
                        ? add(site.primitive, {.bytes = packed_bytes(kernel, id), .stripe = stripe},
                              {{site.primitive, tile_packer(kernel, id)}}, yields_indices_[site.primitive])
                        : stored(flow_->places[site.primitive].owner, stripe);
  const Bytes offset = SiteMemory(kernel, id, config_).argument_offset();
  std::vector<Argument> arguments;
  for (const int array : stored_[index].storage.arrays) arguments.push_back({array, offset});
  return arguments;
}

Argument Arrays::host_indices(PrimitiveId id) {
  const Primitive& gather = (*flow_)[id];
  const std::int64_t size = (*flow_)[gather.inputs[0]].shape[gather.indexed_axis()];
  Tensor indices = *evaluate(flow_->graph, gather.inputs[1], values_);
  for (double& index : indices.data) {
    if (!(index >= -size && index < size)) {
      throw InputError(graph_.nodes[gather.node].place,
                       fmt::format("index {} is outside an axis of size {}", index, size));
    }
    if (index < 0) index += size;
  }
  const Bytes bytes = std::ssize(indices.data) * bytes_of(Element::kI64);
  Array array{.name = names_[gather.inputs[1]], .bytes = bytes, .index = true};
  array.contents.resize(bytes);
  write_tensor(indices, dense_layout(indices.shape), Element::kI64, array.contents);
  return {add_array(std::move(array))};
}

void Arrays::give_host_work_to(Compiled& compiled) {
  struct Output {
    Tensor empty;
    PrimitiveId id;
    int stored;  ///< -1 if no kernel writes it
  };
  std::vector<Output> outputs;
  for (const ValueId value : graph_.outputs) {
    const PrimitiveId id = flow_->graph.of_value[value];
    const bool written = id >= 0 && !flow_->producers[id].empty();
    outputs.push_back(
        {{graph_.type(value), graph_.shape(value)}, id, written ? stored(flow_->places[id].owner, 0) : -1});
  }
  std::vector<Lifetime> lifetimes(program_.arrays.size(), {true, true});
  // A step has no more use for its samples, and replaces its weights.
  const auto outlasts = [&](const Fill& fill) { return (*flow_)[fill.source].constant || !is_step(graph_); };
  for (int index = 0; index < stored_.size(); ++index) {
    const std::vector<Fill>& fills = stored_[index].fills;
    const bool is_output = std::ranges::count(outputs, index, &Output::stored) > 0;
    for (const int array : stored_[index].storage.arrays) {
      if (program_.arrays[array].index) continue;
      lifetimes[array] = {!fills.empty(), is_output || std::ranges::any_of(fills, outlasts)};
    }
  }
  compiled.memory_peak_bytes = peak_bytes(program_, lifetimes);
  const std::vector<int> renumbered = reuse_arrays(program_, lifetimes);
  for (Stored& each : stored_) {
    for (int& array : each.storage.arrays) array = renumbered[array];
  }

  const auto all = std::make_shared<const std::vector<Stored>>(std::move(stored_));
  compiled.pack = [flow = flow_, values = values_, all](HostMemory& memory) {
    for (const Stored& each : *all) {
      if (each.fills.empty()) continue;
      each.storage.write(memory, [&](std::span<std::byte> bytes) {
        for (const Fill& fill : each.fills) fill.packer(*evaluate(flow->graph, fill.source, values), bytes);
      });
    }
  };
  compiled.unpack = [flow = flow_, values = values_, all, outputs](const HostMemory& memory) {
    std::vector<Tensor> tensors;
    for (const Output& output : outputs) {
      Tensor& tensor = tensors.emplace_back(output.empty);
      if (output.stored >= 0) {
        (*all)[output.stored].storage.read(memory, [&](std::span<const std::byte> bytes) {
          read_tensor(tensor, flow->places[output.id].layout, flow->element(output.id), bytes);
        });
      } else if (output.id >= 0) {
        tensor.data = evaluate(flow->graph, output.id, values)->data;
      }
    }
    return tensors;
  };
}

}  // namespace swsim::compiler
