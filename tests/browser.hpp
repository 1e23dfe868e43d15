#pragma once

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/json.hpp"

namespace test_ops {

/// A page in headless Chromium, driven by its DevTools protocol as a user would drive it.
class Browser {
 public:
  explicit Browser(const std::string& profile_folder) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    socket_ = ends[0];
    const int theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, 5);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int protocol : {3, 4}) posix_spawn_file_actions_adddup2(&actions, theirs, protocol);
    std::string line = fmt::format(
        "exec chromium --headless --no-sandbox --disable-gpu --remote-debugging-pipe "
        "--disable-background-networking --user-data-dir='{}' about:blank >/dev/null 2>&1",
        profile_folder);
    std::string shell = "sh";
    std::string flag = "-c";
    const std::array<char*, 4> words = {shell.data(), flag.data(), line.data(), nullptr};
    posix_spawnp(&process_, "sh", &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(theirs);
    close(ends[1]);
    call("Browser.grantPermissions",
         {{"permissions", {"clipboardReadWrite", "clipboardSanitizedWrite"}}});
    const Json target = call("Target.createTarget", {{"url", "about:blank"}})["targetId"];
    session_ =
        call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}})["sessionId"];
    call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
  }
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  // It ends when the socket closes.
  ~Browser() {
    close(socket_);
    waitpid(process_, nullptr, 0);
  }

  void open(const std::string& path) { call("Page.navigate", {{"url", "file://" + path}}); }

  /// Waits until the JavaScript expression is truthy, and returns its value.
  Json await(const std::string& expression) {
    Json answer;
    for (int tries = 0; tries < 600; ++tries, usleep(50'000)) {
      answer = call(
          "Runtime.evaluate",
          {{"expression", fmt::format("(async () => (await ({})) || undefined)()", expression)},
           {"awaitPromise", true},
           {"returnByValue", true}});
      if (!answer.contains("exceptionDetails") && answer["result"].contains("value"))
        return answer["result"]["value"];
    }
    throw std::runtime_error(fmt::format("never true: {}\n{}", expression, answer.dump()));
  }

  static std::string element(const std::string& selector) {
    return fmt::format("document.querySelector({})", Json(selector).dump());
  }
  /// What a user can read there.
  std::string text(const std::string& selector) { return await(element(selector) + ".innerText"); }

  void click(const std::string& selector) {
    const Json box = await(fmt::format(
        "({0}.scrollIntoView({{block: 'center'}}), {0}.getBoundingClientRect().toJSON())",
        element(selector)));
    for (const char* type : {"mousePressed", "mouseReleased"}) {
      call("Input.dispatchMouseEvent", {{"type", type},
                                        {"x", box["x"].get<double>() + 5},
                                        {"y", box["y"].get<double>() + 5},
                                        {"button", "left"},
                                        {"clickCount", 1}});
    }
  }

  /// In place of what the field holds.
  void type(const std::string& selector, const std::string& text) {
    click(selector);
    await(fmt::format("({}.select(), true)", element(selector)));
    call("Input.insertText", {{"text", text}});
  }

 private:
  Json call(const std::string& method, const Json& parameters) {
    Json request = {{"id", ++calls_}, {"method", method}, {"params", parameters}};
    if (!session_.empty()) request["sessionId"] = session_;
    const std::string bytes = request.dump();
    send(socket_, bytes.c_str(), bytes.size() + 1, MSG_NOSIGNAL);
    for (;;) {
      const Json reply = Json::parse(next_message());
      if (reply.value("id", 0) == calls_) return reply.value("result", reply);
    }
  }

  std::string next_message() const {
    std::string message;
    for (char letter = 0; read(socket_, &letter, 1) == 1; message += letter) {
      if (letter == 0) return message;
    }
    throw std::runtime_error("the browser has ended");
  }

  int socket_ = -1;
  pid_t process_ = 0;
  std::string session_;
  int calls_ = 0;
};

}  // namespace test_ops
