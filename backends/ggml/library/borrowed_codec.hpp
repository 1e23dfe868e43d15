#pragma once

#include "backends/ggml/library/library.hpp"
#include "ops/formats/codec.hpp"

namespace test_ops::ggml {

/// A codec made of the library's decoder, for a type that we have none for.
std::shared_ptr<const Codec> borrow_codec(const Library& library, const Library::KnownType& type);

/// Adds a codec for each type of the library that can be tested.
void lend_codecs(const Library& library, Codecs& codecs);

/// The library's types of weights for which that adds none.
std::vector<std::string> types_without_codec(const Library& library);

}  // namespace test_ops::ggml
