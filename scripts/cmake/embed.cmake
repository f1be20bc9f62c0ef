# swsim_embed(TARGET FUNCTION files...): compiles the files, given by absolute path, into TARGET as
#   std::span<const EmbeddedFile> swsim::FUNCTION();
# in the order given. Declare that function where it is used.
function(swsim_embed target function)
  set(data "")
  set(table "")
  set(index 0)
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME name)
    set(symbol "swsim_${function}_${index}")
    string(APPEND data
      "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${path}\"\n${symbol}_end:\n.popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND table "      {\"${name}\", {${symbol}, ${symbol}_end}},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include <span>

#include "models/base/embedded.h"

@data@
namespace swsim {

std::span<const EmbeddedFile> @function@() {
  static const EmbeddedFile files[] = {
@table@  };
  return files;
}

}  // namespace swsim
]])
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${ARGN}" SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
