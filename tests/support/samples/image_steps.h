// The steps of a random graph that a CNN has.
#pragma once

#include "tests/support/samples/graph_walk.h"

namespace swsim::test {

class ImageSteps : public GraphWalk {
 public:
  using GraphWalk::GraphWalk;

  void conv();
  void depthwise();
  void pool();
  void batch_norm();
  void branches();
  void classify();
  void upsample();
  void image_norm();

 private:
  Attributes window(bool dilated);
  void convolve(std::int64_t channels, std::int64_t groups);
  std::int64_t some_groups();
};

}  // namespace swsim::test
