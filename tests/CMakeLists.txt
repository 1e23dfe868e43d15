find_package(GTest CONFIG REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
set(TEST_OPS_GGML "" CACHE PATH "A folder with include/ggml.h and lib/libggml.so; without it, ggml's tests are skipped")
set(TEST_OPS_OLD_GGML "" CACHE PATH "The same for llama.cpp b9222")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(test-ops-tests ${sources})
target_link_libraries(test-ops-tests PRIVATE layer_harness GTest::gmock GTest::gtest_main ${RAPIDCHECK_LIBRARY})
target_compile_options(test-ops-tests PRIVATE -O0)
target_compile_definitions(test-ops-tests PRIVATE PROGRAM_DIR="${PROJECT_BINARY_DIR}"
                           SOURCE_DIR="${PROJECT_SOURCE_DIR}" GGML_PREFIX="${TEST_OPS_GGML}"
                           OLD_GGML_PREFIX="${TEST_OPS_OLD_GGML}")
add_test(NAME Version.FollowsTheCommit
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/version_test.sh ${PROJECT_SOURCE_DIR} ${CMAKE_COMMAND})
if(TEST_OPS_GGML)
  # Not on the include path, since that folder holds other libraries' headers too.
  file(GLOB ggml_headers ${TEST_OPS_GGML}/include/gg*.h)
  file(COPY ${ggml_headers} DESTINATION ggml-headers)
  target_include_directories(test-ops-tests SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/ggml-headers)
endif()
add_library(unruly MODULE harness/unruly_plugin.c)
target_include_directories(unruly PRIVATE ${PROJECT_SOURCE_DIR}/backends/plugin)
target_link_libraries(unruly PRIVATE m ${CMAKE_DL_LIBS})
add_library(mock-cupti MODULE backends/mock_cupti.c)
set_target_properties(mock-cupti PROPERTIES OUTPUT_NAME cupti LIBRARY_OUTPUT_DIRECTORY mock-cupti)
if(TEST_OPS_HAS_CUDA)
  target_include_directories(test-ops-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
add_library(wrong-kernels MODULE backends/wrong_kernels.c)
target_link_libraries(wrong-kernels PRIVATE m ${CMAKE_DL_LIBS})
target_compile_options(wrong-kernels PRIVATE -fno-sanitize=all)
set_target_properties(wrong-kernels PROPERTIES C_VISIBILITY_PRESET default)
target_link_options(wrong-kernels PRIVATE -fno-sanitize=all)
if(TEST_OPS_GGML)
  add_library(wrong-graphs MODULE tools/wrong_graphs.c)
  target_include_directories(wrong-graphs SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/ggml-headers)
  target_link_libraries(wrong-graphs PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(test-ops-tests wrong-graphs)
endif()
add_dependencies(test-ops-tests test-ops unruly mock-cupti wrong-kernels)

include(GoogleTest)
set(seeded ENVIRONMENT RC_PARAMS=seed=1)
# These go through whole suites, large samples or many runs, which takes thirty times as long under the sanitizers.
string(JOIN : heavy
       Baselines.*OnAnySeed CaseText.EverySuiteCase* CommandLine.TheQuickSuite* OpsPage.*
       EveryOperator.* *Release.SeedsGive* GgmlGraphs.ThreadCounts* Grad.FailsAWrong*
       Isolation.TellsSteady* Products.TheDefaultSuite* Reporting.FourShards* Reruns.Run*EarlierSamples*
       RoundedKernels.* ScanLimits.* LargeRecords.* Colours.F8* Colours.ANewFaultInAnOp* DefaultSuite.*
       Replays.OfFailuresPast* Replays.*EarlierSamples Replays.OfASweep* Streams.EveryCommand*
       Surroundings.AFailedWrite* DerivedCases.* Staged.* TiledOn* TiledRows.OneWrong* Remote.*
       Unruly.ADeviceRunsOnly* LaunchedKernels.Coverage* Products.ActivationsCanPass* RowByRow.*
       Repro.ShowsFaultsOf* KnownGgml.ExcusesEach* LaterKeys.LinesOf* Unruly.ALeakIsRedInEvery*
       Colours.AGraphWithInfinite* Colours.AnEntryExcusesOnly* Replays.OfABaselineFailure* Tails.*
       NextGgml.AnOpaqueFailure* PeerDatabase.TakesOneRow* *.ItsKnownFileExcuses* Baselines.APassMay*
       Baselines.ASweep* ContextShift.EachOp* OldConstructors.* Colours.AFewWrongCodes* NextGgml.AChanged*
       MockDevices.GetTheScheduler* GgmlBuild.SpareWorkers* GgmlBuild.IsCalibrated* Racecheck.FailsARace* Watch.PassesAContextShift
       Watch.ACaptureShrinks* Watch.WritesCases* WatchFinds.One* WatchFinds.EachExpert*
       FirstRun.AWrittenList* CommandLine.Perf*)
gtest_discover_tests(test-ops-tests TEST_FILTER ${heavy} PROPERTIES ${seeded} LABELS heavy TIMEOUT 600 DISCOVERY_TIMEOUT 60)
gtest_discover_tests(test-ops-tests TEST_FILTER -Long*:Registry/*:${heavy} PROPERTIES ${seeded} TIMEOUT 300 DISCOVERY_TIMEOUT 60)
gtest_discover_tests(test-ops-tests TEST_FILTER Long* PROPERTIES LABELS long PROCESSORS 2 TIMEOUT 900 DISCOVERY_TIMEOUT 60)
# Hundreds of them, each quicker than the start of a process.
add_test(NAME Registry COMMAND test-ops-tests --gtest_filter=Registry/* --gtest_brief=1)
# The longest test of the sanitizer build starts first, so that no core idles at the end.
set_tests_properties(Registry PROPERTIES COST 1000)

add_test(NAME LongPackage.InstallsAndBuildsTheExamples
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
set_tests_properties(LongPackage.InstallsAndBuildsTheExamples PROPERTIES LABELS long)
