#include "harness/plan/selection/case_filter.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <vector>

#include "ops/require.hpp"

namespace test_ops {
namespace {

template <typename Object>
using PcreOwner = std::unique_ptr<Object, void (*)(Object*)>;

PCRE2_SPTR pcre_text(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.data());
}

std::string pcre_message(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

}  // namespace

struct CaseFilter::Compiled {
  /// With the option, for a complaint.
  std::string shown;
  PcreOwner<pcre2_code> code;
  uint32_t back_references = 0;
};

CaseFilter::CaseFilter(std::string_view option, const std::string& pattern) {
  // These give it the grammar of std::regex, which test-backend-ops uses.
  constexpr uint32_t ecmascript =
      PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF;
  const PcreOwner<pcre2_compile_context> context(pcre2_compile_context_create(nullptr),
                                                 pcre2_compile_context_free);
  pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_BAD_ESCAPE_IS_LITERAL);
  int error = 0;
  size_t offset = 0;
  Compiled compiled{fmt::format("{} '{}'", option, pattern),
                    {pcre2_compile(pcre_text(pattern), pattern.size(), ecmascript, &error, &offset,
                                   context.get()),
                     pcre2_code_free}};
  require(compiled.code != nullptr, "{} is not a valid regex: {}", compiled.shown,
          pcre_message(error));
  pcre2_pattern_info(compiled.code.get(), PCRE2_INFO_BACKREFMAX, &compiled.back_references);
  compiled_ = std::make_shared<const Compiled>(std::move(compiled));
}

bool CaseFilter::matches(std::string_view text) const {
  constexpr uint32_t most_steps = 20'000;
  const PcreOwner<pcre2_match_context> limits(pcre2_match_context_create(nullptr),
                                              pcre2_match_context_free);
  pcre2_set_match_limit(limits.get(), most_steps);
  const PcreOwner<pcre2_match_data> match(pcre2_match_data_create(1, nullptr),
                                          pcre2_match_data_free);
  const pcre2_code* code = compiled_->code.get();
  std::vector<int> states(4096 + 16 * compiled_->shown.size());
  // The automaton never backtracks, but it cannot follow a back-reference.
  const int result =
      compiled_->back_references > 0
          ? pcre2_match(code, pcre_text(text), text.size(), 0, 0, match.get(), limits.get())
          : pcre2_dfa_match(code, pcre_text(text), text.size(), 0, PCRE2_DFA_SHORTEST, match.get(),
                            limits.get(), states.data(), states.size());
  if (result < PCRE2_ERROR_NOMATCH) {
    throw std::invalid_argument(fmt::format("{} is too costly to match ({}); simplify it",
                                            compiled_->shown, pcre_message(result)));
  }
  return result >= 0;
}

}  // namespace test_ops
