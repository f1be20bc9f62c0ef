// How a program starts and ends.
#include <ucontext.h>

#include "sim/athread/runtime/heap.h"
#include "sim/athread/runtime/host.h"

using swsim::athread::Host;

namespace {

std::function<void()> whole_program;

}  // namespace

void swsim_attach(const swsim_linked* linked) {
  Host::attach(*linked);
  // Handlers run in the reverse order, so the program's own may still spawn.
  std::atexit([] { Host::guard([](Host& host) { host.end_normally(); }); });
}

/// On a stack of its own, whose alignment does not depend on the environment's size.
int swsim_run_main(int (*main)(int, char**, char**), int argc, char** argv, char** environment) {
  const std::span<std::byte> stack =
      Host::guard([](Host& host) { return swsim::athread::take_stack(host.stack_bytes() + SWSIM_SLACK); });
  whole_program = [=] { std::exit(main(argc, argv, environment)); };
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size() - SWSIM_SLACK};
  context.uc_link = nullptr;
  makecontext(
      &context, [] { whole_program(); }, 0);
  return setcontext(&context);
}
