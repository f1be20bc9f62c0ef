// Runs clang on a file in the vendor's C. Its diagnostics go to standard error, and an error is an
// InputError.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace swsim::slave_cc {

struct SourceFile {
  std::string path;
  std::string headers;                          ///< the folder of slave.h
  std::vector<std::string> preprocessor_flags;  ///< the user's
  std::vector<std::string> language_flags;
  bool host = false;
  bool cxx = false;
};

class FrontEnd {
 public:
  explicit FrontEnd(SourceFile source);
  ~FrontEnd();
  FrontEnd(const FrontEnd&) = delete;
  FrontEnd& operator=(const FrontEnd&) = delete;

  std::string preprocessed() const;
  /// Preprocessed, and in terms that clang takes. Errors that remain are not reported.
  std::string for_host() const;
  /// The path of the unoptimised IR, which lasts as long as this object.
  std::string translate() const;

 private:
  std::vector<std::string> clang(const std::vector<std::string>& more) const;
  /// Stores the text, and gives the flags that name it as the input.
  std::vector<std::string> as_input(const std::string& text, std::vector<std::string> flags) const;
  bool reconcile(std::string& text) const;

  SourceFile source_;
  std::filesystem::path scratch_;
};

/// Throws InputError if it cannot.
void write_text(const std::string& path, const std::string& text);

}  // namespace swsim::slave_cc
