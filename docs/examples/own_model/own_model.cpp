// Your own SystemC model with the SW26010 inside: a sensor hands frames to the chip, which runs a kernel on
// each.
#include <iostream>
#include <systemc>

#include "models/chip/chip.h"
#include "models/trace/text.h"

namespace {

constexpr const char* kTrace = R"(
kernel work ldm=1KiB
  loop r1, 1000
    vfma r2, r3, r4, r2
  next
end
launch work
)";

class Board : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Board);

  explicit Board(const sc_core::sc_module_name& name)
      : sc_module(name), chip_("chip", swsim::load_config("sw26010", {"core_groups=1"})) {
    SC_THREAD(sense);
    SC_THREAD(process);
  }

 private:
  void sense() {
    for (int frame = 0; frame < 3; ++frame) {
      wait(100, sc_core::SC_US);
      frames_.write(frame);
    }
  }

  void process() {
    const swsim::Program program = swsim::parse_trace(kTrace, "work.trace");
    while (true) {
      const int frame = frames_.read();
      const swsim::Cycles cycles = chip_.run(program)[0].cycles;
      std::cout << "frame " << frame << " took " << cycles << " cycles and ended at "
                << sc_core::sc_time_stamp().to_seconds() * 1e6 << " us\n";
    }
  }

  swsim::Chip chip_;
  sc_core::sc_fifo<int> frames_;
};

}  // namespace

int sc_main(int, char*[]) {
  Board board("board");
  sc_core::sc_start();
  return 0;
}
