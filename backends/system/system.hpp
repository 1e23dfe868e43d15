// All that test-ops needs beyond POSIX. A port to another system adds a file beside linux.cpp.
// The watcher's preload library has this code too, so it uses no other part of test-ops.
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace test_ops {

/// The cores that this process may use.
int usable_cores();
/// What can still be allocated without swapping, within any container's limit.
int64_t available_memory();
/// Asks the allocator to keep what is freed, and not to hand it back.
void keep_freed_memory();
/// For threads that start later. A thread's own heap holds no block of over 64 MiB, so each of
/// those would get fresh pages.
void use_one_heap();
/// Hands back what is free, but for about this much.
void release_freed_memory(int64_t kept_bytes);
/// Asks the allocator of each program started from now on for large pages.
void ask_for_large_pages_in_children();

/// A path that opens this program, even once a rebuild has replaced its file.
const char* running_program();
/// Where this program lies.
std::string program_path();
std::vector<std::string> loaded_libraries();

/// The names that the program or library at this address exports or imports.
std::vector<std::string> symbols_beside(const void* address);

/// The same for this program.
std::vector<std::string> program_symbols();
/// The texts among the constants of a library's or a program's file that start so.
std::vector<std::string> constant_strings(const std::string& path, std::string_view start);
/// The variable of the environment that puts a library into a program.
const char* preload_variable();

struct FileMapping {
  uintptr_t start = 0;
  uintptr_t end = 0;
  uint64_t offset = 0;
  std::string path{};
  /// Differs for a file that has replaced another under the same path.
  std::string identity{};
};
std::vector<FileMapping> read_only_mappings();

/// Of all processes.
std::vector<pid_t> process_ids();
/// The main thread's is that of its process.
pid_t thread_id();
/// Lets other threads go before this one.
void lower_thread_priority();
/// This process is killed when its parent ends.
void die_with_parent();
/// A descendant whose parent ends becomes a child of this process.
void adopt_descendants();
/// Ends every thread at once, without a call into the C library's exit functions.
[[noreturn]] void end_process(int status);

// Each of these descriptors is closed by exec, and is -1 after a failure.

int open_memory_file();
int open_nameless_file(const std::string& folder);
std::array<int, 2> open_socket_pair();
int open_local_socket();
/// Refuses a connection from another user.
int accept_own_user(int listener);

/// For a local socket that leaves no file behind.
sockaddr_un local_address(std::string_view name);
/// A path, without blanks, under which our children can open what we have open.
std::string shared_path_of(int descriptor);

}  // namespace test_ops
