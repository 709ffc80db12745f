#include "observe/interpreters.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/limits.h>

#include <algorithm>
#include <cstring>

#include "base/descriptor.hpp"

namespace proctor {
namespace {

std::string bytes_at(int fd, uint64_t offset, size_t most) {
  std::string bytes(most, '\0');
  const ssize_t count = ::pread(fd, bytes.data(), most, static_cast<off_t>(offset));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

// A 32-bit program needs no attention, because its first system call raises a doubt.
std::string elf_loader(int fd, const std::string& start) {
  Elf64_Ehdr header{};
  std::memcpy(&header, start.data(), std::min(sizeof header, start.size()));
  if (header.e_ident[EI_CLASS] != ELFCLASS64) {
    return "";
  }
  const std::string table = bytes_at(fd, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  for (size_t at = 0; at + sizeof(Elf64_Phdr) <= table.size(); at += sizeof(Elf64_Phdr)) {
    Elf64_Phdr segment{};
    std::memcpy(&segment, &table[at], sizeof segment);
    if (segment.p_type == PT_INTERP) {
      const std::string path = bytes_at(fd, segment.p_offset, std::min<uint64_t>(segment.p_filesz, PATH_MAX));
      return path.substr(0, path.find('\0'));
    }
  }
  return "";
}

}  // namespace

std::optional<std::string> interpreter_of(const std::string& path) {
  constexpr size_t k_bytes_that_the_kernel_reads = 256;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) {
    return std::nullopt;
  }
  const std::string start = bytes_at(file.get(), 0, k_bytes_that_the_kernel_reads);
  if (start.starts_with("#!")) {
    const size_t first = std::min(start.find_first_not_of(" \t", 2), start.size());
    return start.substr(first, start.find_first_of(std::string(" \t\n") + '\0', first) - first);
  }
  return start.starts_with(ELFMAG) ? elf_loader(file.get(), start) : "";
}

}  // namespace proctor
