// A core group's work is a sequence of units: one block of columns of one output row (and, in the image plan,
// of one set of images). Each unit also fetches the first operands of the next.
#include "sim/workloads/swdnn/conv_plan.h"

#include <algorithm>
#include <stdexcept>

#include "sim/codegen/dma.h"
#include "sim/workloads/swdnn/conv_layout.h"

namespace swsim::swdnn {
namespace {

using codegen::Expr;
using codegen::Variable;

/// Nobody recorded where malloc put the weights. The measured times follow the transactions that they need if
/// they start one vector into a transaction on the interleaved heap, and on a transaction on a private one.
Bytes weight_misalignment(const Config& config) {
  return config.memory.placement == Placement::kInterleaved ? 32 : 0;
}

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
    code_.when(items(), [&] {
      fetch_first();
      if (blocks_ > 1) units(0, blocks_ - 1, conv_.column_block);
      units(blocks_ - 1, 1, last_width_);
    });
    if (code_.words_end() > ConvLayout::kWordBytes) throw std::logic_error("a plan's words overflow");
    return {.name = std::string(kPlanNames[static_cast<int>(conv_.plan)]),
            .ldm_bytes = ldm_.end,
            .code = code_.finish(),
            .parameters = code_.parameters()};
  }

 private:
  /// Bytes between neighbours in an activation array.
  struct Strides {
    Bytes row;
    Bytes column;
    Bytes channel;
    Bytes mesh_row;  ///< between the images of one row of CPEs and the next
  };

  Strides strides(std::int64_t channels, std::int64_t columns) const {
    const Bytes all_images = conv_.batch * ConvLayout::kValue;
    const Bytes row = columns * channels * all_images;
    if (image_) return {row, ldm_.pixel, columns * ldm_.pixel, channels * columns * ldm_.pixel};
    return {row, channels * all_images, all_images, ldm_.pixel};
  }

  Expr number(std::int64_t value) { return code_.number(value); }
  std::int64_t fewest_rows() const { return conv_.out_rows / conv_.groups; }
  std::int64_t spare_rows() const { return conv_.out_rows % conv_.groups; }
  Expr has_spare_row() { return less(code_.group(), spare_rows()); }
  /// This core group's units in a block of columns.
  Expr items() { return (has_spare_row() + fewest_rows()) * image_sets_; }

  /// The address of this CPE's share of the unit's first pixel.
  Expr locate(Expr unit, ConvArray array) {
    const Strides& strides = array == kInputArray ? input_ : output_;
    const std::int64_t channels = array == kInputArray ? ldm_.in_channels : ldm_.out_channels;
    const Expr first_row =
        code_.group() * fewest_rows() + select(has_spare_row(), code_.group(), number(spare_rows()));
    const Expr block = select(has_spare_row(), unit / ((fewest_rows() + 1) * image_sets_),
                              unit / std::max<std::int64_t>(fewest_rows() * image_sets_, 1));
    // A row holds its sets of images one after another, so an item is a fixed step too.
    return code_.argument(array) + (unit - block * items()) * (strides.row / image_sets_) +
           first_row * strides.row + block * (conv_.column_block * strides.column) +
           code_.row() * strides.mesh_row + code_.column() * (channels * strides.channel);
  }

  Expr idle_input() { return number(2 * ldm_.inputs + ldm_.input_buffer) - input_buffer_.value(); }
  Expr idle_weights() { return number(2 * ldm_.weights + ldm_.weight_buffer) - weight_buffer_.value(); }

  /// Requests the matrices that fill the idle buffer, from number `first` on.
  void request_weights(Expr first) {
    const Bytes whole = conv_.in_channels * conv_.out_channels * ConvLayout::kValue;
    weight_channel_.start(DmaDescriptor::kGet, idle_weights(), weights_.value() + first * whole,
                          {.block = ldm_.in_channels * ConvLayout::kValue,
                           .blocks = ldm_.out_channels,
                           .stride = conv_.in_channels * ConvLayout::kValue,
                           .repeats = {{ldm_.weight_buffer / ldm_.matrix, whole, ldm_.matrix}}});
  }

  /// `columns` is 1 except in the image plan.
  void request_input(Expr memory, std::int64_t columns) {
    activation_channel_.start(DmaDescriptor::kGet, idle_input(), memory,
                              {columns * ldm_.pixel, ldm_.in_channels, input_.channel});
  }

  void await_weights() {
    weight_channel_.wait();
    weight_buffer_.set(idle_weights());
  }

  void await_input() {
    activation_channel_.wait();
    input_buffer_.set(idle_input());
  }

  void fetch_first() {
    input_buffer_.set(number(ldm_.inputs));
    weight_buffer_.set(number(ldm_.weights));
    weights_.set(code_.argument(kWeightArray) + code_.row() * (ldm_.in_channels * ConvLayout::kValue) +
                 code_.column() * (ldm_.side * ldm_.matrix));
    request_weights(number(0));
    await_weights();
    request_input(locate(number(0), kInputArray), image_ ? conv_.column_block : 1);
    await_input();
  }

  /// The counter runs up to zero, since the GEMM leaves no register for its end.
  void units(std::int64_t first_block, std::int64_t blocks, std::int64_t width) {
    code_.holding(1, [&](std::span<const Reg> held) {
      const Reg counter = held[0];
      const Expr count = items() * blocks;
      code_.assign(counter, number(0) - count);
      code_.out().noted_loop({.counter = counter, .steady = spare_rows() == 0}, [&] {
        const Expr rest = code_.contents(counter, -count.highest(), -1);
        one_unit(rest + items() * (first_block + blocks), first_block == blocks_ - 1, width);
        code_.out().add(counter, counter, 1);
        return counter;
      });
    });
  }

  void one_unit(Expr unit, bool last_block, std::int64_t width) {
    const Expr next = select(less(unit + 1, items() * blocks_), unit + 1, number(0));
    first_output_.set(locate(unit, kOutputArray));
    first_input_.set(locate(unit, kInputArray));
    next_input_.set(locate(next, kInputArray));
    zero_outputs(width);
    filter_row_.count_up(conv_.filter_rows, [&] {
      image_ ? image_filter_row(next, width) : batch_filter_row(last_block, width);
    });
    put_outputs(width);
  }

  void zero_outputs(std::int64_t width) {
    const Bytes vector = config_.cpe.vector_lanes * ConvLayout::kValue;
    const Reg pointer = code_.evaluate(number(ldm_.outputs));
    Emitter& out = code_.out();
    out.repeat(code_.spare({pointer}), width * ldm_.out_channels * ldm_.pixel / (kTile * vector), [&] {
      for (int i = 0; i < kTile; ++i) out.store(Opcode::vstd, kZero, pointer, i * vector);
      out.add(pointer, pointer, kTile * vector);
    });
  }

  Expr output_address(Expr pixel) { return pixel * (ldm_.out_channels * ldm_.pixel) + ldm_.outputs; }

  void put_outputs(std::int64_t width) {
    column_.count_up(image_ ? 1 : width, [&] {
      activation_channel_.start(DmaDescriptor::kPut, output_address(column_.value()),
                                first_output_.value() + column_.value() * output_.column,
                                {ldm_.pixel * (image_ ? width : 1), ldm_.out_channels, output_.channel});
      activation_channel_.wait();
    });
  }

  /// Multiplies the buffers in use, from weight matrix `matrix`, into output pixel `pixel`.
  void multiply(Expr matrix, Expr pixel, std::int64_t m) {
    emit_mesh_gemm(code_, config_, conv_.kernel, {m, ldm_.in_channels, ldm_.out_channels},
                   {input_buffer_.value(), weight_buffer_.value() + matrix * ldm_.matrix,
                    output_address(pixel), gemm_scratch_});
  }

  /// The number of the first matrix of the next filter row, which is row 0 after the last.
  Expr next_filter_row() {
    const Expr next = filter_row_.value() + 1;
    return select(less(next, conv_.filter_rows), next * conv_.filter_columns, number(0));
  }

  /// The address of the pixel after `column` in a filter row of `columns`, or of the first in the next one.
  Expr next_pixel(Expr column, std::int64_t columns) {
    const Expr row = filter_row_.value();
    const Expr start = first_input_.value() + row * input_.row;
    const Expr below = select(less(row, conv_.filter_rows - 1), start + input_.row, next_input_.value());
    return select(less(column, columns - 1), start + (column + 1) * input_.column, below);
  }

  void batch_filter_row(bool last_block, std::int64_t width) {
    const bool whole_row = conv_.plan == Plan::kBatchRows;
    // swDNN fetches one column more than it needs, where the input has one.
    const std::int64_t columns = width + conv_.filter_columns - (last_block ? 1 : 0);
    if (whole_row) request_weights(next_filter_row());
    column_.count_up(columns, [&] {
      request_input(next_pixel(column_.value(), columns), 1);
      filter_column_.count_up(conv_.filter_columns, [&] { batch_filter_column(width); });
      await_input();
    });
    if (whole_row) await_weights();
  }

  void batch_filter_column(std::int64_t width) {
    const Expr pixel = column_.value() - filter_column_.value();
    code_.when(less(number(-1), pixel) && less(pixel, width), [&] {
      if (conv_.plan == Plan::kBatchRows) return multiply(filter_column_.value(), pixel, ldm_.images);
      request_weights(next_used_matrix(width));
      multiply(number(0), pixel, ldm_.images);
      await_weights();
    });
  }

  /// Input column c meets filter columns max(0, c - width + 1) to min(c, last).
  Expr next_used_matrix(std::int64_t width) {
    const Expr column = column_.value();
    const Expr filter_column = filter_column_.value();
    const Expr goes_on = less(filter_column, column) && less(filter_column, conv_.filter_columns - 1);
    const Expr lowest = column + (2 - width);
    const Expr next = select(goes_on, filter_column + 1, select(less(lowest, 0), number(0), lowest));
    return select(less(next, conv_.filter_columns), filter_row_.value() * conv_.filter_columns + next,
                  next_filter_row());
  }

  void image_filter_row(Expr next_unit, std::int64_t width) {
    const Expr next = filter_row_.value() * conv_.filter_columns + filter_column_.value() + 1;
    const Expr same_unit = less(next, conv_.filter_rows * conv_.filter_columns);
    const Expr next_width =
        select(less(next_unit, items() * (blocks_ - 1)), number(conv_.column_block), number(last_width_));
    const Expr pixel = next_pixel(filter_column_.value(), conv_.filter_columns);
    filter_column_.count_up(conv_.filter_columns, [&] {
      request_weights(select(same_unit, next, number(0)));
      code_.when(
          equal(select(same_unit, number(width), next_width), last_width_),
          [&] { request_input(pixel, last_width_); }, [&] { request_input(pixel, conv_.column_block); });
      multiply(number(0), number(0), width * ldm_.images);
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
  codegen::Code code_{config_, 0, kOutputArray + 1};
  const codegen::Channel activation_channel_{code_};
  const codegen::Channel weight_channel_{code_};
  const Bytes gemm_scratch_ = code_.new_word();
  const Variable filter_row_{code_, 0, conv_.filter_rows - 1};
  const Variable filter_column_{code_, 0, conv_.filter_columns - 1};
  const Variable column_{code_, 0, conv_.column_block + conv_.filter_columns - 1};

  // In LDM: the buffers in use.
  const Variable input_buffer_{code_, 0, ldm_.end};
  const Variable weight_buffer_{code_, 0, ldm_.end};

  // In memory: this CPE's share of the first matrix, and of a unit's first pixel.
  const Variable weights_{code_, 0, codegen::kAnyAddress};
  const Variable first_input_{code_, 0, codegen::kAnyAddress};
  const Variable next_input_{code_, 0, codegen::kAnyAddress};
  const Variable first_output_{code_, 0, codegen::kAnyAddress};
};

}  // namespace

Program conv_program(const Config& config, const Conv& conv) {
  constexpr Bytes kValue = ConvLayout::kValue;
  Program program;
  program.arrays = {
      {.name = "input", .bytes = conv.in_rows() * conv.in_columns() * conv.in_channels * conv.batch * kValue},
      {.name = "weights",
       .bytes = conv.filter_rows * conv.filter_columns * conv.out_channels * conv.in_channels * kValue,
       .misalignment = weight_misalignment(config)},
      {.name = "output",
       .bytes = conv.out_rows * conv.out_columns * conv.out_channels * conv.batch * kValue}};
  program.kernels = {ConvWriter(config, conv).write()};
  program.launches = {{.name = program.kernels[0].name,
                       .arguments = {{kInputArray}, {kWeightArray}, {kOutputArray}},
                       .groups = conv.groups}};
  return program;
}

}  // namespace swsim::swdnn
