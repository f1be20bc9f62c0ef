// MPI's datatypes.
#include "sim/athread/runtime/mpi_data.h"

#include <fmt/core.h>

#include <cstring>

#include "models/base/error.h"

namespace swsim::athread {
namespace {

constexpr MPI_Datatype kFirstDerived = 1 << 16;

struct Datatype {
  std::vector<std::pair<Bytes, Bytes>> blocks;  ///< offset and size
  Bytes low = 0;
  Bytes high = 0;
  Bytes alignment = 1;

  /// Adds `count` elements in a row.
  void append(const Datatype& element, Bytes offset, Bytes count) {
    for (Bytes done = 0; done < count; ++done, offset += element.high - element.low) {
      low = blocks.empty() ? offset + element.low : std::min(low, offset + element.low);
      high = blocks.empty() ? offset + element.high : std::max(high, offset + element.high);
      for (const auto& [at, size] : element.blocks) {
        const bool follows = !blocks.empty() && blocks.back().first + blocks.back().second == offset + at;
        follows ? void(blocks.back().second += size) : blocks.push_back({offset + at, size});
      }
    }
    alignment = std::max(alignment, element.alignment);
  }
};

std::vector<Datatype> derived_types;

Datatype type_of(MPI_Datatype type) {
  const Bytes size = type & 0xFF;
  if (type >= kFirstDerived && type - kFirstDerived < std::ssize(derived_types))
    return derived_types[type - kFirstDerived];
  if (type < MPI_CHAR || type >= kFirstDerived || size == 0)
    throw SimulationFault(fmt::format("MPI: {} is no datatype", type));
  return {{{0, size}}, 0, size, std::min<Bytes>(size, 8)};
}

template <class Fill>
int define_type(MPI_Datatype* handle, Fill fill) {
  return mpi_call([&] {
    Datatype type;
    fill(type);
    *handle = kFirstDerived + static_cast<int>(derived_types.size());
    derived_types.push_back(std::move(type));
  });
}

template <class Visit>
void each_block(int count, MPI_Datatype handle, Visit visit) {
  if (count <= 0) return;
  const Datatype type = type_of(handle);
  const Bytes extent = type.high - type.low;
  if (type.blocks.size() == 1 && type.blocks[0].second == extent)
    return visit(type.blocks[0].first, count * extent);
  for (int element = 0; element < count; ++element) {
    for (const auto& [at, size] : type.blocks) visit(element * extent + at, size);
  }
}

}  // namespace

Bytes size_of_type(MPI_Datatype type) {
  Bytes size = 0;
  for (const auto& block : type_of(type).blocks) size += block.second;
  return size;
}

Bytes extent_of_type(MPI_Datatype type) {
  return type_of(type).high - type_of(type).low;
}

std::string packed(const void* buffer, int count, MPI_Datatype type) {
  std::string bytes;
  each_block(count, type,
             [&](Bytes at, Bytes size) { bytes.append(static_cast<const char*>(buffer) + at, size); });
  return bytes;
}

void unpack(std::string_view bytes, void* buffer, int count, MPI_Datatype type) {
  each_block(count, type, [&](Bytes at, Bytes size) {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(buffer) + at, size));
  });
  if (!bytes.empty())
    throw SimulationFault(fmt::format("MPI: a message is {} bytes longer than its buffer", bytes.size()));
}

}  // namespace swsim::athread

using namespace swsim::athread;

int MPI_Type_contiguous(int count, MPI_Datatype old, MPI_Datatype* made) {
  return MPI_Type_create_hvector(1, count, 0, old, made);
}

int MPI_Type_vector(int count, int length, int stride, MPI_Datatype old, MPI_Datatype* made) {
  return mpi_call([&] { MPI_Type_create_hvector(count, length, stride * extent_of_type(old), old, made); });
}

int MPI_Type_create_hvector(int count, int length, MPI_Aint stride, MPI_Datatype old, MPI_Datatype* made) {
  return define_type(made, [&](Datatype& type) {
    const Datatype element = type_of(old);
    for (int block = 0; block < count; ++block) type.append(element, block * stride, length);
  });
}

int MPI_Type_indexed(int count, const int* lengths, const int* offsets, MPI_Datatype old,
                     MPI_Datatype* made) {
  return define_type(made, [&](Datatype& type) {
    const Datatype element = type_of(old);
    for (int block = 0; block < count; ++block)
      type.append(element, offsets[block] * (element.high - element.low), lengths[block]);
  });
}

int MPI_Type_create_struct(int count, const int* lengths, const MPI_Aint* offsets, const MPI_Datatype* types,
                           MPI_Datatype* made) {
  return define_type(made, [&](Datatype& type) {
    for (int block = 0; block < count; ++block)
      type.append(type_of(types[block]), offsets[block], lengths[block]);
    type.high = type.low + swsim::round_up(type.high - type.low, type.alignment);
  });
}

int MPI_Type_create_subarray(int rank, const int* sizes, const int* parts, const int* starts, int order,
                             MPI_Datatype old, MPI_Datatype* made) {
  return define_type(made, [&](Datatype& type) {
    type = type_of(old);
    for (int step = 0; step < rank; ++step) {
      const int axis = order == MPI_ORDER_C ? rank - 1 - step : step;
      const Datatype inner = std::exchange(type, {});
      type.append(inner, starts[axis] * (inner.high - inner.low), parts[axis]);
      type.low = 0;
      type.high = sizes[axis] * (inner.high - inner.low);
    }
  });
}

int MPI_Type_create_resized(MPI_Datatype old, MPI_Aint low, MPI_Aint extent, MPI_Datatype* made) {
  return define_type(made, [&](Datatype& type) { type = {type_of(old).blocks, low, low + extent}; });
}

int MPI_Type_commit(MPI_Datatype* type) {
  return mpi_call([&] { type_of(*type); });
}

int MPI_Type_free(MPI_Datatype* type) {
  return mpi_call([&] { *type = MPI_DATATYPE_NULL; });
}

int MPI_Type_size(MPI_Datatype type, int* size) {
  return MPI_Pack_size(1, type, MPI_COMM_SELF, size);
}

int MPI_Type_get_extent(MPI_Datatype type, MPI_Aint* low, MPI_Aint* extent) {
  return mpi_call([&] {
    *low = type_of(type).low;
    *extent = extent_of_type(type);
  });
}

int MPI_Get_address(const void* location, MPI_Aint* address) {
  return mpi_call([&] { *address = reinterpret_cast<MPI_Aint>(location); });
}

int MPI_Pack(const void* from, int count, MPI_Datatype type, void* to, int size, int* position, MPI_Comm) {
  return mpi_call([&] {
    const std::string bytes = packed(from, count, type);
    unpack(bytes, static_cast<char*>(to) + *position, size - *position, MPI_PACKED);
    *position += static_cast<int>(bytes.size());
  });
}

int MPI_Unpack(const void* from, int size, int* position, void* to, int count, MPI_Datatype type, MPI_Comm) {
  return mpi_call([&] {
    const std::string_view bytes =
        std::string_view(static_cast<const char*>(from), size).substr(*position, count * size_of_type(type));
    unpack(bytes, to, count, type);
    *position += static_cast<int>(bytes.size());
  });
}

int MPI_Pack_size(int count, MPI_Datatype type, MPI_Comm, int* size) {
  return mpi_call([&] { *size = static_cast<int>(count * size_of_type(type)); });
}
