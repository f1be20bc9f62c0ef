// swsim-slave-cc: C for the CPEs, to assembly. sw5cc runs it.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "models/base/error.h"
#include "sim/athread/backend/compile.h"
#include "sim/athread/backend/front_end.h"

namespace swsim::slave_cc {
namespace {

constexpr const char* kUsage =
    "usage: swsim-slave-cc [-E | --host] [-O0..3] [clang's -D -U -I -M -W -f -std= ...] --headers DIR IN -o "
    "OUT";

struct Request {
  SourceFile source;
  std::string output;
  int level = 2;
  bool only_preprocess = false;
};

Request parse_request(const std::vector<std::string>& words) {
  constexpr std::array<std::string_view, 10> kWithValue{
      "-I", "-D", "-U", "-include", "-isystem", "-iquote", "-idirafter", "-MF", "-MT", "-MQ"};
  Request request;
  SourceFile& source = request.source;
  for (auto at = words.begin(); at != words.end(); ++at) {
    const std::string& word = *at;
    const auto value = [&] {
      if (++at == words.end()) throw InputError(word, "it needs a value");
      return *at;
    };
    if (word == "-o") {
      request.output = value();
    } else if (word == "--headers") {
      source.headers = value();
    } else if (word == "--host") {
      source.host = true;
    } else if (word == "-E") {
      request.only_preprocess = true;
    } else if (word == "-x") {
      source.cxx = value() == "c++";
    } else if (word.starts_with("-O")) {
      request.level = word == "-O0"                                    ? 0
                      : word == "-O" || word == "-O1" || word == "-Os" ? 1
                      : word == "-O2"                                  ? 2
                                                                       : 3;
    } else if (std::ranges::count(kWithValue, word) != 0) {
      source.preprocessor_flags.insert(source.preprocessor_flags.end(), {word, value()});
    } else if (word.size() > 1 && word[0] == '-') {
      const bool preprocesses = std::string_view("IDUMi").find(word[1]) != std::string_view::npos;
      if (!word.starts_with("-g"))
        (preprocesses ? source.preprocessor_flags : source.language_flags).push_back(word);
    } else if (source.path.empty()) {
      source.path = word;
    } else {
      throw InputError(kUsage);
    }
  }
  if (source.path.empty() || source.headers.empty() || request.output.empty()) throw InputError(kUsage);
  for (const char* suffix : {".cpp", ".cc", ".cxx", ".C"})
    source.cxx = source.cxx || source.path.ends_with(suffix);
  if (source.cxx && !source.host) throw InputError(source.path, "C++ is for the host only");
  return request;
}

void serve(const Request& request) {
  const FrontEnd front_end(request.source);
  write_text(request.output, request.only_preprocess ? front_end.preprocessed()
                             : request.source.host
                                 ? front_end.for_host()
                                 : compile_ir(front_end.translate(), request.source.path, request.level));
}

}  // namespace
}  // namespace swsim::slave_cc

int main(int count, char** words) {
  try {
    swsim::slave_cc::serve(swsim::slave_cc::parse_request({words + 1, words + count}));
    return 0;
  } catch (const swsim::InputError& error) {
    fmt::print(stderr, "swsim-slave-cc: {}\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "swsim-slave-cc: internal error: {}\n", error.what());
    return 1;
  }
}
