// The modules of a chip, whoever drives them.
#pragma once

#include <deque>

#include "models/chip/core_group.h"

namespace swsim::cores {

/// Makes them inside the module that is under construction.
class Hardware : public ReplyListener {
 public:
  Hardware(const Config& config, const Replacements& replacements)
      : config_(config), time_(config), memory_("memory", config_, *this, replacements.controller) {
    for (int group = 0; group < config.core_groups; ++group) {
      groups_.emplace_back(("group" + std::to_string(group)).c_str(), config_, group, join_, replacements)
          .memory(memory_);
    }
  }

  void dma_done(const DmaRequest& request, Cycles time) override {
    groups_[request.group].dma_done(request, time);
  }
  void access_done(const DirectAccess& access, Cycles time) override {
    groups_[access.group].access_done(access, time);
  }
  void memory_failed(const std::exception_ptr& error) override {
    join_.guard([&] { std::rethrow_exception(error); });
  }

 protected:
  Config config_;
  Timebase time_;
  Join join_;
  MemorySystem memory_;
  std::deque<CoreGroup> groups_;
};

}  // namespace swsim::cores
