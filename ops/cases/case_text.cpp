#include "ops/cases/case_text.hpp"

#include <map>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// Kept, since every record prints its case three times.
const std::vector<std::string>& default_texts(const Recipe& op) {
  thread_local std::map<const Recipe*, std::vector<std::string>> texts;
  const auto [entry, is_new] = texts.try_emplace(&op);
  if (is_new) {
    Case standard(op);
    for (const Field& field : fields_of(standard)) entry->second.push_back(field.text());
  }
  return entry->second;
}

/// Marks the case of a gradient, after the parameters of any op.
constexpr std::string_view gradient_word = "grad";

/// The parameters that differ from their defaults, and those that `keep` picks.
template <typename Keep>
std::string parameter_text(Case subject, Keep keep) {
  if (const auto* graph = subject.get<GraphCase>()) return graph->text();
  const std::vector<std::string>& defaults = default_texts(subject.op());
  const Fields fields = fields_of(subject);
  std::string text;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string value = fields[i].text();
    const bool word = fields[i].shown == Shown::as_word;
    if (value == defaults[i] && (word || !keep(fields[i].shown))) continue;
    text.append(text.empty() ? "" : ",").append(fields[i].name);
    if (!word) text.append("=").append(value);
  }
  return text;
}

using GivenParameters = std::map<std::string_view, std::string_view>;

/// The name among `named` that differs from `text` at most in its capitals; otherwise `text`.
template <typename Named>
std::string_view respelled(std::string_view text, const Named& named) {
  for (const auto& one : named) {
    if (one.name == text) return text;
  }
  for (const auto& one : named) {
    if (equal_ignoring_case(one.name, text)) return one.name;
  }
  return text;
}

GivenParameters split_parameters(std::string_view parameters, const Fields& fields,
                                 const Types& types) {
  GivenParameters given;
  for (const std::string_view item : split_list(parameters)) {
    const size_t equals = item.find('=');
    const std::string_view key = respelled(trimmed(item.substr(0, equals)), fields);
    const bool word = equals == std::string_view::npos;
    const auto is_this_word = [&](const Field& field) {
      return field.shown == Shown::as_word && field.name == key;
    };
    require(!word || key == gradient_word || std::ranges::any_of(fields, is_this_word),
            "'{}' is not key=value", item);
    const std::string_view value = word ? "1" : respelled(trimmed(item.substr(equals + 1)), types);
    require(given.emplace(key, value).second, "{} is given twice", key);
  }
  return given;
}

void assign_parameters(Case& subject, GivenParameters given, const Types& types) {
  if (const auto entry = given.extract(gradient_word))
    Field{gradient_word, &subject.gradient}.assign(entry.mapped(), types);
  std::vector<std::string> names;
  for (const Field& field : fields_of(subject)) {
    names.emplace_back(field.name);
    if (const auto entry = given.extract(field.name)) field.assign(entry.mapped(), types);
  }
  for (const auto& [key, value] : given) {
    if (!subject.op().assign_alias(subject.parameters(), key, value))
      throw unknown_name("key", key, names);
  }
}

/// From January to August 2026, test-backend-ops made V a view of K for heads of 576 and 512, and
/// printed no key for it. case_text() never has all the keys of those logs: it gives `mask` only
/// as 0, which rules out a `max_bias`.
void infer_latent_view(Case& subject, const GivenParameters& given) {
  auto* attention = subject.get<FlashAttnExt>();
  if (attention == nullptr || given.contains("v_is_view_of_k")) return;
  for (const char* key :
       {"nr23", "mask", "sinks", "max_bias", "logit_softcap", "prec", "permute"}) {
    if (!given.contains(key)) return;
  }
  attention->v_is_view_of_k = attention->type_k == attention->type_v &&
                              attention->key_size() == 576 && attention->value_size() == 512;
}

Case parse_graph(std::string_view text, const Types& types) {
  const bool gradient = !text.empty() && split_list(text).back() == gradient_word;
  if (gradient)
    text = text.substr(0, text.find(',') == std::string_view::npos ? 0 : text.rfind(','));
  Case subject = text.empty() ? GraphCase() : GraphCase(Script::parse(text), types);
  subject.gradient = gradient;
  graph_of(subject);
  return subject;
}

}  // namespace

Case parse_case_unquoted(std::string_view text, const Types& types) {
  text = trimmed(text);
  const size_t open = text.find('(');
  Case subject = default_case(uppercase(trimmed(text.substr(0, open))));
  require(open != std::string_view::npos, "a case looks like OP(key=value,...)");
  require(text.ends_with(')'), "the case is cut off: it has no closing parenthesis");
  const std::string_view parameters = trimmed(text.substr(open + 1, text.size() - open - 2));
  if (op_name(subject) == GraphCase::name) return parse_graph(parameters, types);
  const GivenParameters given = split_parameters(parameters, fields_of(subject), types);
  assign_parameters(subject, given, types);
  graph_of(subject);
  infer_latent_view(subject, given);
  return subject;
}

Case parse_case(std::string_view text, const Types& types) {
  constexpr size_t longest_quote = 200;
  return with_context(trimmed(text).substr(0, longest_quote),
                      [&] { return parse_case_unquoted(text, types); });
}

std::string case_text(const Case& subject) {
  return subject.peer_name ? subject.peer_name->text() : own_case_text(subject);
}

std::string own_case_text(const Case& subject) {
  std::string text = parameter_text(subject, [](Shown shown) { return shown == Shown::always; });
  if (subject.gradient) text += fmt::format("{}{}", text.empty() ? "" : ",", gradient_word);
  return fmt::format("{}({})", op_name(subject), text);
}

std::string peer_parameters(const Case& subject) {
  if (subject.peer_name) return subject.peer_name->parameters;
  return parameter_text(subject, [](Shown shown) { return shown != Shown::never; });
}

uint64_t sample_key(uint64_t seed, const Case& subject, Profile profile) {
  const std::string changed = parameter_text(subject, [](Shown /*shown*/) { return false; });
  return stream_key(seed,
                    fmt::format("{}({}) {}", op_name(subject), changed, profile_name(profile)));
}

}  // namespace test_ops
