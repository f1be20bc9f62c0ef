// A core group's work is a sequence of units: one block of columns of one output row (and, in the image plan,
// of one set of images). Each unit also fetches the first operands of the next.
#include "sim/workloads/swdnn/conv_plan.h"

#include <algorithm>

#include "sim/workloads/swdnn/conv_layout.h"
#include "sim/workloads/swdnn/scalar_code.h"

namespace swsim::swdnn {
namespace {

/// The job log does not record where malloc put the weights. Its times follow the number of transactions that
/// they need if they start on a vector, but not on a transaction.
constexpr Bytes kWeightMisalignment = 32;

class ConvWriter {
 public:
  ConvWriter(const Config& config, const Conv& conv)
      : config_(config),
        conv_(conv),
        ldm_(config, conv),
        image_(conv.plan == Plan::kImage),
        blocks_(ceil_div(conv.out_columns, conv.column_block)),
        last_width_(conv.out_columns - (blocks_ - 1) * conv.column_block),
        image_sets_(conv.batch / (ldm_.images * ldm_.side)),
        input_(strides(conv.in_channels, conv.in_columns())),
        output_(strides(conv.out_channels, conv.out_columns)) {}

  Kernel write() {
    share_rows();
    code_.unless(Opcode::kBranchZero, s_.load(kItems).reg, [&] {
      fetch_first();
      if (blocks_ > 1) units(0, blocks_ - 1, conv_.column_block);
      units(blocks_ - 1, 1, last_width_);
    });
    return {.name = std::string(kPlanNames[static_cast<int>(conv_.plan)]),
            .ldm_bytes = ldm_.end,
            .code = code_.take()};
  }

 private:
  using Value = ScalarCode::Value;
  using Word = ScalarCode::Word;

  /// Bytes between neighbours in an activation array.
  struct Strides {
    Bytes row;
    Bytes column;
    Bytes channel;
    Bytes mesh_row;  ///< between the images of one row of CPEs and the next
  };

  static constexpr Word kInputReply{0};
  static constexpr Word kWeightReply{8};
  static constexpr Word kGemmScratch{16};
  static constexpr Word kItems{24};  ///< units in a block of columns
  static constexpr Word kFirstRow{32};
  static constexpr Word kWeights{40};  ///< this CPE's share of the first matrix, in memory
  static constexpr Word kInput{48};    ///< of this unit's first pixel, in memory
  static constexpr Word kNextInput{56};
  static constexpr Word kNextBlock{64};
  static constexpr Word kOutput{72};
  static constexpr Word kFilterRow{80};
  static constexpr Word kFilterColumn{88};
  static constexpr Word kColumn{96};
  static constexpr Word kInputBuffer{104};  ///< the one in use
  static constexpr Word kWeightBuffer{112};
  static constexpr Word kReciprocal{
      120};  ///< of kItems, times 2^kFraction, since a CPE has no integer divide
  static constexpr int kFraction = 40;

  Strides strides(std::int64_t channels, std::int64_t columns) const {
    const Bytes all_images = conv_.batch * ConvLayout::kValue;
    const Bytes row = columns * channels * all_images;
    if (image_) return {row, ldm_.pixel, columns * ldm_.pixel, channels * columns * ldm_.pixel};
    return {row, channels * all_images, all_images, ldm_.pixel};
  }

  static std::int64_t reciprocal(std::int64_t divisor) {
    return ceil_div(std::int64_t{1} << kFraction, std::max<std::int64_t>(divisor, 1));
  }

  void share_rows() {
    const std::int64_t rows = conv_.out_rows / conv_.groups;
    const std::int64_t spare = conv_.out_rows % conv_.groups;
    const Value group = s_.position(Opcode::kGroup);
    const Value one_more = s_.less(group, spare);
    s_.store(kFirstRow, s_.offset(s_.select(one_more, group, s_.constant(spare)), group, rows));
    s_.store(kItems, s_.multiply(s_.add(one_more, rows), image_sets_));
    s_.store(kReciprocal, s_.select(one_more, s_.constant(reciprocal((rows + 1) * image_sets_)),
                                    s_.constant(reciprocal(rows * image_sets_))));
    s_.release();
  }

  /// Stores the address of this CPE's share of the unit's first pixel in `address`, and its block in
  /// kNextBlock.
  void locate(Value unit, ConvArray array, Word address) {
    const Strides& strides = array == kInputArray ? input_ : output_;
    const std::int64_t channels = array == kInputArray ? ldm_.in_channels : ldm_.out_channels;
    const Value block = s_.apply(Opcode::kShr, s_.multiply(unit, s_.load(kReciprocal)), kFraction);
    s_.store(kNextBlock, block);
    s_.store(address, s_.apply(Opcode::kSub, unit, s_.multiply(block, s_.load(kItems))));
    s_.release();
    // A row holds its sets of images one after another, so an item is a fixed step too.
    Value at = s_.offset(s_.argument(array), s_.load(address), strides.row / image_sets_);
    at = s_.offset(at, s_.load(kFirstRow), strides.row);
    at = s_.offset(at, s_.load(kNextBlock), conv_.column_block * strides.column);
    at = s_.offset(at, s_.position(Opcode::kRow), strides.mesh_row);
    s_.store(address, s_.offset(at, s_.position(Opcode::kColumn), channels * strides.channel));
    s_.release();
  }

  Value other(Word buffer) {
    const Bytes sum = buffer.address == kInputBuffer.address ? 2 * ldm_.inputs + ldm_.input_buffer
                                                             : 2 * ldm_.weights + ldm_.weight_buffer;
    return s_.apply(Opcode::kSub, s_.constant(sum), s_.load(buffer));
  }

  /// Requests the matrices that fill the idle buffer, from number `first` on.
  void request_weights(Value first) {
    const Bytes whole = conv_.in_channels * conv_.out_channels * ConvLayout::kValue;
    const ScalarCode::Blocks shape{ldm_.out_channels, ldm_.in_channels * ConvLayout::kValue,
                                   conv_.in_channels * ConvLayout::kValue};
    code_.op(Opcode::kAdd, kPointerW, s_.offset(s_.load(kWeights), first, whole).reg);
    for (std::int64_t matrix = 0; matrix < ldm_.weight_buffer / ldm_.matrix; ++matrix) {
      s_.release();
      s_.request(Opcode::kDmaGet, s_.add(other(kWeightBuffer), matrix * ldm_.matrix),
                 s_.add({kPointerW}, matrix * whole), shape, kWeightReply);
    }
    s_.release();
  }

  /// `columns` is 1 except in the image plan.
  void request_input(Value memory, Value columns) {
    const Value block = s_.multiply(columns, ldm_.pixel);
    const DmaOperands shape{.size = s_.multiply(block, ldm_.in_channels).reg,
                            .block = block.reg,
                            .gap = s_.apply(Opcode::kSub, s_.constant(input_.channel), block).reg};
    s_.request(Opcode::kDmaGet, other(kInputBuffer), memory, shape, kInputReply);
    s_.release();
  }

  void await_weights() {
    s_.release();
    s_.await(kWeightReply, ldm_.weight_buffer / ldm_.matrix);
    s_.store(kWeightBuffer, other(kWeightBuffer));
    s_.release();
  }

  void await_input() {
    s_.release();
    s_.await(kInputReply);
    s_.store(kInputBuffer, other(kInputBuffer));
    s_.release();
  }

  void fetch_first() {
    s_.store(kInputReply, {});
    s_.store(kWeightReply, {});
    s_.store(kInputBuffer, s_.constant(ldm_.inputs));
    s_.store(kWeightBuffer, s_.constant(ldm_.weights));
    const Value slice = s_.offset(s_.argument(kWeightArray), s_.position(Opcode::kRow),
                                  ldm_.in_channels * ConvLayout::kValue);
    s_.store(kWeights, s_.offset(slice, s_.position(Opcode::kColumn), ldm_.side * ldm_.matrix));
    request_weights({});
    await_weights();
    locate({}, kInputArray, kInput);
    const Value input = s_.load(kInput);
    request_input(input, s_.constant(image_ ? conv_.column_block : 1));
    await_input();
  }

  void units(std::int64_t first_block, std::int64_t blocks, std::int64_t width) {
    const auto unit = [&] { return s_.offset({kKept}, s_.load(kItems), first_block); };
    const bool steady = conv_.out_rows % conv_.groups == 0;
    if (steady) {
      const std::int64_t count = conv_.out_rows / conv_.groups * image_sets_ * blocks;
      code_.emit({.op = Opcode::kLoop, .d = kKept, .b = kImmediate, .imm = count, .steady = true});
    } else {
      code_.emit({.op = Opcode::kLoop, .d = kKept, .b = s_.multiply(s_.load(kItems), blocks).reg});
    }
    locate(unit(), kOutputArray, kOutput);
    locate(unit(), kInputArray, kInput);
    const Value next = s_.add(unit(), 1);
    locate(s_.select(s_.less(next, s_.multiply(s_.load(kItems), blocks_)), next, {}), kInputArray,
           kNextInput);
    zero_outputs(width);
    s_.store(kFilterRow, {});
    s_.count_up(kFilterRow, conv_.filter_rows,
                [&] { image_ ? image_filter_row(width) : batch_filter_row(first_block, width); });
    put_outputs(width);
    code_.emit({.op = Opcode::kNext});
  }

  void zero_outputs(std::int64_t width) {
    const Bytes vector = config_.cpe.vector_lanes * ConvLayout::kValue;
    code_.li(kPointerC, ldm_.outputs);
    code_.loop(kPointerA, width * ldm_.out_channels * ldm_.pixel / (kTile * vector), [&] {
      for (int i = 0; i < kTile; ++i)
        code_.store(Opcode::kVStore, Element::kF64, kZero, kPointerC, i * vector);
      code_.opi(Opcode::kAdd, kPointerC, kPointerC, kTile * vector);
    });
  }

  void put_outputs(std::int64_t width) {
    const ScalarCode::Blocks shape{ldm_.out_channels, ldm_.pixel * (image_ ? width : 1), output_.channel};
    s_.store(kColumn, {});
    s_.count_up(kColumn, image_ ? 1 : width, [&] {
      const Value column = s_.load(kColumn);
      const Value ldm = s_.offset(s_.constant(ldm_.outputs), column, ldm_.out_channels * ldm_.pixel);
      s_.request(Opcode::kDmaPut, ldm, s_.offset(s_.load(kOutput), column, output_.column), shape,
                 kInputReply);
      s_.await(kInputReply);
    });
  }

  /// Multiplies the buffers in use, from weight matrix `matrix`, into output pixel `pixel`.
  void multiply(Value matrix, Value pixel, std::int64_t m) {
    code_.op(Opcode::kAdd, kPointerA, s_.load(kInputBuffer).reg);
    code_.op(Opcode::kAdd, kPointerW, s_.load(kWeightBuffer).reg, s_.multiply(matrix, ldm_.matrix).reg);
    code_.opi(Opcode::kAdd, kPointerC, s_.multiply(pixel, ldm_.out_channels * ldm_.pixel).reg, ldm_.outputs);
    emit_mesh_gemm(code_, config_, conv_.kernel, {m, ldm_.in_channels, ldm_.out_channels},
                   kGemmScratch.address);
    s_.release();
  }

  /// The number of the first matrix of the next filter row, which is row 0 after the last.
  Value next_filter_row() {
    const Value next = s_.add(s_.load(kFilterRow), 1);
    return s_.select(s_.less(next, conv_.filter_rows), s_.multiply(next, conv_.filter_columns), {});
  }

  /// The address of the pixel after `column` in a filter row of `columns`, or of the first in the next one.
  Value next_pixel(Word column, std::int64_t columns) {
    const Value row = s_.load(kFilterRow);
    const Value start = s_.offset(s_.load(kInput), row, input_.row);
    const Value below =
        s_.select(s_.less(row, conv_.filter_rows - 1), s_.add(start, input_.row), s_.load(kNextInput));
    const Value next = s_.add(s_.load(column), 1);
    return s_.select(s_.less(next, columns), s_.offset(start, next, input_.column), below);
  }

  void batch_filter_row(std::int64_t first_block, std::int64_t width) {
    const bool whole_row = conv_.plan == Plan::kBatchRows;
    // swDNN fetches one column more than it needs, where the input has one.
    const std::int64_t columns = width + conv_.filter_columns - (first_block == blocks_ - 1 ? 1 : 0);
    if (whole_row) request_weights(next_filter_row());
    s_.store(kColumn, {});
    s_.count_up(kColumn, columns, [&] {
      const Value pixel = next_pixel(kColumn, columns);
      request_input(pixel, s_.constant(1));
      s_.store(kFilterColumn, {});
      s_.count_up(kFilterColumn, conv_.filter_columns, [&] { batch_filter_column(width); });
      await_input();
    });
    if (whole_row) await_weights();
  }

  void batch_filter_column(std::int64_t width) {
    const auto output_pixel = [&] {
      const Value column = s_.load(kColumn);
      return s_.apply(Opcode::kSub, column, s_.load(kFilterColumn));
    };
    const Value pixel = output_pixel();
    const Value inside = s_.select(s_.less(pixel, 0), {}, s_.less(pixel, width));
    code_.unless(Opcode::kBranchZero, inside.reg, [&] {
      if (conv_.plan == Plan::kBatchRows) return multiply(s_.load(kFilterColumn), pixel, ldm_.images);
      s_.release();
      request_weights(next_used_matrix(width));
      multiply({}, output_pixel(), ldm_.images);
      await_weights();
    });
  }

  /// Input column c meets filter columns max(0, c - width + 1) to min(c, last).
  Value next_used_matrix(std::int64_t width) {
    const Value column = s_.load(kColumn);
    const Value filter_column = s_.load(kFilterColumn);
    const Value goes_on =
        s_.select(s_.less(filter_column, column), s_.less(filter_column, conv_.filter_columns - 1), {});
    const Value lowest = s_.add(column, 2 - width);
    const Value next =
        s_.select(goes_on, s_.add(filter_column, 1), s_.select(s_.less(lowest, 0), {}, lowest));
    const Value in_this_row = s_.offset(next, s_.load(kFilterRow), conv_.filter_columns);
    const Value in_next_row = next_filter_row();
    return s_.select(s_.less(next, conv_.filter_columns), in_this_row, in_next_row);
  }

  void image_filter_row(std::int64_t width) {
    const std::int64_t positions = conv_.filter_rows * conv_.filter_columns;
    s_.store(kFilterColumn, {});
    s_.count_up(kFilterColumn, conv_.filter_columns, [&] {
      const Value column = s_.load(kFilterColumn);
      const Value next = s_.add(s_.offset(column, s_.load(kFilterRow), conv_.filter_columns), 1);
      const Value same_unit = s_.less(next, positions);
      const Value next_width = s_.select(s_.less(s_.load(kNextBlock), blocks_ - 1),
                                         s_.constant(conv_.column_block), s_.constant(last_width_));
      s_.store(kColumn, s_.select(same_unit, s_.constant(width), next_width));
      request_weights(s_.select(same_unit, next, {}));
      const Value pixel = next_pixel(kFilterColumn, conv_.filter_columns);
      request_input(pixel, s_.load(kColumn));
      multiply({}, {}, width * ldm_.images);
      await_weights();
      await_input();
    });
  }

  const Config& config_;
  const Conv& conv_;
  const ConvLayout ldm_;
  const bool image_;
  const std::int64_t blocks_;
  const std::int64_t last_width_;
  const std::int64_t image_sets_;  ///< that the mesh takes one after another
  const Strides input_;
  const Strides output_;
  Assembler code_;
  ScalarCode s_{code_};
};

}  // namespace

Program conv_program(const Config& config, const Conv& conv) {
  constexpr Bytes kValue = ConvLayout::kValue;
  Program program;
  program.arrays = {
      {.name = "input", .bytes = conv.in_rows() * conv.in_columns() * conv.in_channels * conv.batch * kValue},
      {.name = "weights",
       .bytes = conv.filter_rows * conv.filter_columns * conv.out_channels * conv.in_channels * kValue,
       .misalignment = kWeightMisalignment},
      {.name = "output",
       .bytes = conv.out_rows * conv.out_columns * conv.out_channels * conv.batch * kValue}};
  program.kernels = {ConvWriter(config, conv).write()};
  program.launches = {{.name = program.kernels[0].name,
                       .arguments = {{kInputArray}, {kWeightArray}, {kOutputArray}},
                       .groups = conv.groups}};
  return program;
}

}  // namespace swsim::swdnn
