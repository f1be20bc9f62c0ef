#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.h"
#include "tests/support/paths.h"

int main(int argc, char** argv) {
  // Catch returns the number of failed checks, which could be kSkipped.
  if (Catch::Session().run(argc, argv) != 0) return 1;
  return swsim::test::skipped() ? swsim::test::kSkipped : 0;
}
