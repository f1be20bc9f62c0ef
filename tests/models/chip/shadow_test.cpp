// The LDM's record of computed words, against a plain list of them.
#include "models/cpe/shadow.h"

#include <random>
#include <span>

#include "tests/support/catch.h"

namespace swsim::test {

TEST_CASE("a shadow agrees with a list of every word's state") {
  enum class State { kZero, kGiven, kUnknown };
  constexpr Bytes kLdm = 40'000;
  const unsigned seed = GENERATE(range(0U, 20U));
  std::mt19937 random(seed);
  const auto below = [&](Bytes limit) { return static_cast<Bytes>(random() % limit); };
  cores::Shadow shadow(kLdm);
  std::vector<State> words(kLdm / 4);
  bool zeros_are_known = true;
  const auto is_known = [&](State state) {
    return state == State::kGiven || (state == State::kZero && zeros_are_known);
  };
  for (int step = 0; step < 400; ++step) {
    const Bytes unit = 4 << below(7);
    const Bytes begin = below(kLdm / unit) * unit;
    const Bytes end = std::min(kLdm, begin + below(1 << below(9)) * unit);
    const std::span range(words.begin() + begin / 4, words.begin() + end / 4);
    CAPTURE(seed, step, begin, end);
    REQUIRE(shadow.knows(begin, end) == std::ranges::all_of(range, is_known));
    REQUIRE(shadow.knows_access(begin, 4) == is_known(words[begin / 4]));
    REQUIRE(shadow.holds_given(begin, end) == (std::ranges::count(range, State::kGiven) > 0));
    const Bytes action = below(100);
    if (action == 0) {
      shadow.clear();
      std::ranges::fill(words, State::kZero);
      zeros_are_known = true;
    } else if (action == 1) {
      shadow.forget_fresh();
      zeros_are_known = false;
    } else if (action < 70) {
      action % 2 == 0 ? shadow.learn(begin, end) : shadow.forget(begin, end);
      std::ranges::fill(range, action % 2 == 0 ? State::kGiven : State::kUnknown);
    } else {
      action % 2 == 0 ? shadow.learn_access(begin, 4) : shadow.forget_access(begin, 4);
      words[begin / 4] = action % 2 == 0 ? State::kGiven : State::kUnknown;
    }
  }
  std::vector<Bytes> given;
  std::vector<Bytes> expected;
  shadow.each_given(kLdm, [&](Bytes address) { given.push_back(address); });
  for (Bytes address = 0; address < kLdm; address += 4) {
    if (words[address / 4] == State::kGiven) expected.push_back(address);
  }
  CHECK(given == expected);
}

}  // namespace swsim::test
