// Plain structs as bytes, to pass between processes of one and the same program. Not a file format.
#pragma once

#include <boost/pfr/core.hpp>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

namespace swsim {
namespace archive {

/// Has no padding, so that equal values give equal bytes.
template <class T>
concept Flat = std::is_arithmetic_v<T> || std::has_unique_object_representations_v<T>;
template <class T>
concept Container = requires(T t) {
  t.insert(t.end(), *t.begin());
};
template <class T>
concept Pair = requires(T t) {
  t.first;
  t.second;
};
template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <class T>
concept Variant = requires {
  std::variant_size<T>::value;
};

template <class T>
struct Element {
  using Type = typename T::value_type;
};
template <class T>
requires requires {
  typename T::mapped_type;
}
struct Element<T> {
  using Type = std::pair<typename T::key_type, typename T::mapped_type>;
};

template <class T>
void put(std::string& out, const T& value) {
  if constexpr (Optional<T>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else if constexpr (Flat<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (Container<T>) {
    put(out, value.size());
    for (const auto& element : value) put(out, element);
  } else if constexpr (Pair<T>) {
    put(out, value.first);
    put(out, value.second);
  } else if constexpr (Variant<T>) {
    put(out, value.index());
    std::visit([&](const auto& held) { put(out, held); }, value);
  } else {
    boost::pfr::for_each_field(value, [&](const auto& field) { put(out, field); });
  }
}

template <class T>
void get(std::string_view& in, T& value);

template <class T>
T take(std::string_view& in) {
  T value{};
  get(in, value);
  return value;
}

template <class... Alternatives>
void get_alternative(std::string_view& in, std::variant<Alternatives...>& value) {
  const auto wanted = take<std::size_t>(in);
  std::size_t index = 0;
  ((index++ == wanted ? void(value = take<Alternatives>(in)) : void()), ...);
}

template <class T>
void get(std::string_view& in, T& value) {
  if constexpr (Optional<T>) {
    if (take<bool>(in)) value = take<typename T::value_type>(in);
  } else if constexpr (Flat<T>) {
    if (in.size() < sizeof value) throw std::runtime_error("a message between processes is cut short");
    std::memcpy(&value, in.data(), sizeof value);
    in.remove_prefix(sizeof value);
  } else if constexpr (Container<T>) {
    value.clear();
    for (auto left = take<std::size_t>(in); left > 0; --left) {
      value.insert(value.end(), take<typename Element<T>::Type>(in));
    }
  } else if constexpr (Pair<T>) {
    get(in, value.first);
    get(in, value.second);
  } else if constexpr (Variant<T>) {
    get_alternative(in, value);
  } else {
    boost::pfr::for_each_field(value, [&](auto& field) { get(in, field); });
  }
}

}  // namespace archive

template <class T>
std::string to_bytes(const T& value) {
  std::string out;
  archive::put(out, value);
  return out;
}

template <class T>
T from_bytes(std::string_view bytes) {
  return archive::take<T>(bytes);
}

}  // namespace swsim
