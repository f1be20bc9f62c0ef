// Tensors in files: NumPy's .npy and ONNX's .pb.
#pragma once

#include <string>
#include <string_view>

#include "sim/graph/tensor.h"

namespace swsim {

/// Reads either format, known by its content. FP16 and BF16 become kF32. Throws InputError.
Tensor read_tensor_file(const std::string& path);

Tensor parse_npy(std::string_view bytes, const std::string& place);
Tensor parse_tensor_proto(std::string_view bytes, const std::string& place);

/// The bytes of a .npy file of float32, float64, int64 or bool, as the tensor's type says.
std::string to_npy(const Tensor& tensor);

}  // namespace swsim
