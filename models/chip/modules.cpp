#include "models/chip/chip.h"

namespace swsim {
namespace {

void add_module_names(const sc_core::sc_object& object, std::vector<std::string>& names) {
  if (dynamic_cast<const sc_core::sc_module*>(&object) != nullptr) names.emplace_back(object.name());
  for (const sc_core::sc_object* child : object.get_child_objects()) add_module_names(*child, names);
}

/// The caller may have a SystemC model of its own, or make one later.
class SeparateContext {
 public:
  SeparateContext() { sc_core::sc_curr_simcontext = context_.get(); }
  ~SeparateContext() {
    context_.reset();
    sc_core::sc_curr_simcontext = outer_;
  }
  SeparateContext(const SeparateContext&) = delete;
  SeparateContext& operator=(const SeparateContext&) = delete;

 private:
  sc_core::sc_simcontext* outer_ = sc_core::sc_get_curr_simcontext();
  std::unique_ptr<sc_core::sc_simcontext> context_ = std::make_unique<sc_core::sc_simcontext>();
};

}  // namespace

std::vector<std::string> module_names(const Config& config, const Replacements& replacements) {
  const SeparateContext context;
  std::vector<std::string> names;
  add_module_names(Chip("chip", config, replacements), names);
  return names;
}

}  // namespace swsim
