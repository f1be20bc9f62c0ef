// MPI's messages, which the one rank sends to itself, and its collectives, which only copy.
#include <list>

#include "models/base/error.h"
#include "sim/athread/runtime/mpi_data.h"

namespace swsim::athread {
namespace {

struct Message {
  MPI_Comm communicator = MPI_COMM_NULL;
  int tag = 0;
  std::string bytes;
};

struct Receive {
  void* buffer = nullptr;
  int count = 0;
  MPI_Datatype type = MPI_BYTE;
  int tag = MPI_ANY_TAG;
  MPI_Comm communicator = MPI_COMM_NULL;
  std::optional<MPI_Status> status;  ///< once it is done
};

constexpr MPI_Status kNoMessage = {MPI_PROC_NULL, MPI_ANY_TAG, MPI_SUCCESS, 0};

std::list<Message> unreceived;
/// A request that is not here is done.
std::map<MPI_Request, Receive> receives;
MPI_Request last_request = MPI_REQUEST_NULL;

std::list<Message>::iterator first_message(int tag, MPI_Comm communicator) {
  return std::ranges::find_if(unreceived, [&](const Message& message) {
    return message.communicator == communicator && (tag == MPI_ANY_TAG || tag == message.tag);
  });
}

MPI_Status status_of(const Message& message) {
  return {0, message.tag, MPI_SUCCESS, std::ssize(message.bytes)};
}

void deliver() {
  for (auto& [request, receive] : receives) {
    const auto message = receive.status ? unreceived.end() : first_message(receive.tag, receive.communicator);
    if (message == unreceived.end()) continue;
    unpack(message->bytes, receive.buffer, receive.count, receive.type);
    receive.status = status_of(*message);
    unreceived.erase(message);
  }
}

bool is_done(MPI_Request request) {
  return !receives.contains(request) || receives[request].status.has_value();
}

[[noreturn]] void report_no_sender() {
  throw SimulationFault(
      "deadlock: the host waits for an MPI message that it has not sent, and there is no other rank");
}

int copy_between(const void* from, int count, MPI_Datatype type, void* to, int room, MPI_Datatype to_type,
                 int root = 0) {
  return mpi_call([&] {
    require_rank(root);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (from != MPI_IN_PLACE && to != MPI_IN_PLACE) unpack(packed(from, count, type), to, room, to_type);
  });
}

template <class Pointer>
Pointer displaced(Pointer buffer, const int* offsets, MPI_Datatype type) {
  if (buffer == MPI_IN_PLACE) return buffer;  // NOLINT(performance-no-int-to-ptr)
  return const_cast<char*>(static_cast<const char*>(buffer)) +
         offsets[0] * Host::guard([&](Host&) { return extent_of_type(type); });
}

int done_at_once(int error, MPI_Request* request) {
  *request = ++last_request;
  return error;
}

}  // namespace
}  // namespace swsim::athread

using namespace swsim::athread;

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm communicator) {
  return mpi_call([&] {
    if (to == MPI_PROC_NULL) return;
    require_rank(to);
    unreceived.push_back({communicator, tag, packed(buffer, count, type)});
    deliver();
  });
}

int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm communicator,
              MPI_Request* request) {
  return done_at_once(MPI_Send(buffer, count, type, to, tag, communicator), request);
}

int MPI_Irecv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm communicator,
              MPI_Request* request) {
  return mpi_call([&] {
    *request = ++last_request;
    if (from == MPI_PROC_NULL) return;
    if (from != MPI_ANY_SOURCE) require_rank(from);
    receives[*request] = {buffer, count, type, tag, communicator};
    deliver();
  });
}

int MPI_Recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm communicator,
             MPI_Status* status) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(buffer, count, type, from, tag, communicator, &request);
  return MPI_Wait(&request, status);
}

int MPI_Sendrecv(const void* out, int count, MPI_Datatype type, int to, int tag, void* in, int room,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm communicator, MPI_Status* status) {
  MPI_Send(out, count, type, to, tag, communicator);
  return MPI_Recv(in, room, in_type, from, in_tag, communicator, status);
}

int MPI_Sendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int tag, int from, int in_tag,
                         MPI_Comm communicator, MPI_Status* status) {
  return MPI_Sendrecv(buffer, count, type, to, tag, buffer, count, type, from, in_tag, communicator, status);
}

int MPI_Iprobe(int from, int tag, MPI_Comm communicator, int* found, MPI_Status* status) {
  return mpi_call([&] {
    const auto message = first_message(tag, communicator);
    *found = from == MPI_PROC_NULL || message != unreceived.end();
    if (*found != 0 && status != nullptr) *status = from == MPI_PROC_NULL ? kNoMessage : status_of(*message);
  });
}

int MPI_Probe(int from, int tag, MPI_Comm communicator, MPI_Status* status) {
  int found = 0;
  MPI_Iprobe(from, tag, communicator, &found, status);
  return found != 0 ? MPI_SUCCESS : mpi_call(report_no_sender);
}

int MPI_Get_count(const MPI_Status* status, MPI_Datatype type, int* count) {
  return mpi_call([&] {
    const swsim::Bytes size = std::max<swsim::Bytes>(size_of_type(type), 1);
    *count = status->swsim_bytes % size == 0 ? static_cast<int>(status->swsim_bytes / size) : MPI_UNDEFINED;
  });
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  return mpi_call([&] {
    if (!is_done(*request)) report_no_sender();
    if (status != nullptr) *status = receives[*request].status.value_or(kNoMessage);
    receives.erase(std::exchange(*request, MPI_REQUEST_NULL));
  });
}

int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  for (int index = 0; index < count; ++index)
    MPI_Wait(requests + index, statuses != nullptr ? statuses + index : nullptr);
  return MPI_SUCCESS;
}

int MPI_Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  for (*index = 0; *index < count; ++*index) {
    if (requests[*index] != MPI_REQUEST_NULL && is_done(requests[*index]))
      return MPI_Wait(requests + *index, status);
  }
  *index = MPI_UNDEFINED;
  return MPI_Waitall(count, requests, nullptr);
}

int MPI_Testall(int count, MPI_Request* requests, int* done, MPI_Status* statuses) {
  *done = std::all_of(requests, requests + count, is_done);
  return *done != 0 ? MPI_Waitall(count, requests, statuses) : MPI_SUCCESS;
}

int MPI_Test(MPI_Request* request, int* done, MPI_Status* status) {
  return MPI_Testall(1, request, done, status);
}

int MPI_Request_free(MPI_Request* request) {
  return mpi_call([&] { *request = MPI_REQUEST_NULL; });
}

int MPI_Op_create(MPI_User_function*, int, MPI_Op* operation) {
  // With one operand, none is ever applied.
  return mpi_call([&] { *operation = MPI_REPLACE; });
}

int MPI_Op_free(MPI_Op* operation) {
  return mpi_call([&] { *operation = MPI_OP_NULL; });
}

int MPI_Barrier(MPI_Comm) {
  return MPI_SUCCESS;
}

int MPI_Bcast(void*, int, MPI_Datatype, int root, MPI_Comm) {
  return mpi_call([&] { require_rank(root); });
}

int MPI_Reduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op, int root, MPI_Comm) {
  return copy_between(from, count, type, to, count, type, root);
}

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op, MPI_Comm) {
  return copy_between(from, count, type, to, count, type);
}

int MPI_Reduce_scatter(const void* from, void* to, const int* counts, MPI_Datatype type, MPI_Op, MPI_Comm) {
  return copy_between(from, counts[0], type, to, counts[0], type);
}

int MPI_Scan(const void* from, void* to, int count, MPI_Datatype type, MPI_Op, MPI_Comm) {
  return copy_between(from, count, type, to, count, type);
}

int MPI_Exscan(const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm) {
  return MPI_SUCCESS;
}

int MPI_Gather(const void* from, int count, MPI_Datatype type, void* to, int room, MPI_Datatype to_type,
               int root, MPI_Comm) {
  return copy_between(from, count, type, to, room, to_type, root);
}

int MPI_Scatter(const void* from, int count, MPI_Datatype type, void* to, int room, MPI_Datatype to_type,
                int root, MPI_Comm) {
  return copy_between(from, count, type, to, room, to_type, root);
}

int MPI_Allgather(const void* from, int count, MPI_Datatype type, void* to, int room, MPI_Datatype to_type,
                  MPI_Comm) {
  return copy_between(from, count, type, to, room, to_type);
}

int MPI_Alltoall(const void* from, int count, MPI_Datatype type, void* to, int room, MPI_Datatype to_type,
                 MPI_Comm) {
  return copy_between(from, count, type, to, room, to_type);
}

int MPI_Gatherv(const void* from, int count, MPI_Datatype type, void* to, const int* rooms,
                const int* offsets, MPI_Datatype to_type, int root, MPI_Comm) {
  return copy_between(from, count, type, displaced(to, offsets, to_type), rooms[0], to_type, root);
}

int MPI_Scatterv(const void* from, const int* counts, const int* offsets, MPI_Datatype type, void* to,
                 int room, MPI_Datatype to_type, int root, MPI_Comm) {
  return copy_between(displaced(from, offsets, type), counts[0], type, to, room, to_type, root);
}

int MPI_Allgatherv(const void* from, int count, MPI_Datatype type, void* to, const int* rooms,
                   const int* offsets, MPI_Datatype to_type, MPI_Comm communicator) {
  return MPI_Gatherv(from, count, type, to, rooms, offsets, to_type, 0, communicator);
}

int MPI_Alltoallv(const void* from, const int* counts, const int* from_offsets, MPI_Datatype type, void* to,
                  const int* rooms, const int* offsets, MPI_Datatype to_type, MPI_Comm communicator) {
  if (from == MPI_IN_PLACE) return MPI_SUCCESS;  // NOLINT(performance-no-int-to-ptr)
  return MPI_Scatterv(from, counts, from_offsets, type, displaced(to, offsets, to_type), rooms[0], to_type, 0,
                      communicator);
}

int MPI_Ibarrier(MPI_Comm communicator, MPI_Request* request) {
  return done_at_once(MPI_Barrier(communicator), request);
}

int MPI_Ibcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm communicator,
               MPI_Request* request) {
  return done_at_once(MPI_Bcast(buffer, count, type, root, communicator), request);
}

int MPI_Ireduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op, int root, MPI_Comm,
                MPI_Request* request) {
  return done_at_once(copy_between(from, count, type, to, count, type, root), request);
}

int MPI_Iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op, MPI_Comm,
                   MPI_Request* request) {
  return done_at_once(copy_between(from, count, type, to, count, type), request);
}
