#include "backends/ggml/reproducer/c_helpers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "backends/ggml/reproducer/c_text.hpp"

namespace test_ops::ggml {
namespace {

constexpr std::string_view includes = R"(#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "ggml-alloc.h"
#include "ggml-backend.h"
)";

constexpr std::string_view fill_function = R"(
// Sets all of a tensor, by repeating the values. Those of f16 and bf16 are given as floats.
#define FILL(t, T, ...) do { static const T v[] = {__VA_ARGS__}; fill(t, v, sizeof v); } while (0)
static void fill(struct ggml_tensor * t, const void * values, size_t size) {
    char * bytes = malloc(ggml_nbytes(t) + size);
    memcpy(bytes, values, size);
    if (ggml_type_size(t->type) == 2 && t->type != GGML_TYPE_I16) ggml_get_type_traits(t->type)->from_float_ref(values, bytes, (size /= 2) / 2);
    for (size_t i = size; i < ggml_nbytes(t); i++) bytes[i] = bytes[i - size];
    ggml_backend_tensor_set(t, bytes, 0, ggml_nbytes(t));
    free(bytes);
}
)";

constexpr std::string_view put_function = R"(
static void put(struct ggml_tensor * t, size_t index, float value) {
    float stored = value;
    if (t->type != GGML_TYPE_F32) ggml_get_type_traits(t->type)->from_float_ref(&value, &stored, 1);
    ggml_backend_tensor_set(t, &stored, index * t->nb[0], t->nb[0]);
}
)";

constexpr std::string_view spread_function = R"(
// Copies pieces of a small tensor to places in a large one. Steps and sizes are in bytes.
static void spread(struct ggml_tensor * from, size_t start, size_t from_step, struct ggml_tensor * to, size_t step, size_t size, size_t count) {
    const size_t at_once = from_step == 0 && step == size ? (1 << 24) / size + 1 : 1;
    char * bytes = malloc(ggml_nbytes(from) + at_once * size);
    ggml_backend_tensor_get(from, bytes, 0, ggml_nbytes(from));
    for (size_t i = 1; i < at_once; i++) memcpy(bytes + start + i * size, bytes + start, size);
    for (size_t i = 0; i < count; i += at_once) ggml_backend_tensor_set(to, bytes + start + i * from_step, i * step, (count - i < at_once ? count - i : at_once) * size);
    free(bytes);
}
)";

constexpr std::string_view extra_buffer_function = R"(
static void place_in_extra_buffer(ggml_backend_dev_t device, const char * name, struct ggml_tensor * t) {
    ggml_backend_dev_get_extra_bufts_t list = (ggml_backend_dev_get_extra_bufts_t) ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(device), "ggml_backend_dev_get_extra_bufts");
    ggml_backend_buffer_type_t * type = list ? list(device) : NULL;
    while (type && *type && strcmp(ggml_backend_buft_name(*type), name)) type++;
    if (!type || !*type) { printf("this ggml has no buffer type %s\n", name); exit(2); }
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(*type, ggml_backend_buft_get_alloc_size(*type, t));
    ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    ggml_backend_tensor_alloc(buffer, t, ggml_backend_buffer_get_base(buffer));
}
)";

constexpr std::string_view split_functions = R"(
static struct { const struct ggml_tensor * tensor; struct ggml_backend_meta_split_state state; } splits[4096];
static int split_count;
#define SPLIT(t, axis, ...) (splits[split_count].tensor = t, splits[split_count++].state = (struct ggml_backend_meta_split_state){axis, {__VA_ARGS__}, {1}, 1})
static struct ggml_backend_meta_split_state split_of(const struct ggml_tensor * t, void * unused) {
    for (int i = 0; i < split_count; i++) if (splits[i].tensor == t) return splits[i].state;
    return (void) unused, (struct ggml_backend_meta_split_state){GGML_BACKEND_SPLIT_AXIS_MIRRORED, {0}, {1}, 1};
}

// A split tensor can only be moved whole.
void move_part(const struct ggml_tensor * t, void * part, size_t offset, size_t size, bool sets) {
    char * bytes = malloc(ggml_nbytes(t));
    ggml_backend_tensor_get(t, bytes, 0, ggml_nbytes(t));
    memcpy(sets ? bytes + offset : part, sets ? part : bytes + offset, size);
    if (sets) ggml_backend_tensor_set((struct ggml_tensor *) t, bytes, 0, ggml_nbytes(t));
    free(bytes);
}
#define ggml_backend_tensor_get(...) move_part(__VA_ARGS__, false)
#define ggml_backend_tensor_set(...) move_part(__VA_ARGS__, true)
)";

constexpr std::string_view death_handler = R"(
static void died(int number) { fprintf(stderr, "stopped by signal %d: the fault is there\n", number); _Exit(1); }
)";

/// The lines that turn `block` into the value of `lane`, for these types.
std::string decoding_lines(const Types& types) {
  std::set<std::string> direct;
  bool converts = false;
  for (const Type& type : types) {
    if (!type.integer() && type != Type{}) {
      converts = true;
      continue;
    }
    direct.insert(
        fmt::format("    if (t->type == {}) got = *({} *) block;\n", c_type_name(type),
                    type.integer() ? fmt::format("int{}_t", 8 * type.block_bytes) : "float"));
  }
  return fmt::format(
      "{}{}",
      converts ? "    float values[256];\n    if (ggml_get_type_traits(t->type)->to_float) { "
                 "ggml_get_type_traits(t->type)->to_float(block, values, lanes); got = "
                 "values[at[0] % lanes]; }\n"
               : "",
      fmt::join(direct, ""));
}

std::string check_function(const Types& types, Reproduction::Criterion criterion) {
  struct Comparison {
    std::string_view parameter;
    std::string_view lines;
  };
  constexpr std::array<Comparison, 4> comparisons = {{
      {", double tolerance",
       R"(    const bool fine = got == right || fabs(got - right) <= tolerance || (isnan(got) && isnan(right));
    printf("got %.9g, right is %.9g +- %.2g%s\n", got, right, tolerance, fine ? "" : "  WRONG");
    wrong += !fine;)"},
      {", double tolerance",
       R"(    const bool fine = fabs(got - right) <= tolerance && !signbit(got) == !signbit(right);
    printf("got %.9g, right is %.9g%s\n", got, right, fine ? "" : "  WRONG");
    wrong += !fine;)"},
      {"", R"(    printf("got %.9g, right is %.9g\n", got, right);
    wrong += (got - right) * (got - right);)"},
      {", double seen",
       R"(    printf("got %.9g; one right answer has %.9g, and the wrong one had %.9g\n", got, right, seen);
    wrong += got == seen || (isnan(got) && isnan(seen));)"},
  }};
  const Comparison& comparison = comparisons.at(static_cast<size_t>(criterion));
  return fmt::format(R"(
static double wrong;
static void check(const char * name, const struct ggml_tensor * t, int64_t index, double right{}) {{
    long long at[4], lanes = ggml_blck_size(t->type), offset = 0;
    for (int d = 0; d < 4; index /= t->ne[d++]) offset += (at[d] = index % t->ne[d]) / (d ? 1 : lanes) * t->nb[d];
    void * block = malloc(ggml_type_size(t->type));
    ggml_backend_tensor_get(t, block, offset, ggml_type_size(t->type));
    double got = NAN;
{}    free(block);
    printf("%s[%lld,%lld,%lld,%lld]: ", name, at[0], at[1], at[2], at[3]);
{}
}}
)",
                     comparison.parameter, decoding_lines(types), comparison.lines);
}

std::string drift_functions(const Types& types) {
  return fmt::format(R"(
static double value_in(const char * block, const struct ggml_tensor * t, int64_t index) {{
    long long at[4], lanes = ggml_blck_size(t->type);
    for (int d = 0; d < 4; index /= t->ne[d++]) block += (at[d] = index % t->ne[d]) / (d ? 1 : lanes) * t->nb[d];
    double got = NAN;
{}    return got;
}}

// A race may strike any output. Two right results cannot differ by more than `most`.
static void compare_with_first_round(const struct ggml_tensor * t, double most) {{
    static char * first;
    char * bytes = malloc(ggml_nbytes(t));
    ggml_backend_tensor_get(t, bytes, 0, ggml_nbytes(t));
    if (!first) {{ first = bytes; return; }}
    for (long long i = memcmp(first, bytes, ggml_nbytes(t)) ? 0 : ggml_nelements(t); i < ggml_nelements(t); i++) {{
        const double got = value_in(bytes, t, i), before = value_in(first, t, i);
        if (got == before || fabs(got - before) <= most || (isnan(got) && isnan(before))) continue;
        printf("output %lld: got %.9g, and %.9g in the first round  WRONG\n", i, got, before);
        wrong++;
        break;
    }}
    free(bytes);
}}
)",
                     decoding_lines(types));
}

bool is_spread(const Graph& graph) {
  return std::ranges::any_of(
      graph.inputs, [&](const auto& input) { return input && graph.is_staged(input->storage); });
}

}  // namespace

std::string c_helpers(const Graph& graph, const Reproduction& shown, const HelperNeeds& needs) {
  const auto has_exceptions = [](const Filling& filling) { return !filling.exceptions.empty(); };
  Types checked;
  for (const OutputCheck& check : shown.checks)
    checked.push_back(graph.outputs[check.output].layout.type);
  if (shown.intact) checked.push_back(type_named("i8"));

  std::string text = shown.timeout_seconds > 0 ? "#include <unistd.h>\n" : "";
  text += includes;
  text += fill_function;
  if (needs.split_tensors) text += split_functions;
  if (std::ranges::any_of(shown.fillings, has_exceptions) ||
      std::ranges::any_of(shown.earlier_fillings, has_exceptions))
    text += put_function;
  if (is_spread(graph)) text += spread_function;
  if (needs.extra_buffers) text += extra_buffer_function;
  if (!checked.empty()) text += check_function(checked, shown.criterion);
  if (shown.most_drift) text += drift_functions(checked);
  return text += death_handler;
}

}  // namespace test_ops::ggml
