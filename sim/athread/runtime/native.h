// Functions of libc and libm that a CPE calls and the host computes, at an assumed cost.
#pragma once

#include <bit>
#include <limits>
#include <string>

#include "models/cpe/core.h"

namespace swsim::athread {

class Cpes;

/// A CPE has called `exit`.
struct ProgramExit {
  int status = 0;
};

/// One call, from its arguments to its result. A bad pointer faults at the caller's line.
class NativeCall {
 public:
  NativeCall(Cpes& cpes, cores::Core& core, const cores::Op& op) : cpes_(cpes), core_(core), op_(op) {}

  /// The next argument. A pointer is to one element, which may be written.
  template <class T>
  T take() {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(bytes(next(), sizeof(std::remove_pointer_t<T>), true));
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(std::bit_cast<double>(next()));
    } else {
      return static_cast<T>(next());
    }
  }
  Address address() { return next(); }

  template <class T>
  void give(T result) {
    std::int64_t& lane = core_.state().registers[assembly_register(0)];
    if constexpr (std::is_floating_point_v<T>) {
      lane = std::bit_cast<std::int64_t>(static_cast<double>(result));
    } else {
      lane = static_cast<std::int64_t>(result);
    }
  }

  /// In LDM or main memory. Each costs `athread.byte`.
  char* bytes(Address address, Bytes size, bool write);
  /// Up to a null, or `most` bytes.
  std::string text(Address address, Bytes most = std::numeric_limits<Bytes>::max());
  /// With a null after it.
  void put_text(Address address, const std::string& text);

  void spend(Cycles cycles) { cycles_ += cycles; }
  Cycles spent() const { return cycles_; }
  Cpes& cpes() const { return cpes_; }
  cores::Core& core() const { return core_; }
  [[noreturn]] void fault(const std::string& cause) const { core_.fault(op_, cause); }
  void warn(const std::string& cause) const;

 private:
  std::int64_t next();

  Cpes& cpes_;
  cores::Core& core_;
  const cores::Op& op_;
  int taken_ = 0;
  Cycles cycles_ = 0;
};

/// The runtime exports one as slave_NAME, so the linker finds it unless the program has its own.
struct Native {
  enum class Kind : std::uint8_t {
    kPlain,
    kMath,
    kShared,  ///< other CPEs can tell when it ran, so it waits for them
    kPrint,   ///< likewise
  };

  Native(const char* function, Kind its_kind, void (*body)(NativeCall&));
  /// Null if none is there.
  static const Native* at(Address address);

  const char* name;
  Kind kind;
  void (*run)(NativeCall&);
};

/// Followed by the body, which has `call`.
#define SWSIM_NATIVE(name, kind)                                                  \
  static void native_##name(NativeCall& call);                                    \
  extern "C" const Native slave_##name(#name, Native::Kind::kind, native_##name); \
  static void native_##name([[maybe_unused]] NativeCall& call)

}  // namespace swsim::athread
