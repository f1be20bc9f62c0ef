#include "sim/athread/backend/front_end.h"

#include <fmt/format.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <fstream>
#include <set>

#include "models/base/error.h"
#include "sim/athread/backend/dialect.h"
#include "sim/host/processes.h"

namespace swsim::slave_cc {
namespace {

/// x86-64 gives the host's layout of data, and AVX makes it pass a vector as one value.
constexpr const char* kSlaveFlags =
    "--target=x86_64-linux-gnu -mavx -O2 -fwrapv -fno-strict-aliasing -ffp-contract=fast -fno-math-errno "
    "-fno-delete-null-pointer-checks -fno-jump-tables -fno-stack-protector -fno-pic "
    // These would become calls of functions that a CPE lacks.
    "-fno-builtin-printf -fno-builtin-fprintf -fno-builtin-sprintf -fno-builtin-fputs -fno-builtin-fwrite "
    "-fno-builtin-bcmp -fno-builtin-calloc -fno-builtin-stpcpy -Wno-section";

constexpr const char* kHabitFlags =
    "-std=gnu99 -fgnu-keywords -fgnu89-inline -fcommon -Wno-implicit-int -Wno-implicit-function-declaration "
    "-Wno-int-conversion "
    "-Wno-incompatible-pointer-types -Wno-pointer-sign -Wno-return-type -Wno-pointer-to-int-cast "
    "-Wno-int-to-pointer-cast";

/// glibc's headers would otherwise reach into the host's C library.
constexpr const char* kSlaveMacros =
    "-D__sw_slave__ -D_SW_COMPILER_VERSION -D__NO_INLINE__ -D__NO_CTYPE -U_FORTIFY_SOURCE -U__AVX__ "
    "-U__SSE__ -U__SSE2__";

/// A program may carry a copy of the vendor's header, which clang cannot read. Its guard hides it.
constexpr std::pair<const char*, const char*> kVendorGuards[] = {
    {"dma.h", "_DMA_H_INCLUDED"}, {"simd.h", "_SIMD_H_INCLUDED"}, {"slave.h", "_SLAVE_H"}};

std::string text_in(const std::string& path) {
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  return buffer ? (*buffer)->getBuffer().str() : std::string();
}

void pass_on(const ProgramOutput& clang, const std::string& source) {
  fmt::print(stderr, "{}", clang.text);
  if (clang.status != 0) throw InputError(source, "it does not compile");
}

/// The names of the vendor's headers of which the preprocessed text included a copy.
std::set<std::string> hidden_headers(const std::string& text) {
  std::set<std::string> names;
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    if (!line.consume_front("# 1 \"")) continue;
    const std::filesystem::path path = line.rsplit('"').first.str();
    for (const auto& [name, guard] : kVendorGuards) {
      if (path.filename() == name && text_in(path).find(guard) != std::string::npos) names.insert(name);
    }
  }
  return names;
}

}  // namespace

void write_text(const std::string& path, const std::string& text) {
  if (!(std::ofstream(path, std::ios::binary) << text << std::flush))
    throw InputError(path, "it cannot be written");
}

FrontEnd::FrontEnd(SourceFile source) : source_(std::move(source)) {
  llvm::SmallString<128> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("swsim-slave-cc", folder))
    throw InputError("no temporary folder can be made: " + error.message());
  scratch_ = folder.c_str();
}

FrontEnd::~FrontEnd() {
  std::error_code ignored;
  std::filesystem::remove_all(scratch_, ignored);
}

std::vector<std::string> FrontEnd::clang(const std::vector<std::string>& more) const {
  std::vector<std::string> command{SWSIM_CLANG, "-Qunused-arguments", "-Wno-unknown-warning-option"};
  for (const char* flags :
       {source_.host ? "" : kSlaveFlags, source_.host ? "" : kSlaveMacros, source_.cxx ? "" : kHabitFlags}) {
    for (const llvm::StringRef flag : llvm::split(flags, ' ')) {
      if (!flag.empty()) command.push_back(flag.str());
    }
  }
  command.insert(command.end(), source_.language_flags.begin(), source_.language_flags.end());
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

std::string FrontEnd::preprocessed() const {
  const std::string output = scratch_ / "preprocessed";
  std::vector<std::string> flags{
      "-E", "-o", output, "-isystem", source_.headers, "-include", "swsim/keywords.h"};
  for (const auto& [name, guard] : kVendorGuards) flags.push_back(fmt::format("-D{}", guard));
  flags.insert(flags.end(), source_.preprocessor_flags.begin(), source_.preprocessor_flags.end());
  const bool assembly = source_.path.ends_with(".S") || source_.path.ends_with(".s");
  flags.insert(flags.end(), {"-x",
                             assembly      ? "assembler-with-cpp"
                             : source_.cxx ? "c++"
                                           : "c",
                             source_.path});
  ProgramOutput done = run_program(clang(flags));
  if (const std::set<std::string> hidden = hidden_headers(text_in(output)); !hidden.empty()) {
    for (const std::string& name : hidden)
      flags.insert(flags.end(), {"-include", source_.headers + "/" + name});
    done = run_program(clang(flags));
  }
  pass_on(done, source_.path);
  return text_in(output);
}

std::vector<std::string> FrontEnd::as_input(const std::string& text, std::vector<std::string> flags) const {
  flags.push_back(scratch_ / (source_.cxx ? "source.ii" : "source.i"));
  write_text(flags.back(), text);
  return flags;
}

/// clang gives up on an expression at its first error, so nested conversions take a round each.
bool FrontEnd::reconcile(std::string& text) const {
  constexpr int kMostRounds = 16;
  const bool has_vectors = text.find("__simd_extend") != std::string::npos;
  if (source_.cxx && !has_vectors) return false;
  int rounds = 0;
  for (; rounds < kMostRounds; ++rounds) {
    const ProgramOutput checked = run_program(
        clang(as_input(text, {"-fsyntax-only", "-w", "-ferror-limit=0", "-fno-caret-diagnostics",
                              "-fno-color-diagnostics", "-fdiagnostics-print-source-range-info"})));
    const bool converted = has_vectors && rewrite_conversions(text, checked.text);
    if (!declare_procedures(text, checked.text) && !converted) break;
  }
  return rounds > 0;
}

std::string FrontEnd::for_host() const {
  std::string text = preprocessed();
  reconcile(text);
  return text;
}

std::string FrontEnd::translate() const {
  std::string text = preprocessed();
  rewrite_assembly(text);
  std::string output = scratch_ / "source.bc";
  // Preprocessed text no longer shows which parentheses and values came from macros.
  const auto compile = [&] {
    return run_program(
        clang(as_input(text, {"-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-gline-tables-only",
                              "-fdebug-compilation-dir=.", "-Wno-parentheses-equality", "-Wno-unused-value",
                              "-Wno-self-assign", "-o", output})));
  };
  ProgramOutput done = compile();
  if (done.status != 0 && reconcile(text)) done = compile();
  pass_on(done, source_.path);
  return output;
}

}  // namespace swsim::slave_cc
