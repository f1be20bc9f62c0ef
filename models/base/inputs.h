// The one record of the files that this process has read, which keeps its outputs from replacing any of them.
// A file is known by its identity, so links and other spellings of its path count as it.
#pragma once

#include <string>

namespace swsim {

/// Whatever opens a user's file calls this; read_file does. Throws InputError if the file is reserved.
void note_input(const std::string& path);

/// Says that `writer`, such as "--json", is going to replace or remove `path`. Throws InputError if that file
/// has been read. Children that are forked later refuse to read it too.
void reserve_output(const std::string& path, const std::string& writer);

}  // namespace swsim
