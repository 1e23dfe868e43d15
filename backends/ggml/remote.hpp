// The devices of ggml's RPC servers. The protocol tells neither what a device is, nor which ops it
// has.
#pragma once

#include "backends/ggml/library/library.hpp"
#include "backends/spec.hpp"
#include "ops/graph/graph.hpp"

namespace test_ops::ggml {

/// Of each server in turn, which gives them llama.cpp's names. Throws Unavailable, and
/// std::invalid_argument if the library has no RPC backend.
std::vector<Device*> remote_devices(const Library& ggml, const std::string& servers);

/// The backend that a value of `like` names, as rules have it; "RPC" for an empty one. Throws
/// std::invalid_argument.
std::string family_like(const std::string& like);

/// What the options `like` and `features` say of a remote device.
struct Likeness {
  /// Throws std::invalid_argument.
  Likeness(const Library& ggml, const BackendSpec& spec);

  /// A backend's name, as rules have it; "RPC" if none is given.
  std::string family = "RPC";
  std::vector<std::string> features;
  /// A local device of that backend, which can say what it supports; mostly null.
  Device* twin = nullptr;
  /// What its first device is called on the server; empty if that is unknown.
  std::string device_name;
};

/// Why the protocol cannot carry the graph; empty if it can.
std::string refusal_by_protocol(const Graph& graph);

}  // namespace test_ops::ggml
