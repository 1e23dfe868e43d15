#pragma once

#include <string>
#include <vector>

namespace test_ops::ggml {

/// One of our libraries, as the loader's list takes it. Throws std::invalid_argument.
std::string preload_entry(const std::string& file_name);

/// Our environment, with that library added, and with one more variable.
std::vector<std::string> environment_with(const std::string& preload, const std::string& variable,
                                          const std::string& value);

/// As exec takes them.
std::vector<char*> word_pointers(std::vector<std::string>& words);

}  // namespace test_ops::ggml
