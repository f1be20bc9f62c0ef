#include "sim/athread/tools/compiler_flags.h"

#include <algorithm>
#include <filesystem>

#include "models/base/error.h"
#include "models/base/text.h"

namespace swsim::athread {
namespace {

/// A '*' at a pattern's end stands for anything.
bool matches(std::string_view word, std::initializer_list<std::string_view> patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? word.starts_with(pattern.substr(0, pattern.size() - 1)) : word == pattern;
  });
}

bool tunes_optimiser(const std::string& flag) {
  return matches(flag, {"-OPT:*",
                        "-LNO:*",
                        "-CG:*",
                        "-SWP:*",
                        "-IPA*",
                        "-ipa",
                        "-INLINE*",
                        "-WOPT:*",
                        "-GRA:*",
                        "-TENV:*",
                        "-funroll*",
                        "-fno-unroll*",
                        "-fomit-frame-pointer",
                        "-fno-omit-frame-pointer",
                        "-ftree-*",
                        "-fno-tree-*",
                        "-fstrict-aliasing",
                        "-falign-*",
                        "-fschedule-*",
                        "-fno-schedule-*",
                        "-fprefetch-*",
                        "-faddress_align*",
                        "-flto"});
}

/// They ask for what is always so here, or for what no program can tell.
bool changes_nothing(const std::string& flag) {
  return matches(
      flag,
      {"-msimd", "-mieee", "-m64", "-hybrid", "-mhybrid", "-allshare", "-static", "-static-lib*", "-pipe",
       "-cpp", "-pthread", "-fPIC", "-fpic", "-fPIE", "-fpie", "-fno-PIC", "-fno-pic", "-pie", "-no-pie",
       "-rdynamic", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-keep", "-LIST:*",
       // clang warns of much that the vendor's compiler passes.
       "-Werror*",
       // The runtime has all of these, or as much of them as is supported.
       "-lslave", "-lm_slave", "-lc_slave", "-lswperf", "-lathread", "-lmpi", "-lmpich", "-lmpicxx"});
}

bool is_language_flag(const std::string& flag) {
  return matches(flag, {"-std=*",
                        "-ansi",
                        "-pedantic*",
                        "-w",
                        "-W*",
                        "-g*",
                        "-ffast-math",
                        "-fno-fast-math",
                        "-ffp-contract=*",
                        "-fwrapv",
                        "-fno-strict-aliasing",
                        "-fcommon",
                        "-fno-common",
                        "-fgnu89-inline",
                        "-finline*",
                        "-fno-inline*",
                        "-fno-builtin*",
                        "-fsigned-char",
                        "-funsigned-char",
                        "-fno-math-errno",
                        "-fexceptions",
                        "-fno-exceptions",
                        "-fno-rtti",
                        "-fpermissive",
                        "-fdiagnostics-*",
                        "-fmessage-length=*",
                        "-fno-stack-protector",
                        "-fms-extensions"}) &&
         !matches(flag, {"-Wa,*", "-Wb,*"});
}

}  // namespace

CompilerFlags::CompilerFlags(const std::string& name, const Words& words) {
  const bool cxx = name.find("CC") != std::string::npos || name == "mpicxx" || name.ends_with("++");
  if (cxx || name.starts_with("mpi")) side = Side::kHost;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string& flag = *word;
    const auto value = [&] {
      if (++word == words.end()) throw InputError(flag, "it needs a value");
      return *word;
    };
    if (flag == "-o") {
      output = value();
    } else if (flag == "-ver") {
      value();  // which release of the vendor's compiler
    } else if (flag == "-Xlinker") {
      inputs.insert(inputs.end(), {{flag}, {value()}});
    } else if (matches(flag, {"-I", "-D", "-U", "-L", "-l"})) {
      add_flag(flag + value());
    } else if (matches(flag, {"-include", "-isystem", "-iquote", "-idirafter", "-MF", "-MT", "-MQ"})) {
      preprocessor.insert(preprocessor.end(), {flag, value()});
    } else if (flag.starts_with('-')) {
      add_flag(flag);
    } else {
      add_file(flag, cxx);
    }
  }
}

void CompilerFlags::add_file(const std::string& path, bool all_is_cxx) {
  const std::string suffix = std::filesystem::path(path).extension();
  if (matches(lower_case(suffix), {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08"}))
    throw InputError(path, "Fortran is not supported: swsim runs athread programs in C, C++ and assembly");
  if (!std::filesystem::exists(path)) throw InputError(path, "there is no such file");
  Kind kind = Kind::kForLinker;
  if (suffix == ".c") kind = all_is_cxx ? Kind::kCxx : Kind::kC;
  if (matches(suffix, {".cpp", ".cc", ".cxx", ".C", ".c++"})) kind = Kind::kCxx;
  if (suffix == ".s") kind = Kind::kAssembly;
  if (suffix == ".S") kind = Kind::kAssemblyWithMacros;
  inputs.push_back({path, kind});
}

void CompilerFlags::add_flag(const std::string& flag) {
  if (tunes_optimiser(flag) || changes_nothing(flag)) return;
  if (matches(flag, {"-host", "-mhost", "-slave", "-mslave"})) {
    side = flag.ends_with("host") ? Side::kHost : Side::kSlave;
  } else if (matches(flag, {"-c", "-S", "-E", "-M", "-MM"})) {
    goal = std::min(goal, flag == "-c" ? Goal::kObject : flag == "-S" ? Goal::kAssembly : Goal::kPreprocess);
    if (flag.starts_with("-M")) preprocessor.push_back(flag);
  } else if (matches(flag, {"--version", "-version", "-v", "-V"})) {
    says_version = true;
  } else if (matches(flag, {"-O", "-O0", "-O1", "-O2", "-O3", "-Os", "-Og", "-Ofast"})) {
    level = flag == "-Ofast" ? "-O3" : flag == "-Og" ? "-O1" : flag;
  } else if (flag.starts_with("-o")) {
    output = flag.substr(2);
  } else if (matches(flag, {"-I*", "-D*", "-U*", "-MD", "-MMD", "-MP", "-MG", "-P", "-dM", "-Wp,*"})) {
    preprocessor.push_back(flag);
  } else if (matches(flag, {"-l*", "-L*", "-Wl,*", "-s"})) {
    inputs.push_back({flag});
  } else if (is_language_flag(flag)) {
    language.push_back(flag);
  } else if (matches(flag, {"-fopenacc", "-acc*"})) {
    throw InputError(flag, "OpenACC is not supported");
  } else {
    throw InputError(flag, "this flag is not supported");
  }
}

}  // namespace swsim::athread
