#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <unordered_map>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/trace/assembly_text.h"
#include "models/trace/instruction_text.h"
#include "models/trace/opcodes.h"
#include "models/trace/text.h"
#include "models/trace/validate.h"

namespace swsim {
namespace {

/// The arrays, the kernels, or one kernel's labels.
class NameTable {
 public:
  explicit NameTable(const char* kind) : kind_(kind) {}

  void define(const std::string& name, std::size_t value, const TraceScanner& line) {
    if (!values_.emplace(name, static_cast<int>(value)).second) {
      line.refuse(fmt::format("the {} {} is defined twice", kind_, quoted_text(name)));
    }
  }

  int find(const std::string& name, const TraceScanner& line) const {
    constexpr std::size_t kMostCompared = 10000;
    const auto found = values_.find(name);
    if (found != values_.end()) return found->second;
    if (values_.empty() || values_.size() > kMostCompared)
      line.refuse(fmt::format("unknown {} {}", kind_, quoted_text(name)));
    std::vector<std::string> known;
    for (const auto& entry : values_) known.push_back(entry.first.substr(0, 80));
    std::sort(known.begin(), known.end());
    line.refuse(unknown_word(kind_, name.substr(0, 81), known));
  }

 private:
  const char* kind_;
  std::unordered_map<std::string, int> values_;
};

/// Calls `take` with each key on the rest of the line, after its '=' if the known key ends in one.
template <class Take>
void read_keys(TraceScanner& line, const std::vector<std::string>& known, Take take) {
  std::vector<std::string> seen;
  while (!line.at_end()) {
    const std::string key = line.keyword("a key");
    const bool has_value = std::find(known.begin(), known.end(), key + "=") != known.end();
    if (!has_value && std::find(known.begin(), known.end(), key) == known.end())
      line.refuse(unknown_word("key", key, known));
    if (std::find(seen.begin(), seen.end(), key) != seen.end())
      line.refuse(quoted_text(key) + " is given twice");
    seen.push_back(key);
    if (has_value) line.expect('=');
    take(key);
    line.accept(',');
  }
}

int read_small_number(TraceScanner& line, std::string_view what) {
  const std::int64_t value = line.integer(what);
  if (value < 0 || value > INT32_MAX) line.refuse(fmt::format("{} cannot be {}", what, value));
  return static_cast<int>(value);
}

template <class T>
void append_value(std::string_view text, const TraceScanner& line, std::vector<std::byte>& contents) {
  T value{};
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size()) {
    line.refuse(quoted_text(text) + " is no value of this type");
  }
  const auto* bytes = reinterpret_cast<const std::byte*>(&value);
  contents.insert(contents.end(), bytes, bytes + sizeof value);
}

void append_hex(std::string_view text, const TraceScanner& line, std::vector<std::byte>& contents) {
  for (std::size_t at = 0; at == 0 || at < text.size(); at += 2) {
    unsigned char value = 0;
    const char* const digits = text.data() + at;
    if (at + 2 > text.size() || std::from_chars(digits, digits + 2, value, 16).ptr != digits + 2) {
      line.refuse("hexadecimal data takes two digits for each byte");
    }
    contents.push_back(std::byte{value});
  }
}

class TraceReader {
 public:
  explicit TraceReader(const std::string& source) { program_.source = source; }

  Program read(std::string_view text) {
    for (int number = 1; !text.empty(); ++number) {
      const std::size_t length = std::min(text.find('\n'), text.size());
      TraceScanner line(text.substr(0, length), program_.source, number);
      text.remove_prefix(std::min(length + 1, text.size()));
      // Until a header says otherwise, the mark begins a comment like any other.
      const bool marked =
          (format_ == 2 || (format_ == 0 && begins_listing(line))) && line.accept_mark(kNoteMark);
      if (in_kernel_) {
        marked ? read_marked_code(line) : read_code(line);
      } else if (format_ == 2 && line.at('.')) {
        skip_directive(std::string(line.word("a directive")), line);
      } else if (!line.at_end()) {
        read_statement(line);
      }
    }
    check_complete();
    validate(program_);
    return std::move(program_);
  }

 private:
  static bool begins_listing(TraceScanner line) {
    return line.accept_mark(kNoteMark) && line.at('t') && line.keyword("") == "trace" && line.at('f');
  }

  /// Those that say nothing of what the code does.
  static void skip_directive(const std::string& directive, const TraceScanner& line) {
    const std::vector<std::string> known = {".section", ".text1", ".globl", ".ent", ".end", ".set", ".arch"};
    if (std::find(known.begin(), known.end(), directive) == known.end())
      line.refuse(unknown_word("directive", directive, known));
  }

  void read_statement(TraceScanner& line) {
    const std::string keyword = line.keyword("'array', 'kernel' or 'launch'");
    const bool follows_array = takes_data_;
    takes_data_ = keyword == "array" || keyword == "data";
    if (keyword == "trace") return read_header(line);
    if (keyword == "array") return read_array(line);
    if (keyword == "kernel") return read_kernel(line);
    if (keyword == "launch") return read_launch(line);
    if (keyword != "data")
      line.refuse(unknown_word("statement", keyword, {"trace", "array", "data", "kernel", "launch"}));
    if (!follows_array) line.refuse("'data' must follow its array");
    read_data(line);
  }

  void read_header(TraceScanner& line) {
    read_keys(line, {"format=", "launches="}, [&](const std::string& key) {
      const int value = read_small_number(line, key == "format" ? "the format" : "the number of launches");
      if (key == "format" && value != 1 && value != 2)
        line.refuse(fmt::format("this version reads formats 1 and 2, not {}", value));
      if (key == "format") format_ = value;
      if (key == "launches") announced_launches_ = value;
    });
  }

  void read_array(TraceScanner& line) {
    Array array{.name = line.name("the array's name"), .line = line.line()};
    bool sized = false;
    read_keys(line, {"bytes=", "home=", "interleaved", "misalignment=", "index"},
              [&](const std::string& key) {
                const bool places = key == "home" || key == "interleaved";
                if (places && array.home != Array::kConfigured)
                  line.refuse("an array is interleaved or has a home, not both");
                if (places)
                  array.home = key == "home" ? read_small_number(line, "a core group") : Array::kInterleaved;
                if (key == "bytes") array.bytes = line.bytes("a size");
                if (key == "misalignment") array.misalignment = line.bytes("a size");
                array.index = array.index || key == "index";
                sized = sized || key == "bytes";
              });
    if (!sized) line.refuse("the array needs 'bytes='");
    arrays_.define(array.name, program_.arrays.size(), line);
    program_.arrays.push_back(std::move(array));
  }

  void read_data(TraceScanner& line) {
    const std::string type = line.keyword("the data's type");
    const auto append = type == "hex"   ? append_hex
                        : type == "i32" ? append_value<std::int32_t>
                        : type == "i64" ? append_value<std::int64_t>
                        : type == "f32" ? append_value<float>
                        : type == "f64" ? append_value<double>
                                        : nullptr;
    if (append == nullptr) line.refuse(unknown_word("type", type, {"hex", "i32", "i64", "f32", "f64"}));
    Array& array = program_.arrays.back();
    do {
      append(line.item(), line, array.contents);
      if (static_cast<Bytes>(array.contents.size()) > array.bytes) {
        line.refuse(fmt::format("the data does not fit the array's {} bytes", array.bytes));
      }
    } while (!line.at_end());
  }

  void read_kernel(TraceScanner& line) {
    Kernel kernel{.name = line.name("the kernel's name"), .line = line.line()};
    read_keys(line, {"ldm=", "parameters=", "lanes=", "mpe", "indices"}, [&](const std::string& key) {
      if (key == "ldm") kernel.ldm_bytes = line.bytes("a size");
      if (key == "parameters") kernel.parameters = read_small_number(line, "an address in LDM");
      if (key == "lanes") kernel.lanes = read_small_number(line, "the number of lanes");
      if (key == "mpe") kernel.on_mpe = true;
      if (key == "indices") kernel.computes_indices = true;
    });
    kernels_.define(kernel.name, program_.kernels.size(), line);
    program_.kernels.push_back(std::move(kernel));
    labels_ = NameTable("label");
    targets_.clear();
    in_kernel_ = true;
  }

  void read_code(TraceScanner& line) {
    std::vector<Instruction>& code = program_.kernels.back().code;
    while (!line.at_end()) {
      const std::string word(line.word("an instruction or a label"));
      if (line.accept(':')) {
        labels_.define(word, code.size(), line);
        if (format_ == 2 && line.accept_mark(kNoteMark)) return read_marked_code(line);
        continue;
      }
      const std::string mnemonic = lower_case(word);
      if (mnemonic == "end") return end_kernel(line);
      if (mnemonic == "kernel" || mnemonic == "launch" || mnemonic == "array")
        line.refuse("the kernel before this line has no 'end'");
      if (format_ == 2 && mnemonic.starts_with('.')) return skip_directive(mnemonic, line);
      std::string label;
      add_instruction(read_either_form(mnemonic, line, label), line);
      if (is_branch(code.back().op)) targets_.push_back(std::move(label));
    }
  }

  /// A few mnemonics are both a macro and real. Their registers tell which is meant.
  Instruction read_either_form(const std::string& mnemonic, TraceScanner& line, std::string& label) const {
    const InstructionInfo* real = find_instruction(mnemonic);
    const bool is_real_one = real != nullptr && (find_macro(mnemonic) == nullptr || line.holds_assembly() ||
                                                 (format_ == 2 && real->operands.empty()));
    if (!is_real_one) return read_instruction(mnemonic, line, label);
    if (format_ == 1) line.refuse(quoted_text(mnemonic) + " is a real instruction, which needs format=2");
    Instruction instruction = read_assembly_line(*real, line, label);
    if (format_ == 2 && line.accept_mark(kNoteMark)) read_trailing_note(instruction, line);
    return instruction;
  }

  void read_marked_code(TraceScanner& line) {
    const std::string word = line.keyword("a note");
    word == "end" ? end_kernel(line) : add_instruction(read_note(word, line), line);
  }

  void add_instruction(const Instruction& instruction, const TraceScanner& line) {
    if (++instructions_ > kMaxTraceInstructions)
      line.refuse(fmt::format("a trace holds at most {} instructions", kMaxTraceInstructions));
    program_.kernels.back().code.push_back(instruction);
  }

  void end_kernel(TraceScanner& line) {
    line.end();
    auto target = targets_.begin();
    for (Instruction& in : program_.kernels.back().code) {
      if (is_branch(in.op)) in.imm = labels_.find(*target++, TraceScanner("", program_.source, in.line));
    }
    // A loop's label may stand above its note.
    std::vector<Instruction>& code = program_.kernels.back().code;
    std::vector<std::int64_t> open;
    for (std::int64_t at = 0; at < std::ssize(code); ++at) {
      if (code[at].op == Opcode::kLoopNote) open.push_back(at);
      if (code[at].op == Opcode::kEndNote && !open.empty()) open.pop_back();
      if (is_branch(code[at].op) && !open.empty() && code[at].imm == open.back()) ++code[at].imm;
    }
    in_kernel_ = false;
  }

  void read_launch(TraceScanner& line) {
    Launch launch{.name = line.name("a kernel's name"), .line = line.line()};
    launch.kernel = kernels_.find(launch.name, line);
    if (line.accept('(') && !line.accept(')')) {
      do {
        const int array = arrays_.find(line.name("an array's name"), line);
        launch.arguments.push_back({array, line.offset()});
      } while (line.accept(','));
      line.expect(')');
    }
    read_keys(line, {"groups=", "name=", "warm"}, [&](const std::string& key) {
      if (key == "groups") launch.groups = read_small_number(line, "the number of core groups");
      if (key == "warm") launch.warm = true;
      if (key == "name") launch.name = line.name("a name");
    });
    if (program_.launches.size() == kMaxTraceLaunches)
      line.refuse(fmt::format("a trace holds at most {} launches", kMaxTraceLaunches));
    program_.launches.push_back(std::move(launch));
  }

  void check_complete() const {
    if (in_kernel_)
      TraceScanner("", program_.source, program_.kernels.back().line).refuse("this kernel has no 'end'");
    const std::size_t launches = program_.launches.size();
    if (announced_launches_ && *announced_launches_ != launches) {
      throw InputError(
          program_.source,
          fmt::format("the header says launches={}, but the trace has {}; is the file cut short?",
                      *announced_launches_, launches));
    }
    if (!announced_launches_ && launches == 0) throw InputError(program_.source, "the trace has no 'launch'");
  }

  Program program_;
  NameTable arrays_{"array"};
  NameTable kernels_{"kernel"};
  NameTable labels_{"label"};
  std::vector<std::string> targets_;  ///< of the kernel's branches, in order
  std::optional<std::size_t> announced_launches_;
  std::size_t instructions_ = 0;
  int format_ = 0;  ///< without a header
  bool in_kernel_ = false;
  bool takes_data_ = false;
};

}  // namespace

Program parse_trace(std::string_view text, const std::string& source) {
  return TraceReader(source).read(clean_text(text, source));
}

Program load_trace(const std::string& path) {
  return TraceReader(path).read(read_text_file(path, kMaxTraceBytes));
}

}  // namespace swsim
