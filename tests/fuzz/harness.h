// What the fuzz targets share. A target may let no exception escape but those that the product
// reports as bad input.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "knowledge/knowledge.h"
#include "model/finding.h"
#include "model/stack.h"

namespace kernfit {

using FuzzBody = std::function<void(std::string_view)>;

// Its inputs are in corpus/NAME and findings/NAME.
struct FuzzTarget {
  FuzzTarget(const std::string& name, FuzzBody body);
};
std::map<std::string, FuzzBody>& fuzz_targets();
void run_target(const FuzzBody& body, std::string_view input);

const Knowledge& built_in_knowledge();

// One input holds several files: a line "==> NAME <==" starts another. The text "@NAME" alone
// stands for the binary of that name in fixtures/bin.
struct InputFile {
  std::string name;
  std::string bytes;
};
std::vector<InputFile> split_input(std::string_view input, const std::string& first_name);
// Empties this process's own folder, writes the files, and gives the folder's path.
std::string write_files(const std::vector<InputFile>& files);

// The input decides which, so that a finding can be repeated.
Target target_for(std::string_view input);
// Aborts if a report would hand a control character to the terminal.
void require_plain(std::string_view text);
// Takes what a parser has read on through the rules and the reports.
void judge_and_report(const Stack& stack, const Target& target);

}  // namespace kernfit
