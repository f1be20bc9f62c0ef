// Files that swsim writes: checked before a long run, and never left half written.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "models/process/descriptor.h"

namespace swsim {

/// A file could not be written, as on a full disk: exit status 1.
class OutputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws InputError unless `write_output` could create or replace `path`.
void check_output_file(const std::string& path);

/// Creates the folder and its parents. Throws InputError unless files can be made in it.
void make_output_folder(const std::string& path);

/// Replaces `path` in one step, so that it holds either what it held or all of `contents`. "-" is standard
/// output, and a device or a pipe is written in place. Throws OutputError.
void write_output(const std::string& path, std::string_view contents);

/// An output that is too long to gather in memory. Forked children may append to it. A file is replaced in
/// one step by `finish`, and until then nothing is left behind; standard output, a device or a pipe is
/// written at once. Everything throws OutputError.
class OutputSpool {
 public:
  explicit OutputSpool(std::string path);

  void append(std::string_view bytes) const;
  void finish() const;

 private:
  std::string path_;
  bool in_place_;
  Descriptor file_;
};

/// Removes the temporary files that a killed `write_output` left in a folder.
void remove_unfinished_outputs(const std::string& folder);

/// Whether two paths lead to one regular file, existing or not.
bool same_file(const std::string& a, const std::string& b);

}  // namespace swsim
