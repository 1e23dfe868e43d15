// The bytes of a seed, for every case of the default suite. default-suite.txt.gz has a line for
// each: 32 bits made from the digests of sample 0 of three profiles under --seed 1, and the case.
#include <set>

#include "backends/ggml/library/borrowed_codec.hpp"
#include "harness/samples/guarded_image.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/suite.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

using LongDefaultSuite = GgmlTest;

std::string pinned_line(const Case& subject, const Codecs& codecs) {
  const Arena arena(graph_of(subject), {}, 1);
  std::string digests;
  for (const Profile profile : {Profile::uniform, Profile::exact, Profile::hard}) {
    const GuardedImage image(arena);
    generate_inputs(subject,
                    {image.operands(0), codecs, {profile, 0}, sample_key(1, subject, profile)});
    digests += fmt::format("{:016x}", image.input_digest(0));
  }
  return fmt::format("{:08x} {}", static_cast<uint32_t>(stream_key(0, digests)),
                     case_text(subject));
}

TEST_F(LongDefaultSuite, EveryCaseKeepsItsBytes) {
  const ggml::Library library(library_folder);
  Codecs codecs;
  ggml::lend_codecs(library, codecs);
  std::set<std::string> pinned;
  std::istringstream lines(
      shell("gzip -dc " SOURCE_DIR "/tests/released/default-suite.txt.gz").out);
  for (std::string line; std::getline(lines, line);) {
    const Case subject = parse_case(*pinned.insert(line.substr(line.find(' ') + 1)).first);
    EXPECT_EQ(pinned_line(subject, codecs), line);
  }

  // As `cpu` gets the suite, and as ggml's CPU and CUDA backends do.
  std::string missing;
  for (const SuiteRequest& request : {SuiteRequest{SuiteSize::standard, Codecs().types()},
                                      {SuiteSize::standard, codecs.types(), 2},
                                      {SuiteSize::standard, codecs.types()}}) {
    for (const Case& subject : suite_cases(request)) {
      if (cannot_judge(subject, codecs).empty() && pinned.insert(case_text(subject)).second)
        missing += pinned_line(subject, codecs) + "\n";
    }
  }
  if (missing.empty()) return;
  std::ofstream(PROGRAM_DIR "/unpinned.txt") << missing;
  ADD_FAILURE() << "the suite has new cases; pin them with: gzip -9n <" PROGRAM_DIR
                   "/unpinned.txt >>tests/released/default-suite.txt.gz";
}

}  // namespace
}  // namespace test_ops
