#include <gtest/gtest.h>

#include <map>

#include "base/text.h"
#include "knowledge/gpu_names.h"
#include "knowledge/rows/flatten.h"
#include "subjects/binaries/library_names.h"
#include "support.h"
#include "targets/named_target.h"

namespace kernfit {
namespace {

std::string gpu_for(std::string_view typed) {
  try {
    return targets::read_gpu_option(typed, built_in_knowledge()).describe_gpu();
  } catch (const UsageError& error) {
    return error.what();
  }
}

TEST(Tables, AgreeWithEachOther) {
  std::map<std::string, Capability> by_id;
  for (const Gpu& gpu : built_in_knowledge().gpus()) {
    EXPECT_NE(built_in_knowledge().architecture(gpu.capability), nullptr) << gpu.name;
    for (const std::string& id : gpu.pci_ids) {
      EXPECT_EQ(by_id.try_emplace(id, gpu.capability).first->second, gpu.capability) << id;
    }
  }
  for (const CloudInstances& family : built_in_knowledge().cloud()) {
    EXPECT_TRUE(
        gpu_for(family.gpu).ends_with("(sm_" + std::to_string(family.capability.packed()) + ")"))
        << family.gpu;
  }
}

TEST(Tables, DriversAndPtxAscendWithTheToolkits) {
  const std::vector<Toolkit>& toolkits = built_in_knowledge().toolkits();
  for (std::size_t i = 1; i < toolkits.size(); ++i) {
    EXPECT_LE(toolkits[i - 1].ptx, toolkits[i].ptx);
    for (const bool windows : {false, true}) {
      EXPECT_EQ(built_in_knowledge().toolkit_of_driver(toolkits[i].driver.on(windows)).version,
                toolkits[i].version);
    }
  }
}

TEST(Tables, ABadRowIsReportedByFileAndLine) {
  const auto error_of = [](std::string_view rows) -> std::string {
    const std::string text = std::string(rows) + "\n[sources]\na = 'a page'\n";
    try {
      Problems problems;
      read_rows(flatten_table("t.toml", text, SourceRule::kRequired, problems), "row",
                [](const Row& row) { row.value<Capability>("sm"); });
      problems.throw_any();
    } catch (const TableError& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_EQ(error_of("[[row]]\nsm = '8.6'\nsource = ['a']"), "");
  EXPECT_EQ(error_of("\n[[row]]\nsm = '86'\nsource = ['a']"),
            "t.toml:2: sm has the invalid value \"86\"");
  EXPECT_EQ(error_of("[[row]]\nsm = 8.6\nsource = ['a']"), "t.toml:1: sm must be text in quotes");
  EXPECT_EQ(error_of("[[row]]\nsm = '8.6'"), "t.toml:1: source is missing");
  EXPECT_EQ(error_of("[[row]]\nsource = ['b']"),
            "t.toml:1: source names \"b\", which [sources] lacks");
}

TEST(GpuNames, EveryRowIsFoundByItsName) {
  for (const Gpu& gpu : built_in_knowledge().gpus()) {
    const std::vector<GpuMatch> matches =
        match_gpu_name("NVIDIA " + gpu.name, built_in_knowledge());
    EXPECT_TRUE(std::any_of(matches.begin(), matches.end(), [&](const GpuMatch& match) {
      return match.gpu == &gpu;
    })) << gpu.name;
  }
}

TEST(GpuNames, AreReadAsPeopleTypeThem) {
  const std::map<std::string, std::string> expected = {
      {"1080ti", "GeForce GTX 1080 Ti (sm_61)"},
      {"RTX 4070 Laptop", "GeForce RTX 4070 Laptop GPU (sm_89)"},
      {"rtx4070 mobile", "GeForce RTX 4070 Laptop GPU (sm_89)"},
      {"rtx_3090 24GB", "GeForce RTX 3090 (sm_86)"},
      {"3050", "GeForce RTX 3050 (sm_86)"},
      {"960", "GeForce GTX 960 (sm_52)"},
      {"960m", "GeForce GTX 960M (sm_50)"},
      {"a100", "A100 (sm_80)"},
      {"Tesla A100", "A100 (sm_80)"},
      {"a40", "A40 (sm_86)"},
      {"v100", "Tesla V100 (sm_70)"},
      {"titan rtx", "TITAN RTX (sm_75)"},
      {"RTX 6000 Ada", "RTX 6000 Ada Generation (sm_89)"},
      {"dgx spark", "GB10 (sm_121)"},
      {"sm_86", "sm_86"},
      {"SM90a", "sm_90"},
      {"8.6", "sm_86"},
      {"Turing", "sm_75"},
      {"120", "sm_120"},
      {"10de:2684", "GeForce RTX 4090 (sm_89)"},
      {"0x268410DE", "GeForce RTX 4090 (sm_89)"},
      {"g4dn.xlarge", "Tesla T4 (sm_75)"},
      {"NC4as_T4_v3", "Tesla T4 (sm_75)"},
  };
  for (const auto& [typed, gpu] : expected) EXPECT_EQ(gpu_for(typed), gpu) << typed;
}

TEST(GpuNames, ThatFitSeveralCapabilitiesAreRefused) {
  for (const char* typed :
       {"gt 730", "860m", "titan x", "titan", "rtx 6000", "rtx 4000", "ampere"}) {
    EXPECT_TRUE(contains(gpu_for(typed), "fits GPUs of different capabilities")) << gpu_for(typed);
  }
}

TEST(GpuNames, ASlipGetsTheNearestRealOnes) {
  const std::map<std::string, std::string> expected = {{"rtx 4900", "GeForce RTX 4090"},
                                                       {"1080tii", "GeForce GTX 1080 Ti"},
                                                       {"gtx 3090", "GeForce RTX 3090"},
                                                       {"h1000", "H100"},
                                                       {"g4dn.xlrge", "g4dn.xlarge"}};
  for (const auto& [typed, name] : expected) {
    EXPECT_TRUE(contains(gpu_for(typed), "\n  " + name + "\n")) << gpu_for(typed);
  }
  EXPECT_TRUE(gpu_for("sm_81").starts_with("no GPU has compute capability 8.1"));
}

TEST(LibraryNames, GiveTheStemAndTheRuntime) {
  for (const char* name : {"libcudnn_ops.so.9", "libcudnn_ops-1a2b3c4d.so.9.1.0",
                           "libcudnn_ops_static_v9.a", "cudnn_ops64_9.dll"}) {
    EXPECT_EQ(library_stem(name), "cudnn_ops");
  }
  const std::map<std::string, std::string> runtimes = {{"libcudart.so.13", "13.0"},
                                                       {"libcudart-80664282.so.10.2", "10.2"},
                                                       {"cudart64_110.dll", "11.0"},
                                                       {"CUDART64_12.DLL", "12.0"},
                                                       {"cudart64_80.dll", "8.0"}};
  for (const auto& [name, version] : runtimes)
    EXPECT_EQ(subjects::cuda_runtime_named(name).value().str(), version);
  EXPECT_EQ(subjects::find_library("/x/libcublas_helper.so", built_in_knowledge()), nullptr);
  EXPECT_EQ(
      subjects::find_library("/x/cublas.cpython-311-x86_64-linux-gnu.so", built_in_knowledge()),
      nullptr);
}

TEST(Versions, OfDriversCompareByNumber) {
  const auto at_least = [](std::string_view a, std::string_view b) {
    return DriverVersion::parse(a).value().at_least(DriverVersion::parse(b).value());
  };
  EXPECT_TRUE(at_least("570.124.06", "570.86.15"));
  EXPECT_FALSE(at_least("570.86.15", "570.124.06"));
  EXPECT_TRUE(at_least("450", "450.80.02"));
  EXPECT_FALSE(DriverVersion::parse("12.2"));
}

}  // namespace
}  // namespace kernfit
