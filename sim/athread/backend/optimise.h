// LLVM's optimiser, held to what is right on a CPE.
#pragma once

namespace llvm {
class Module;
}

namespace swsim::slave_cc {

/// `level` is from 0 to 3. Afterwards there is no `switch`, no phi with one input, and no constant expression
/// in code other than an address plus a number.
void optimise(llvm::Module& module, int level);

}  // namespace swsim::slave_cc
