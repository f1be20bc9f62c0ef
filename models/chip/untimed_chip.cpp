#include "models/chip/untimed_chip.h"

#include <bit>
#include <deque>

#include "models/mesh/untimed_bus.h"

namespace swsim::cores {

class UntimedChip::Group {
 public:
  Group(const Config& config, int index) : config_(config), shared_cache_(config.cpe.fetch) {
    const MeshConfig& mesh = config.mesh;
    // At least what the real FIFOs and the bus hold together, so that no put waits that would not on the
    // chip. Deep FIFOs also let each CPE run long before it must give way.
    constexpr int kDeep = 512;
    constexpr int kDeepest = 1 << 15;
    const std::int64_t held =
        std::max(mesh.rows, mesh.columns) * mesh.send_fifo + mesh.latency + mesh.receive_fifo;
    const auto depth =
        static_cast<int>(std::bit_ceil<unsigned>(std::clamp<std::int64_t>(held, kDeep, kDeepest)));
    for (int bus = 0; bus < mesh.rows + mesh.columns; ++bus)
      buses_.emplace_back(bus < mesh.rows ? mesh.columns : mesh.rows, depth,
                          register_lanes(config.cpe.vector_lanes));
    for (int row = 0; row < mesh.rows; ++row) {
      for (int column = 0; column < mesh.columns; ++column)
        members_.emplace_back(*this, Core::Position{index, row, column});
    }
  }

  void start(Job& job) {
    job_ = &job;
    shared_cache_.reset(job.code.bytes(), true);
    for (Member& member : members_) {
      member.core.start(job, 1);
      member.stop = Stop::kNot;
    }
    for (UntimedBus& bus : buses_) bus.reset();
  }

  /// Grows with whatever one CPE does that another may be waiting for.
  std::int64_t activity() const {
    std::int64_t sum = job_->effort;
    for (const UntimedBus& bus : buses_) sum += bus.activity();
    return sum;
  }

  /// Runs until the CPEs have ended or are stuck, or one goes to main memory, where it may be waiting for
  /// another group. Returns whether anything happened.
  bool run() {
    bool accessed = false;
    const std::int64_t first = activity();
    for (std::int64_t before = -1, now = first; !accessed && std::exchange(before, now) != now;
         now = activity()) {
      for (Member& member : members_) {
        if (member.stop == Stop::kFinished || member.in_barrier) continue;
        if (member.stop == Stop::kAccess) member.core.finish_access(0);
        while ((member.stop = member.core.run(kNever)) == Stop::kFetch) member.core.grant_fetch();
        accessed = accessed || member.stop == Stop::kAccess;
      }
    }
    return activity() != first;
  }

  /// Once nothing moves any more.
  void check_ended() const {
    for (const Member& member : members_) {
      if (member.stop != Stop::kFinished)
        member.core.fault(*member.core.state().pc, "deadlock: it " + member.core.describe_wait());
    }
  }

 private:
  struct Member final : CorePort {
    Member(Group& owner, Core::Position position)
        : group(owner),
          ldm(owner.config_.cpe.ldm),
          core(owner.config_, *this),
          ports{&owner.buses_[position.row].port(position.column),
                &owner.buses_[owner.config_.mesh.rows + position.column].port(position.row)} {
      core.place(position);
      core.connect({&ldm, ports, &owner.shared_cache_});
    }

    std::optional<Completion> access(const DirectAccess&) override { return std::nullopt; }
    void request(const DmaRequest& request, const Transfer& transfer) override {
      group.serve(request, transfer);
    }
    void enter_barrier(Bus bus, Cycles, std::uint64_t mask) override { group.meet(*this, bus, mask); }

    Group& group;
    LdmStore ldm;
    Core core;
    std::array<BusPort*, 2> ports;
    Stop stop = Stop::kNot;
    std::optional<std::pair<Bus, std::uint64_t>> in_barrier;
  };

  void serve(const DmaRequest& request, Transfer transfer) {
    transfer.issued.time = transfer.done = 0;
    const auto receive = [&](Member& member) {
      member.core.expect(transfer);
      if (request.size != 0) job_->memory->move(request, member.ldm, true);
    };
    if (request.kind == DmaRequest::Kind::kBroadcast) {
      for (Member& member : members_) {
        if ((request.rows >> member.core.position().row & 1) != 0) receive(member);
      }
    } else {
      receive(members_[request.cpe]);
    }
    if (request.size != 0) members_[request.cpe].core.finish_request(0);
    ++job_->effort;
  }

  void meet(Member& comer, Bus bus, std::uint64_t mask) {
    ++job_->effort;
    comer.in_barrier = {bus, mask};
    const BusPort& port = *comer.ports[static_cast<int>(bus)];
    const int step = bus == Bus::kRow ? 1 : config_.mesh.columns;
    const auto at = [&](int position) -> Member& {
      return members_[comer.core.index() + (position - port.position) * step];
    };
    for (int position = 0; position < port.length; ++position) {
      if ((mask >> position & 1) != 0 && at(position).in_barrier != comer.in_barrier) return;
    }
    for (int position = 0; position < port.length; ++position) {
      if ((mask >> position & 1) != 0) at(position).in_barrier.reset();
    }
  }

  const Config& config_;
  SharedInstructionCache shared_cache_;
  std::deque<UntimedBus> buses_;  ///< the rows, then the columns
  std::deque<Member> members_;
  Job* job_ = nullptr;
};

UntimedChip::UntimedChip(const Config& config) : lanes_(register_lanes(config.cpe.vector_lanes)) {
  for (int group = 0; group < config.core_groups; ++group)
    groups_.push_back(std::make_unique<Group>(config, group));
}

UntimedChip::~UntimedChip() = default;

void UntimedChip::run(Job& job, int groups) {
  job.product_runs = find_product_runs(job.code.ops, lanes_);
  for (int group = 0; group < groups; ++group) groups_[group]->start(job);
  for (bool moved = true; std::exchange(moved, false);) {
    for (int group = 0; group < groups; ++group) moved = groups_[group]->run() || moved;
  }
  for (int group = 0; group < groups; ++group) groups_[group]->check_ended();
}

}  // namespace swsim::cores
