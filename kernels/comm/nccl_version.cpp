#include "comm/nccl_version.hpp"

#include "comm/nccl_check.hpp"
#include "runtime/compatibility.hpp"

namespace kernels {

int nccl_version() {
  int version = 0;
  check(ncclGetVersion(&version), "ncclGetVersion");
  return version;
}

std::string nccl_version_text(int version) {
  const int major_unit = version < 10000 ? 1000 : 10000;  // up to 2.8, the minor version had one digit
  return std::to_string(version / major_unit) + "." + std::to_string(version % major_unit / 100) + "." +
         std::to_string(version % 100);
}

void require_supported_nccl() {
  constexpr int k_oldest = 21400;
  if (const int version = nccl_version(); version < k_oldest) {
    throw BuildMismatch("it needs NCCL " + nccl_version_text(k_oldest) + " or later, and loaded " +
                        nccl_version_text(version) + "; check LD_LIBRARY_PATH");
  }
}

}  // namespace kernels
