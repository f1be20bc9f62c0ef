// printf and its kin on a CPE. They write to the host's streams.
#include <fmt/core.h>

#include <cstdio>

#include "models/base/text.h"
#include "sim/athread/runtime/native.h"

namespace swsim::athread {
namespace {

template <class T>
std::string converted(const std::string& specification, T value) {
  std::string text(std::max(std::snprintf(nullptr, 0, specification.c_str(), value), 0), '\0');
  std::snprintf(text.data(), text.size() + 1, specification.c_str(), value);
  return text;
}

/// One conversion, from after its '%'.
std::string convert(NativeCall& call, std::string_view& rest) {
  const auto take_while = [&](const char* letters) {
    const std::string_view taken = rest.substr(0, rest.find_first_not_of(letters));
    rest.remove_prefix(taken.size());
    return std::string(taken);
  };
  const auto amount = [&] {
    constexpr int kWidest = 1 << 20;
    std::string digits =
        take_while("*").empty() ? take_while("0123456789") : std::to_string(call.take<int>());
    if (!digits.empty() && std::abs(parse_integer(digits).value_or(INT32_MAX)) > kWidest)
      call.fault("a width or a precision of " + digits + " is more than printf takes here");
    return digits;
  };
  std::string specification = "%" + take_while("-+ #0'");
  specification += amount();
  const std::int64_t precision = take_while(".").empty() ? -1 : parse_integer(amount()).value_or(0);
  if (precision >= 0) specification += fmt::format(".{}", precision);
  const std::string length = take_while("hlLqjzt");
  const char letter = rest.empty() ? '%' : rest.front();
  rest.remove_prefix(rest.empty() ? 0 : 1);
  const auto is = [&](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };

  if (is("diouxX") && !length.empty() && length[0] != 'h')
    return converted(specification + 'l' + letter, call.take<long>());
  if (is("diouxX"))
    return converted(specification + std::string(std::min<std::size_t>(length.size(), 2), 'h') + letter,
                     call.take<int>());
  if (is("c")) return converted(specification + letter, call.take<int>());
  if (is("aAeEfFgG")) return converted(specification + letter, call.take<double>());
  if (is("p")) return converted(specification + letter, std::bit_cast<void*>(call.address()));
  if (is("s")) {
    const Address address = call.address();
    const std::string text =
        address == 0 ? "(null)" : call.text(address, precision < 0 ? INT64_MAX : precision);
    return converted(specification + letter, text.c_str());
  }
  if (is("n")) call.fault("printf's %n is not supported");
  return is("%") ? "%" : specification + length + letter;
}

std::string formatted(NativeCall& call) {
  const std::string format = call.text(call.address());
  std::string text;
  for (std::string_view rest = format; !rest.empty();) {
    const char letter = rest.front();
    rest.remove_prefix(1);
    letter == '%' ? text += convert(call, rest) : text += letter;
  }
  return text;
}

std::FILE* stream_at(NativeCall& call, Address address) {
  // glibc marks every open stream so, in its first word.
  constexpr std::uint32_t kStreamMark = 0xFBAD;
  const char* bytes = call.bytes(address, sizeof(std::uint32_t), true);
  if (cores::read_as<std::uint32_t>(reinterpret_cast<const std::byte*>(bytes)) >> 16 != kStreamMark)
    call.fault(fmt::format("wild pointer: address {:#x} is no open stream", address));
  return std::bit_cast<std::FILE*>(bytes);
}

void print(NativeCall& call, std::FILE* stream, const std::string& text) {
  call.give(std::fwrite(text.data(), 1, text.size(), stream));
}

}  // namespace

SWSIM_NATIVE(printf, kPrint) {
  print(call, stdout, formatted(call));
}

SWSIM_NATIVE(fprintf, kPrint) {
  std::FILE* stream = stream_at(call, call.address());
  print(call, stream, formatted(call));
}

SWSIM_NATIVE(sprintf, kPlain) {
  const Address buffer = call.address();
  const std::string text = formatted(call);
  call.put_text(buffer, text);
  call.give(text.size());
}

SWSIM_NATIVE(snprintf, kPlain) {
  const Address buffer = call.address();
  const auto room = call.take<std::size_t>();
  const std::string text = formatted(call);
  if (room > 0) call.put_text(buffer, text.substr(0, room - 1));
  call.give(text.size());
}

SWSIM_NATIVE(puts, kPrint) {
  print(call, stdout, call.text(call.address()) + '\n');
}

SWSIM_NATIVE(fputs, kPrint) {
  const std::string text = call.text(call.address());
  print(call, stream_at(call, call.address()), text);
}

SWSIM_NATIVE(putchar, kPrint) {
  call.give(std::fputc(call.take<int>(), stdout));
}

SWSIM_NATIVE(fputc, kPrint) {
  const int letter = call.take<int>();
  call.give(std::fputc(letter, stream_at(call, call.address())));
}

SWSIM_NATIVE(putc, kPrint) {
  native_fputc(call);
}

SWSIM_NATIVE(fwrite, kPrint) {
  const Address data = call.address();
  const auto size = call.take<Bytes>();
  const auto count = call.take<Bytes>();
  Bytes total = 0;
  if (__builtin_mul_overflow(size, count, &total)) call.fault("fwrite's size overflows");
  call.give(std::fwrite(call.bytes(data, total, false), size, count, stream_at(call, call.address())));
}

SWSIM_NATIVE(fflush, kPrint) {
  const Address stream = call.address();
  call.give(std::fflush(stream == 0 ? nullptr : stream_at(call, stream)));
}

}  // namespace swsim::athread
