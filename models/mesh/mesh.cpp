#include "models/mesh/mesh.h"

namespace swsim::cores {
namespace {

std::vector<int> cpes_in_line(int first, int step, int count) {
  std::vector<int> cpes(count);
  for (int position = 0; position < count; ++position) cpes[position] = first + position * step;
  return cpes;
}

}  // namespace

Mesh::Mesh(const Config& config, RunQueue& queue, const Factory<RegisterBus>& make_row,
           const Factory<RegisterBus>& make_column)
    : rows_(config.mesh.rows) {
  const int columns = config.mesh.columns;
  for (int row = 0; row < rows_; ++row) {
    buses_.push_back(make_module(make_row, "row_bus" + std::to_string(row), config));
    buses_.back()->place(Bus::kRow, cpes_in_line(row * columns, 1, columns));
  }
  for (int column = 0; column < columns; ++column) {
    buses_.push_back(make_module(make_column, "column_bus" + std::to_string(column), config));
    buses_.back()->place(Bus::kColumn, cpes_in_line(column, columns, rows_));
  }
  for (const auto& bus : buses_) bus->run_queue(queue);
}

void Mesh::reset(bool moves_data) {
  for (const auto& bus : buses_) bus->reset(moves_data);
  quiet_until_ = 0;
}

Cycles Mesh::undecided() const {
  Cycles earliest = kNever;
  for (const auto& bus : buses_) earliest = std::min(earliest, bus->undecided());
  return earliest;
}

void Mesh::decide(Cycles time) {
  quiet_until_ = std::max(quiet_until_, time + 1);
  advance();
}

}  // namespace swsim::cores
