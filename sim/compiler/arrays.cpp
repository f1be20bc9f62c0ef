#include "sim/compiler/arrays.h"

#include <fmt/format.h>

#include "models/base/error.h"

namespace swsim::compiler {

Arrays::Arrays(const Graph& graph, std::shared_ptr<const Dataflow> dataflow, ValueSource values,
               Program& program)
    : graph_(graph),
      flow_(std::move(dataflow)),
      values_(std::move(values)),
      program_(program),
      names_(flow_->size()),
      yields_indices_(flow_->size()) {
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
    if (primitive.constant) continue;
    if (primitive.is_indexed() && !flow.producers[primitive.inputs[1]].empty())
      yields_indices_[primitive.inputs[1]] = true;
    for (const PrimitiveId input : primitive.inputs)
      yields_indices_[input] = yields_indices_[input] || yields_indices_[id];
  }
}

int Arrays::add(PrimitiveId id, Bytes bytes, Packer packer) {
  const int index = static_cast<int>(program_.arrays.size());
  Array& array =
      program_.arrays.emplace_back(Array{.name = names_[id], .bytes = bytes, .index = yields_indices_[id]});
  if (packer && array.index) {
    array.contents.resize(bytes);
    packer(*evaluate(flow_->graph, id, values_), array.contents);
  } else if (packer) {
    fills_.push_back({index, id, std::move(packer)});
  }
  return index;
}

Argument Arrays::tensor(PrimitiveId id) {
  const Dataflow& flow = *flow_;
  const PrimitiveId owner = flow.places[id].owner;
  const Element type = flow.element(id);
  if (!arrays_.contains(owner)) {
    Packer packer;
    if (flow.producers[owner].empty()) {
      packer = [layout = flow.places[owner].layout, type](const Tensor& tensor, std::span<std::byte> array) {
        write_tensor(tensor, layout, type, array);
      };
    }
    arrays_[owner] = add(owner, element_count(flow[owner].shape) * bytes_of(type), packer);
  }
  Array& array = program_.arrays[arrays_[owner]];
  array.index = array.index || yields_indices_[id];
  return {arrays_[owner], flow.places[id].layout.offset * bytes_of(type)};
}

Argument Arrays::packed(const TiledKernel& kernel, int site) {
  return {add(kernel.structure.sites[site].primitive, packed_bytes(kernel, site), tile_packer(kernel, site))};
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
  Array& array =
      program_.arrays.emplace_back(Array{.name = names_[gather.inputs[1]], .bytes = bytes, .index = true});
  array.contents.resize(bytes);
  write_tensor(indices, dense_layout(indices.shape), Element::kI64, array.contents);
  return {static_cast<int>(program_.arrays.size()) - 1};
}

void Arrays::give_host_work_to(Compiled& compiled) {
  struct Output {
    Tensor empty;
    PrimitiveId id;
    int array;  ///< -1 if no kernel writes it
  };
  std::vector<Output> outputs;
  for (const ValueId value : graph_.outputs) {
    const PrimitiveId id = flow_->graph.of_value[value];
    const bool written = id >= 0 && !flow_->producers[id].empty();
    outputs.push_back({{graph_.type(value), graph_.shape(value)}, id, written ? tensor(id).array : -1});
  }
  compiled.pack = [flow = flow_, values = values_, fills = std::move(fills_)](HostMemory& memory) {
    for (const Fill& fill : fills)
      fill.packer(*evaluate(flow->graph, fill.source, values), memory.bytes(fill.array));
  };
  compiled.unpack = [flow = flow_, values = values_, outputs](const HostMemory& memory) {
    std::vector<Tensor> tensors;
    for (const Output& output : outputs) {
      Tensor& tensor = tensors.emplace_back(output.empty);
      if (output.array >= 0) {
        read_tensor(tensor, flow->places[output.id].layout, flow->element(output.id),
                    memory.bytes(output.array));
      } else if (output.id >= 0) {
        tensor.data = evaluate(flow->graph, output.id, values)->data;
      }
    }
    return tensors;
  };
}

}  // namespace swsim::compiler
