#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace swsim::fuzz {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return limit == 0 ? 0 : engine_() % limit; }

  template <class T>
  const T& pick(const std::vector<T>& items) {
    return items[below(items.size())];
  }

  /// Mostly small, and otherwise at the edge of a type or a limit.
  std::int64_t integer();

 private:
  std::mt19937_64 engine_;
};

// Each makes one change. `other` is another sample of the same format, to borrow from.
void mutate_bytes(std::string& bytes, const std::string& other, Dice& dice);
/// Changes whole numbers, words and lines, so that the result often gets past the syntax.
void mutate_text(std::string& text, const std::string& other, Dice& dice);
/// Changes shapes, attributes, operators and wiring, so that the result is still a protobuf message.
void mutate_onnx(std::string& bytes, const std::string& other, Dice& dice);

}  // namespace swsim::fuzz
