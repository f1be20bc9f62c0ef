// MPI's environment and communicators, each of which has the one rank.
#include <fmt/core.h>

#include <cstring>

#include "models/base/error.h"
#include "sim/athread/runtime/heap.h"
#include "sim/athread/runtime/mpi_data.h"

namespace swsim::athread {
namespace {

constexpr MPI_Group kWholeGroup = MPI_GROUP_EMPTY + 1;

bool mpi_initialised = false;
bool mpi_finalised = false;
/// By communicator: whether each of its Cartesian axes is periodic.
std::vector<std::vector<int>> periodic_axes(MPI_COMM_SELF + 1);

template <class T>
int answer(T* place, std::type_identity_t<T> value) {
  *place = value;
  return MPI_SUCCESS;
}

const std::vector<int>& axes_of(MPI_Comm communicator) {
  if (communicator <= MPI_COMM_NULL || communicator >= std::ssize(periodic_axes))
    throw SimulationFault(fmt::format("MPI: {} is no communicator", communicator));
  return periodic_axes[communicator];
}

int make_communicator(MPI_Comm* made, std::vector<int> axes = {}) {
  periodic_axes.push_back(std::move(axes));
  return answer(made, static_cast<int>(periodic_axes.size()) - 1);
}

int answer_text(const char* text, char* place, int* length) {
  std::memcpy(place, text, std::strlen(text) + 1);
  return answer(length, static_cast<int>(std::strlen(text)));
}

}  // namespace

void require_rank(int rank) {
  if (rank != 0)
    throw SimulationFault(
        fmt::format("MPI: the program needs rank {}, but several MPI ranks are not supported", rank));
}

}  // namespace swsim::athread

using namespace swsim::athread;

// clang-format off
int MPI_Init(int*, char***) { return answer(&mpi_initialised, true); }
int MPI_Init_thread(int*, char***, int wanted, int* given) { return MPI_Init(nullptr, nullptr) + answer(given, wanted); }
int MPI_Initialized(int* flag) { return answer(flag, mpi_initialised); }
int MPI_Finalize() { return answer(&mpi_finalised, true); }
int MPI_Finalized(int* flag) { return answer(flag, mpi_finalised); }
int MPI_Abort(MPI_Comm, int status) { return mpi_call([&] { throw ProgramExit{status}; }); }
double MPI_Wtick() { return 1 / Host::instance->config().clock; }
double MPI_Wtime() { return static_cast<double>(Host::instance->read_clock()) * MPI_Wtick(); }
int MPI_Get_processor_name(char* name, int* length) { return answer_text("swsim", name, length); }
int MPI_Get_version(int* major, int* minor) { return answer(major, MPI_VERSION) + answer(minor, MPI_SUBVERSION); }
int MPI_Error_string(int error, char* text, int* length) { return answer_text(error == MPI_SUCCESS ? "no error" : "an error", text, length); }
int MPI_Alloc_mem(MPI_Aint bytes, MPI_Info, void* block) { return answer(static_cast<void**>(block), heap_allocate(bytes)); }
int MPI_Free_mem(void* block) { return mpi_call([&] { std::free(block); }); }

int MPI_Comm_size(MPI_Comm, int* size) { return answer(size, 1); }
int MPI_Comm_rank(MPI_Comm, int* rank) { return answer(rank, 0); }
int MPI_Comm_dup(MPI_Comm old, MPI_Comm* made) { return mpi_call([&] { make_communicator(made, axes_of(old)); }); }
int MPI_Comm_split(MPI_Comm, int colour, int, MPI_Comm* made) { return colour == MPI_UNDEFINED ? MPI_Comm_free(made) : make_communicator(made); }
int MPI_Comm_split_type(MPI_Comm old, int kind, int key, MPI_Info, MPI_Comm* made) { return MPI_Comm_split(old, kind, key, made); }
int MPI_Comm_create(MPI_Comm, MPI_Group group, MPI_Comm* made) { return group == kWholeGroup ? make_communicator(made) : MPI_Comm_free(made); }
int MPI_Comm_free(MPI_Comm* communicator) { return answer(communicator, MPI_COMM_NULL); }
int MPI_Comm_set_errhandler(MPI_Comm, MPI_Errhandler) { return MPI_SUCCESS; }
int MPI_Comm_group(MPI_Comm, MPI_Group* group) { return answer(group, kWholeGroup); }
int MPI_Group_incl(MPI_Group old, int count, const int*, MPI_Group* made) { return answer(made, count > 0 ? old : MPI_GROUP_EMPTY); }
int MPI_Group_excl(MPI_Group old, int count, const int*, MPI_Group* made) { return answer(made, count > 0 ? MPI_GROUP_EMPTY : old); }
int MPI_Group_size(MPI_Group group, int* size) { return answer(size, group == kWholeGroup ? 1 : 0); }
int MPI_Group_rank(MPI_Group group, int* rank) { return answer(rank, group == kWholeGroup ? 0 : MPI_UNDEFINED); }
int MPI_Group_free(MPI_Group* group) { return answer(group, MPI_GROUP_NULL); }

int MPI_Cart_coords(MPI_Comm, int, int axes, int* place) { return mpi_call([&] { std::fill_n(place, axes, 0); }); }
int MPI_Cart_rank(MPI_Comm, const int*, int* rank) { return answer(rank, 0); }
// clang-format on

int MPI_Dims_create(int ranks, int axes, int* sizes) {
  return mpi_call([&] {
    require_rank(ranks - 1);
    std::fill_n(sizes, axes, 1);
  });
}

int MPI_Cart_create(MPI_Comm, int axes, const int* sizes, const int* periodic, int, MPI_Comm* made) {
  return mpi_call([&] {
    for (int axis = 0; axis < axes; ++axis) require_rank(sizes[axis] - 1);
    make_communicator(made, {periodic, periodic + axes});
  });
}

int MPI_Cart_get(MPI_Comm communicator, int axes, int* sizes, int* periodic, int* place) {
  return mpi_call([&] {
    std::copy_n(axes_of(communicator).begin(), std::min<std::size_t>(axes, axes_of(communicator).size()),
                periodic);
    std::fill_n(sizes, axes, 1);
    std::fill_n(place, axes, 0);
  });
}

int MPI_Cart_shift(MPI_Comm communicator, int axis, int step, int* from, int* to) {
  return mpi_call(
      [&] { *from = *to = axes_of(communicator).at(axis) != 0 || step == 0 ? 0 : MPI_PROC_NULL; });
}

int MPI_Cart_sub(MPI_Comm communicator, const int* kept, MPI_Comm* made) {
  return mpi_call([&] {
    std::vector<int> axes;
    for (const int periodic : axes_of(communicator)) {
      if (*kept++ != 0) axes.push_back(periodic);
    }
    make_communicator(made, axes);
  });
}
