#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <dlfcn.h>
#include <algorithm>
#include <cinttypes>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <span>

#include "backends/system/system.hpp"

namespace test_ops {

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

int64_t available_memory() {
  int64_t bytes = INT64_MAX;
  std::ifstream memory("/proc/meminfo");
  for (std::string word; memory >> word;) {
    if (int64_t kibibytes = 0; word == "MemAvailable:" && memory >> kibibytes)
      bytes = kibibytes << 10;
  }
  if (int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit)
    bytes = std::min(bytes, limit);
  return bytes;
}

void keep_freed_memory() {
  mallopt(M_MMAP_MAX, 0);
  // With less, the heap of a thread is unmapped whenever it is empty.
  mallopt(M_TOP_PAD, 64 << 20);
  mallopt(M_TRIM_THRESHOLD, -1);
}

void use_one_heap() {
  mallopt(M_ARENA_MAX, 1);
}

void release_freed_memory(int64_t kept_bytes) {
  malloc_trim(kept_bytes);
}

void ask_for_large_pages_in_children() {
  setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", 0);
}

const char* running_program() {
  return "/proc/self/exe";
}

std::string program_path() {
  return std::filesystem::read_symlink(running_program());
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

namespace {

std::vector<std::string> symbols_of(const link_map& object) {
  uintptr_t table = 0;
  size_t bytes = 0;
  for (const ElfW(Dyn)* entry = object.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) table = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) bytes = entry->d_un.d_val;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const char* start = reinterpret_cast<const char*>(table);
  std::vector<std::string> names;
  for (size_t at = 1; at < bytes; at += names.back().size() + 1) names.emplace_back(start + at);
  return names;
}

}  // namespace

std::vector<std::string> symbols_beside(const void* address) {
  Dl_info info{};
  void* object = nullptr;
  if (dladdr1(address, &info, &object, RTLD_DL_LINKMAP) == 0) return {};
  return symbols_of(*static_cast<link_map*>(object));
}

std::vector<std::string> program_symbols() {
  return symbols_of(*_r_debug.r_map);
}

std::vector<std::string> constant_strings(const std::string& path, std::string_view start) {
  std::ifstream file(path, std::ios::binary);
  const auto read_at = [&](uint64_t offset, void* to, size_t bytes) {
    return file.seekg(static_cast<std::streamoff>(offset))
        .read(static_cast<char*>(to), static_cast<std::streamsize>(bytes))
        .good();
  };
  ElfW(Ehdr) header{};
  read_at(0, &header, sizeof header);
  std::vector<ElfW(Shdr)> sections(header.e_shnum);
  if (sections.empty() ||
      !read_at(header.e_shoff, sections.data(), std::span(sections).size_bytes()))
    return {};
  const auto contents = [&](const ElfW(Shdr) & section) {
    std::string bytes(section.sh_size, '\0');
    read_at(section.sh_offset, bytes.data(), bytes.size());
    return bytes;
  };
  const std::string names = contents(sections.at(header.e_shstrndx));
  std::vector<std::string> found;
  for (const auto& section : sections) {
    if (std::string_view(&names.at(section.sh_name)) != ".rodata") continue;
    const std::string bytes = contents(section);
    // One may follow other data directly, with no zero before it.
    for (size_t at = bytes.find(start); at != std::string::npos; at = bytes.find(start, at))
      at += found.emplace_back(&bytes[at]).size();
  }
  return found;
}

const char* preload_variable() {
  return "LD_PRELOAD";
}

std::vector<FileMapping> read_only_mappings() {
  std::vector<FileMapping> mappings;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    FileMapping mapping;
    if (std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " r--%*c %" SCNx64, &mapping.start,
                    &mapping.end, &mapping.offset) != 3 ||
        line.find('/') == std::string::npos)
      continue;
    mapping.path = line.substr(line.find('/'));
    // The device, the inode and the path.
    mapping.identity = line.substr(line.find(':'));
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

std::vector<pid_t> process_ids() {
  std::vector<pid_t> ids;
  std::error_code no_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", no_proc)) {
    const auto id = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (id > 0) ids.push_back(id);
  }
  return ids;
}

pid_t thread_id() {
  return gettid();
}

void lower_thread_priority() {
  constexpr int steps = 10;
  setpriority(PRIO_PROCESS, thread_id(), getpriority(PRIO_PROCESS, thread_id()) + steps);
}

void die_with_parent() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void adopt_descendants() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void end_process(int status) {
  for (;;) syscall(SYS_exit_group, status);
}

int open_memory_file() {
  return memfd_create("test-ops", MFD_CLOEXEC);
}

int open_nameless_file(const std::string& folder) {
  return open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

std::array<int, 2> open_socket_pair() {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) return {-1, -1};
  return sockets;
}

int open_local_socket() {
  return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

int accept_own_user(int listener) {
  const int connection = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
    return connection;
  close(connection);
  return -1;
}

sockaddr_un local_address(std::string_view name) {
  // The abstract namespace, which any user can reach.
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 2);
  return address;
}

std::string shared_path_of(int descriptor) {
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(descriptor);
}

}  // namespace test_ops
