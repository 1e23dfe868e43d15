#include "tools/python/binding/python_backend.hpp"

#include "backends/host_memory.hpp"
#include "ops/formats/fp8_codec.hpp"
#include "ops/require.hpp"
#include "tools/python/binding/call_description.hpp"

namespace test_ops::python {
namespace {

Json ask_python(Interpreter interpreter, const Json& request, std::byte* block = nullptr) {
  const Json answer = Json::parse(interpreter(request.dump().c_str(), block));
  if (!answer.contains("error")) return answer.at("value");
  const std::string message = answer.at("message");
  if (answer["error"] == "declined") throw Declined(message);
  if (answer["error"] == "memory") throw std::bad_alloc();
  if (answer["error"] == "unavailable") throw Unavailable(message);
  require(answer["error"] != "bad input", "{}", message);
  throw ErrorStatus(message);
}

class PythonPrepared final : public HostPrepared {
 public:
  PythonPrepared(Interpreter interpreter, const Case& subject, const Arena& arena)
      : HostPrepared(arena), interpreter_(interpreter), call_(describe_call(subject, arena)) {}

  void run(int64_t slots, int64_t repeats) override {
    ask_python(interpreter_, {{"call", call_}, {"slots", slots}, {"repeats", repeats}}, base());
  }

 private:
  Interpreter interpreter_;
  Json call_;
};

class PythonBackend final : public Backend {
 public:
  PythonBackend(const BackendSpec& spec, Interpreter interpreter) : interpreter_(interpreter) {
    const Json loaded = ask_python(interpreter, {{"load", spec.device}, {"options", spec.options}});
    info_ = {.traits = {spec.name(), "python", {}},
             .description = loaded.at("description"),
             .details = {{"libraries", loaded.at("file")}},
             .on_host = loaded.at("on_host"),
             .declines_late = true,
             .indexes_as_arrays = true,
             .has_own_cupti = true};
    loaded.at("contracts").get_to(contracts_);
    loaded.at("ops").get_to(info_.ops);
    if (contracts_.contains(any_op)) info_.traits.features = {"one-function"};
  }

  BackendInfo info() const override { return info_; }
  void lend_codecs(Codecs& codecs) const override { add_fp8_codecs(codecs); }

  std::string unsupported(const Case& subject) override {
    return declared_contract(subject).empty() ? "it has no kernel for this op"
                                              : beyond_python(subject);
  }

  std::string declared_contract(const Case& subject) override {
    const auto found =
        contracts_.find(info_.is_one_function() ? any_op : std::string(op_name(subject)));
    return found == contracts_.end() ? "" : found->second;
  }

  std::unique_ptr<Prepared> prepare(const Case& subject, const Arena& arena) override {
    return std::make_unique<PythonPrepared>(interpreter_, subject, arena);
  }

 private:
  static constexpr const char* any_op = "*";

  Interpreter interpreter_;
  BackendInfo info_;
  std::map<std::string, std::string> contracts_;
};

}  // namespace

std::unique_ptr<Backend> open_python(const BackendSpec& spec, Interpreter interpreter) {
  spec.allow_options({"contract", "arrays", "device"});
  return std::make_unique<PythonBackend>(spec, interpreter);
}

}  // namespace test_ops::python
