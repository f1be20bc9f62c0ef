#pragma once

#include "sim/graph/import/model.h"

namespace swsim {

enum class LlamaPhase { kPrefill, kDecode };

/// A whole Llama, in the nodes that Hugging Face's exports have. Of `given`, it needs the number of layers.
Model llama_model(const std::string& name, LlamaPhase phase, const Dims& given);

}  // namespace swsim
