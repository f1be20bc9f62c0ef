// A shared SystemC library refers to sc_main, so the loader refuses a program without one, even if the
// program has its own main and never calls it.

extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char** /*argv*/) {
  return 1;
}
