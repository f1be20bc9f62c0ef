#include "sim/athread/tools/host_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/base/text.h"

namespace swsim::athread {
namespace {

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool begins_with_any(std::string_view text, std::initializer_list<std::string_view> beginnings) {
  return std::ranges::any_of(beginnings, [&](auto beginning) { return text.starts_with(beginning); });
}

/// An instruction without the name of its result; empty for any other line.
std::string_view operation_of(std::string_view line) {
  if (!line.starts_with("  ") || line.size() < 3 || line[2] == ' ' || line[2] == ']') return "";
  line.remove_prefix(2);
  if (line.starts_with('%')) line.remove_prefix(line.find(" = ") + 3);
  if (line.starts_with("tail ")) line.remove_prefix(5);
  return line;
}

std::string without_layout(std::string_view assembly) {
  std::string text(assembly);
  for (const std::string_view filler : {"\\0A", "\\09", " ", ";"}) {
    for (std::size_t at = 0; (at = text.find(filler)) != std::string::npos;) text.erase(at, filler.size());
  }
  return text;
}

/// As in: %1 = call i64 asm sideeffect "rtc $0", "=r"() #2, !srcloc !5
std::string replace_in_line(std::string_view line) {
  const std::string_view call = operation_of(line);
  const std::size_t keyword = call.find(" asm ");
  if (!call.starts_with("call ") || keyword > call.find_first_of("\"@(")) return std::string(line);
  const std::size_t open = line.find('"', call.data() - line.data()) + 1;
  const std::size_t close = line.find('"', open);
  const std::string assembly = without_layout(line.substr(open, close - open));
  if (assembly == "memb") return fmt::format("{}{}", line.substr(0, open), line.substr(close));
  const std::string_view type = call.substr(5, keyword - 5);
  if (assembly != "rtc$0" || type == "void") return std::string(line);
  return fmt::format("{0}call {1} bitcast (i64 ()* @swsim_rtc to {1} ()*)()",
                     line.substr(0, call.data() - line.data()), type);
}

/// The vendor has the host declare an LDM variable `extern __thread`. Here it is a plain name.
std::string without_thread_storage(std::string line) {
  constexpr std::string_view kMark = " thread_local";
  const bool declares = line.starts_with('@') && !line.starts_with("@_Z") && holds(line, " = external ");
  if (declares && holds(line, kMark)) line.erase(line.find(kMark, line.find(" = ")), kMark.size());
  return line;
}

/// No real instruction stands for these.
bool is_free(std::string_view operation) {
  return begins_with_any(operation,
                         {"phi ", "bitcast ", "alloca ", "ptrtoint ", "inttoptr ", "trunc ", "freeze "}) ||
         holds(operation, "@llvm.dbg.") || holds(operation, "@llvm.lifetime.") ||
         holds(operation, "@llvm.assume") || holds(operation, "@llvm.experimental.");
}

}  // namespace

std::string replace_mpe_instructions(std::string_view ir) {
  std::string out;
  const bool reaches_ldm = holds(ir, "@swsim_h2ldm(");
  for (const std::string_view line : split(ir, '\n'))
    out += (reaches_ldm ? without_thread_storage(replace_in_line(line)) : replace_in_line(line)) + '\n';
  if (holds(ir, " void @main(")) out += "@swsim_main_is_void = weak global i8 1\n";
  return out + "declare i64 @swsim_rtc() nounwind\n";
}

std::string count_host_work(std::string_view ir, bool optimised) {
  std::string out;
  int blocks = 0;
  int work = 0;
  bool calls = false;
  for (const std::string_view line : split(ir, '\n')) {
    const std::string_view operation = operation_of(line);
    if (!operation.empty() && !is_free(operation)) ++work;
    calls = calls || operation.starts_with("invoke ") ||
            (operation.starts_with("call ") && !holds(operation, "@llvm."));
    if (begins_with_any(operation, {"load volatile ", "load atomic "}))
      out += "  call void @swsim_before_shared_read()\n";
    if (begins_with_any(operation, {"store volatile ", "store atomic ", "atomicrmw ", "cmpxchg "}))
      out += "  call void @swsim_before_shared_write()\n";
    if (begins_with_any(operation, {"br ", "ret ", "switch ", "indirectbr ", "invoke ", "callbr ", "resume ",
                                    "unreachable"})) {
      out += fmt::format(
          "  %swsim.old{0} = load i64, i64* @swsim_host_work\n  %swsim.new{0} = add i64 %swsim.old{0}, {1}\n"
          "  store i64 %swsim.new{0}, i64* @swsim_host_work\n",
          ++blocks, std::exchange(work, 0));
      if (std::exchange(calls, false) || !optimised) out += "  call void @swsim_keep_pace()\n";
    }
    out.append(line) += '\n';
  }
  return out +
         "@swsim_host_work = external hidden global i64\ndeclare void @swsim_keep_pace() nounwind\n"
         "declare void @swsim_before_shared_read() nounwind\ndeclare void @swsim_before_shared_write() "
         "nounwind\n";
}

}  // namespace swsim::athread
