# Header paths and targets that a release installed, and where they are now. The install step writes a forwarding
# header or target for each. tests/install holds the release's names, and fails for one that is lost.
#   swsim_moved_folder(OLD NEW)       every header of NEW
#   swsim_moved_header(OLD NEW...)    one header; it overrides a folder above it
#   swsim_moved_target(OLD NEW...)

swsim_moved_folder(sim/collective sim/workloads/collective)
swsim_moved_folder(sim/import sim/graph/import)
swsim_moved_folder(sim/kernels sim/workloads/swdnn)
swsim_moved_folder(sim/primitive sim/compiler/primitive)
swsim_moved_folder(sim/skeleton sim/workloads/skeleton)
swsim_moved_folder(sim/sparse sim/workloads/sparse)
swsim_moved_folder(sim/sweep sim/studies/sweep)
swsim_moved_folder(sim/traffic sim/compiler/traffic)
swsim_moved_folder(sim/validate sim/studies/validate)
swsim_moved_folder(sim/workload sim/workloads)

swsim_moved_header(models/cpe/integer_unit.h models/cpe/registers.h)
swsim_moved_header(models/cpe/vector_unit.h models/cpe/datapath.h)
swsim_moved_header(models/trace/instruction.h models/isa/instruction.h)
swsim_moved_header(sim/compiler/emit/code.h sim/codegen/code.h)
swsim_moved_header(sim/compiler/emit/dma.h sim/codegen/dma.h)
swsim_moved_header(sim/exchange/all_reduce.h sim/codegen/all_reduce.h)
swsim_moved_header(sim/host/archive.h models/process/archive.h)
swsim_moved_header(sim/host/descriptor.h models/process/descriptor.h)
swsim_moved_header(sim/kernels/probes.h sim/studies/validate/probes.h)
swsim_moved_header(sim/kernels/scalar_code.h sim/codegen/dma.h)
swsim_moved_header(sim/workload/handwritten.h sim/workloads/handwritten.h sim/compiler/compile.h)
swsim_moved_header(sim/workload/workload.h sim/workloads/workload.h sim/compiler/compile.h)

swsim_moved_target(exchange codegen)
swsim_moved_target(kernels swdnn validate)
