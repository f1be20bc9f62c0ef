// What the parts of the one-rank MPI share.
#pragma once

#include <string>

#include "sim/athread/include/mpi.h"
#include "sim/athread/runtime/host.h"

namespace swsim::athread {

/// Runs the body of an MPI call. Errors are fatal, as they are by default in MPI.
template <class Body>
int mpi_call(Body body) {
  Host::guard([&](Host&) { body(); });
  return MPI_SUCCESS;
}

/// Throws SimulationFault unless it is 0.
void require_rank(int rank);

Bytes size_of_type(MPI_Datatype type);
Bytes extent_of_type(MPI_Datatype type);
std::string packed(const void* buffer, int count, MPI_Datatype type);
/// Throws SimulationFault if the buffer is too short.
void unpack(std::string_view bytes, void* buffer, int count, MPI_Datatype type);

}  // namespace swsim::athread
