// Plain structs as bytes, to pass between processes of one and the same program. Not a file format.
// cereal is slow to compile, so include this in source files only.
#pragma once

#include <boost/pfr/core.hpp>
#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <functional>
#include <sstream>
#include <string>
#include <string_view>

namespace swsim {

/// Leaves out std::array, which cereal knows.
template <class T>
concept PlainStruct = std::is_class_v<T> && std::is_aggregate_v<T> && !requires {
  std::tuple_size<T>::value;
};

}  // namespace swsim

namespace cereal {

/// Every member travels, so a new one needs no code here.
template <class Archive, swsim::PlainStruct T>
void serialize(Archive& archive, T& value) {
  boost::pfr::for_each_field(value, [&](auto& member) { archive(member); });
}

/// A function stays behind, and arrives empty.
template <class Archive, class Signature>
void serialize(Archive&, std::function<Signature>&) {}

}  // namespace cereal

namespace swsim {

/// Equal values give equal bytes.
template <class T>
std::string to_bytes(const T& value) {
  std::ostringstream out;
  cereal::BinaryOutputArchive{out}(value);
  return std::move(out).str();
}

/// Throws std::runtime_error if the bytes are cut short.
template <class T>
T from_bytes(std::string_view bytes) {
  std::istringstream in{std::string(bytes)};
  T value{};
  cereal::BinaryInputArchive{in}(value);
  return value;
}

}  // namespace swsim
