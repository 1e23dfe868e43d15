// The bytes of a seed, for every case of the default suite. default-suite.txt.gz has a line for
// each: 32 bits made from the digests of sample 0 of three profiles under --seed 1, and the case.
#include <set>

#include "backends/ggml/library/borrowed_codec.hpp"
#include "backends/system/system.hpp"
#include "harness/samples/guarded_image.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/suite.hpp"
#include "ops/parallel.hpp"
#include "reference/tile.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

using LongDefaultSuite = GgmlTest;

std::string pinned_line(const Case& whole, const Codecs& codecs) {
  const Case subject = is_too_large_to_draw(whole) ? tile_of(whole, codecs).value() : whole;
  // The cases that fill a device are large, and run on one profile.
  const bool fills_device = subject.arrangement == Arrangement{Arrangement::written};
  const Arena arena(graph_of(subject), {}, 1);
  std::string digests;
  for (const Profile profile : {Profile::uniform, Profile::exact, Profile::hard}) {
    const GuardedImage image(arena);
    generate_inputs(subject,
                    {image.operands(0), codecs, {profile, 0}, sample_key(1, subject, profile)});
    digests += fmt::format("{:016x}", image.input_digest(0));
    if (fills_device) break;
  }
  return fmt::format("{:08x} {}", static_cast<uint32_t>(stream_key(0, digests)), case_text(whole));
}

TEST_F(LongDefaultSuite, EveryCaseKeepsItsBytes) {
  keep_freed_memory();
  const ggml::Library library(library_folder);
  Codecs codecs;
  ggml::lend_codecs(library, codecs);
  std::set<std::string> pinned;
  std::istringstream lines(
      shell("gzip -dc " SOURCE_DIR "/tests/released/default-suite.txt.gz").out);
  std::vector<std::string> all;
  for (std::string line; std::getline(lines, line);)
    pinned.insert(all.emplace_back(line).substr(line.find(' ') + 1));
  share_out(2, [&](const auto& next) {
    for (size_t i = next(); i < all.size(); i = next())
      EXPECT_EQ(pinned_line(parse_case(all[i].substr(all[i].find(' ') + 1)), codecs), all[i]);
  });

  // As `cpu` gets the suite, and as ggml's CPU and CUDA backends do.
  std::string missing;
  std::set<std::string> dropped = pinned;
  for (const SuiteRequest& request : {SuiteRequest{SuiteSize::standard, Codecs().types()},
                                      {SuiteSize::standard, codecs.types(), 2, true},
                                      {SuiteSize::standard, codecs.types(), 0, true, false}}) {
    for (const Case& subject : suite_cases(request)) {
      const std::string text = case_text(subject);
      dropped.erase(text);
      if (cannot_judge(subject, codecs).empty() && pinned.insert(text).second)
        missing += pinned_line(subject, codecs) + "\n";
    }
  }
  EXPECT_THAT(dropped, testing::IsEmpty());
  if (missing.empty()) return;
  std::ofstream(PROGRAM_DIR "/unpinned.txt") << missing;
  ADD_FAILURE() << "the suite has new cases; pin them with: gzip -9n <" PROGRAM_DIR
                   "/unpinned.txt >>tests/released/default-suite.txt.gz";
}

TEST(DefaultSuite, ALaterTypeOnlyAddsCases) {
  const auto texts = [](const Types& types) {
    std::set<std::string> all;
    for (const Case& subject : suite_cases({SuiteSize::standard, types}, [](const Recipe& op) {
           return op.name == "MUL_MAT_ID" || op.name == "SET_ROWS";
         }))
      all.insert(case_text(subject));
    return all;
  };
  Types types = Codecs().types();
  const std::set<std::string> before = texts(types);
  for (const Type& later : {type_named("f8_e4m3"), Type{"q7_9", 32, 30}}) {
    types.push_back(later);
    const std::set<std::string> after = texts(types);
    EXPECT_TRUE(std::ranges::includes(after, before)) << later.name;
    EXPECT_THAT(after, testing::Contains(testing::HasSubstr(later.name)));
  }
}

}  // namespace
}  // namespace test_ops
