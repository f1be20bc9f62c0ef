// sw5cc and mpicc: compiling for either side, and linking both.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/athread/assembler/host_object.h"
#include "sim/athread/tools/compiler_flags.h"
#include "sim/athread/tools/host_code.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/host/processes.h"

namespace swsim::athread {
namespace {

namespace fs = std::filesystem;
using Goal = CompilerFlags::Goal;
using Input = CompilerFlags::Input;
using Kind = CompilerFlags::Kind;
using Side = CompilerFlags::Side;

constexpr const char* kClang = "clang-14";
constexpr Bytes kLargestSource = Bytes{1} << 30;

/// A step has failed, and has said why.
struct StepFailed {};

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

void run_step(const Words& command) {
  if (run_attached(command) != 0) throw StepFailed{};
}

/// The MPE fuses a multiply with an add, so results agree with the CPEs' only if the host does.
Words host_machine_flags() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("fma")) return {"-mfma", "-ffp-contract=fast"};
#endif
  return {"-fsigned-char", "-ffp-contract=fast"};
}

/// Static arrays may take gigabytes. LLVM 14's medium model is not position-independent.
#if defined(__x86_64__)
constexpr const char* kCodeModel = "-mcmodel=large";
#else
constexpr const char* kCodeModel = "-mcmodel=small";
#endif

/// GNU C with the habits of C89, as the vendor's compiler takes it. Hidden names keep a variable called
/// `time` from taking the place of libc's function in the runtime.
Words host_language_flags(bool cxx) {
  const Words both = {"-fwrapv",
                      "-fno-strict-aliasing",
                      "-fvisibility=hidden",
                      "-Wno-psabi",
                      "-Wno-unknown-warning-option",
                      "-Wno-parentheses-equality",
                      "-Wno-unused-value",
                      "-Wno-format",
                      "-Wno-return-type"};
  if (cxx)
    return both + Words{"-fno-strict-return", "-Wno-c++11-narrowing", "-Wno-reserved-user-defined-literal",
                        "-Wno-writable-strings"};
  return both + Words{"-std=gnu99",
                      "-fgnu89-inline",
                      "-fcommon",
                      "-Wno-implicit-int",
                      "-Wno-implicit-function-declaration",
                      "-Wno-int-conversion",
                      "-Wno-incompatible-pointer-types",
                      "-Wno-pointer-sign"};
}

class Compiler {
 public:
  explicit Compiler(CompilerFlags flags) : flags_(std::move(flags)) {}

  void run() {
    const auto sources = std::ranges::count_if(
        flags_.inputs, [](const Input& input) { return input.kind != Kind::kForLinker; });
    if (flags_.goal == Goal::kProgram) return link();
    if (sources == 0) throw InputError("no source file is named");
    if (sources > 1 && !flags_.output.empty())
      throw InputError("-o", "it cannot name the output of several files");
    for (const Input& input : flags_.inputs) {
      if (input.kind == Kind::kForLinker) continue;
      const std::string own =
          fs::path(input.word).filename().replace_extension(flags_.goal == Goal::kObject ? ".o" : ".s");
      const std::string output = !flags_.output.empty()             ? flags_.output
                                 : flags_.goal == Goal::kPreprocess ? "-"
                                                                    : own;
      if (same_file(output, input.word)) throw InputError(output, "the output would overwrite the input");
      compile(input, output);
    }
  }

 private:
  std::string scratch(const std::string& suffix) {
    return fmt::format("{}/{}{}", folder_.path(), ++files_, suffix);
  }

  std::string scratch_with(const std::string& suffix, const std::string& text) {
    std::string path = scratch(suffix);
    write_output(path, text);
    return path;
  }

  /// Runs swsim-slave-cc, and returns what it writes.
  std::string front_end(const Words& mode, const Input& input, const Words& preprocessor) {
    const std::string output = scratch(".txt");
    run_step(Words{root_ / "swsim-slave-cc", flags_.level} + mode + flags_.language + preprocessor +
             Words{"--headers", root_ / "include", input.word, "-o", output});
    return read_file(output, kLargestSource);
  }

  /// With the names that a compiler would choose for a file of dependencies and its target.
  Words preprocessor_flags(const std::string& output) const {
    const Words& given = flags_.preprocessor;
    const auto has = [&](const char* flag) { return std::ranges::count(given, flag) > 0; };
    if (!has("-MD") && !has("-MMD")) return given;
    return given + (has("-MF") ? Words{} : Words{"-MF", fs::path(output).replace_extension(".d")}) +
           (has("-MT") || has("-MQ") ? Words{} : Words{"-MQ", output});
  }

  /// Some Makefiles give neither -host nor -slave. Only a slave file needs slave.h but not athread.h.
  Side side_of(const Input& input) {
    if (input.kind == Kind::kAssembly || input.kind == Kind::kAssemblyWithMacros)
      return flags_.side.value_or(Side::kSlave);
    if (flags_.side || input.kind == Kind::kCxx) return flags_.side.value_or(Side::kHost);
    const std::string text = front_end({"-E", "-w"}, input, flags_.preprocessor);
    const auto includes = [&](const char* header) {
      return text.find(fmt::format("/{}\"", header)) != std::string::npos;
    };
    return (includes("slave.h") || includes("dma.h")) && !includes("athread.h") ? Side::kSlave : Side::kHost;
  }

  void compile(const Input& input, const std::string& output) {
    side_of(input) == Side::kHost ? compile_for_host(input, output) : compile_for_slave(input, output);
  }

  void compile_for_slave(const Input& input, const std::string& output) {
    if (input.kind == Kind::kCxx) throw InputError(input.word, "C++ is for the host only");
    const bool translates = input.kind == Kind::kC && flags_.goal != Goal::kPreprocess;
    const std::string text = input.kind == Kind::kAssembly ? read_file(input.word, kLargestSource)
                                                           : front_end(translates ? Words{} : Words{"-E"},
                                                                       input, preprocessor_flags(output));
    if (flags_.goal < Goal::kObject) return write_output(output, text);
    run_step({kClang, "-c", host_object(text, input.word, translates ? Origin::kCompiled : Origin::kWritten),
              "-o", output});
  }

  /// Returns the path of the host's assembly.
  std::string host_object(const std::string& bytes, const std::string& source, Origin origin) {
    const std::string text = clean_text(bytes, source);
    const Unit unit = assemble(text, source, origin);
    for (const std::string& warning : unit.warnings)
      fmt::print(stderr, "sw5cc: warning: {}\n", printable(warning));
    return scratch_with(".s", host_assembly(text, source, origin, unit));
  }

  void compile_for_host(const Input& input, const std::string& output) {
    const Words goal = {flags_.goal == Goal::kPreprocess ? "-E"
                        : flags_.goal == Goal::kAssembly ? "-S"
                                                         : "-c",
                        "-o", output};
    if (input.kind == Kind::kAssembly || input.kind == Kind::kAssemblyWithMacros)
      return run_step(Words{kClang, "-Qunused-arguments", input.word} + preprocessor_flags(output) + goal);
    const bool cxx = input.kind == Kind::kCxx;
    const Words mode = {"--host", "-D__sw_host__", "-x", cxx ? "c++" : "c"};
    const std::string text = front_end(mode + (flags_.goal == Goal::kPreprocess ? Words{"-E"} : Words{}),
                                       input, preprocessor_flags(output));
    if (flags_.goal == Goal::kPreprocess) return write_output(output, text);
    warn_of_openacc(input.word, text);

    const Words clang =
        Words{kClang, "-Qunused-arguments", "-fPIE", kCodeModel, flags_.level} + host_machine_flags();
    const Words unoptimised = {"-Xclang", "-disable-llvm-passes"};
    const auto ir = [&](const Words& flags, const std::string& path) {
      const std::string made = scratch(".ll");
      run_step(clang + flags + Words{"-S", "-emit-llvm", path, "-o", made});
      return read_file(made, kLargestSource);
    };
    const std::string written =
        ir(host_language_flags(cxx) + flags_.language + unoptimised, scratch_with(cxx ? ".ii" : ".i", text));
    // The count should be that of a scalar machine, whatever this one is.
    const std::string optimised = ir({"-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"},
                                     scratch_with(".ll", replace_mpe_instructions(written)));
    run_step(clang + unoptimised + goal +
             Words{scratch_with(".ll", count_host_work(optimised, flags_.level != "-O0"))});
  }

  /// The vendor's sw5cc ignores these too, but the user may hope for more.
  static void warn_of_openacc(const std::string& source, const std::string& text) {
    if (text.find("\n#pragma acc ") != std::string::npos)
      fmt::print(stderr, "sw5cc: warning: {}: OpenACC is not supported, so its loops run on the MPE\n",
                 printable(source));
  }

  void link() {
    if (flags_.inputs.empty()) throw InputError("no file is named");
    Words command = {kClang,     "-pie", "-fPIE",
                     kCodeModel, "-o",   flags_.output.empty() ? "a.out" : flags_.output};
    for (const Input& input : flags_.inputs) {
      if (same_file(flags_.output, input.word))
        throw InputError(input.word, "the output would overwrite the input");
      command.push_back(input.kind == Kind::kForLinker ? input.word : scratch(".o"));
      if (input.kind != Kind::kForLinker) compile(input, command.back());
    }
    std::vector<fs::path> library(fs::directory_iterator(root_ / "lib"), {});
    std::ranges::sort(library);
    for (const fs::path& file : library)
      command.push_back(host_object(read_file(file, kLargestSource), file.filename(), Origin::kLibrary));
    for (const char* function :
         {"main", "malloc", "calloc", "realloc", "memalign", "aligned_alloc", "posix_memalign", "valloc",
          "_Znwm", "_Znam", "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t"})
      command.push_back(fmt::format("-Wl,--wrap={}", function));
    run_step(command + Words{root_ / "start/start.c", root_ / "libswsim-athread.so", "-Xlinker", "-rpath",
                             "-Xlinker", root_, "-lstdc++", "-lm"});
  }

  CompilerFlags flags_;
  fs::path root_ = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  TemporaryFolder folder_;
  int files_ = 0;
};

}  // namespace

int run_compiler(const std::string& name, const Words& words) {
  CompilerFlags flags(name, words);
  if (flags.says_version) write_output("-", name + " of swsim, with clang 14\n");
  if (flags.says_version && flags.inputs.empty()) return 0;
  try {
    Compiler(std::move(flags)).run();
    return 0;
  } catch (const StepFailed&) {
    return 2;
  }
}

}  // namespace swsim::athread
