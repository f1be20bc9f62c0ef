#include "models/cpe/cpe.h"

namespace swsim {

Cpe::Cpe(const sc_core::sc_module_name& name, const Config& config)
    : Cpe(name, std::make_shared<Config>(config)) {}

Cpe::Cpe(const sc_core::sc_module_name& name, std::shared_ptr<const Config> config)
    : sc_module(name), config_(std::move(config)), core_(*config_, *this) {}

void Cpe::place(cores::Core::Position position, const Factory<Ldm>& make_ldm) {
  core_.place(position);
  simcontext()->hierarchy_push(this);
  ldm_ = make_module(make_ldm, "ldm", *config_);
  simcontext()->hierarchy_pop();
  ldm_port(*ldm_);
}

void Cpe::end_of_elaboration() {
  buses_ = {row_bus[0], column_bus[0]};
  ldm_interface_ = ldm_port[0];
  group_ = group[0];
  const std::array buses = {&row_bus->port(core_.position().column), &column_bus->port(core_.position().row)};
  ldm_port->store().checks_every_access = !ldm_->can_replay();
  core_.connect({&ldm_port->store(), buses, &group->shared_cache()});
}

void Cpe::launch(cores::Job& job, Cycles time) {
  ldm_->reset();
  core_.start(job, time);
  group->schedule(core_.index(), time);
}

cores::Stop Cpe::run(Cycles chip_time) {
  const cores::Stop stop = core_.run(chip_time);
  if (stop == cores::Stop::kFinished) mpe->finished(core_.end_time());
  return stop;
}

std::optional<cores::CorePort::Completion> Cpe::access(const DirectAccess& access) {
  group_->access(access);
  return std::nullopt;
}

void Cpe::request(const DmaRequest& request, const cores::Transfer& transfer) {
  group_->request(request, transfer);
}

void Cpe::enter_barrier(Bus bus, Cycles time, std::uint64_t mask) {
  if (bus == Bus::kRow) return buses_[0]->enter_barrier(core_.position().column, time, mask);
  buses_[1]->enter_barrier(core_.position().row, time, mask);
}

Cycles Cpe::ldm_delay(Bytes address, Bytes size, bool write, Cycles time) {
  return ldm_interface_->delay(address, size, write, time);
}

Cycles Cpe::ldm_conflicts(const cores::LdmOverlap& overlap) {
  return ldm_interface_->conflicts(overlap);
}

void Cpe::sample() {
  group_->sample(core_);
}

}  // namespace swsim
