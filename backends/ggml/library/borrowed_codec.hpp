#pragma once

#include "backends/ggml/library/library.hpp"
#include "ops/formats/codec.hpp"

namespace test_ops::ggml {

/// A codec made of the library's decoder, for a type that we have none for.
std::shared_ptr<const Codec> borrow_codec(const Library& library, const Library::KnownType& type);

}  // namespace test_ops::ggml
