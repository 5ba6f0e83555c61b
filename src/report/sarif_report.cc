#include <fmt/format.h>

#include <set>

#include "model/text.h"
#include "report/json_text.h"
#include "report/overview.h"
#include "report/terminal.h"

namespace kernfit {
namespace {

std::string as_uri(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char letter : path) {
    const bool is_safe =
        std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("/-._~", {&letter, 1});
    uri += is_safe ? std::string(1, letter)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return uri;
}

// In a message, brackets make a link and braces a placeholder.
std::string as_message(std::string text) {
  for (const auto& [plain, escaped] :
       {std::pair("\\", "\\\\"), {"[", "\\["}, {"]", "\\]"}, {"{", "{{"}, {"}", "}}"}})
    text = replace_all(text, plain, escaped);
  return text;
}

Json sarif_result(const SharedFinding& each) {
  const Finding& finding = *each.finding;
  Json result = {
      {"ruleId", name_of(finding.cause)},
      {"level", each.level("note")},
      {"message", {{"text", as_message(escape(finding.summary) + "\n" + each.details())}}},
      {"properties",
       {{"verdict", name_of(finding.verdict)},
        {"component", finding.component},
        {"targets", each.targets}}}};
  if (const auto [file, line] = file_and_line(finding.where); !file.empty()) {
    Json place = {{"artifactLocation", {{"uri", as_uri(file)}}}};
    if (line > 0) place["region"] = {{"startLine", line}};
    result["locations"] = Json::array({{{"physicalLocation", place}}});
  }
  if (const Evidence* reason = find_first(
          finding.evidence, [](const Evidence& item) { return item.label == "accepted"; }))
    result["suppressions"] = Json::array({{{"kind", "external"}, {"justification", reason->text}}});
  return result;
}

}  // namespace

std::string check_as_sarif(const CheckReport& report, const std::string& version) {
  Json results = Json::array();
  Json rules = Json::array();
  std::set<Cause> causes;
  for (const SharedFinding& each : distinct_findings(report.results)) {
    results.push_back(sarif_result(each));
    if (causes.insert(each.finding->cause).second)
      rules.push_back({{"id", name_of(each.finding->cause)}});
  }
  const Json driver = {{"name", "kernfit"}, {"version", version}, {"rules", rules}};
  const Json whole = {
      {"$schema",
       "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
       "sarif-schema-2.1.0.json"},
      {"version", "2.1.0"},
      {"runs", Json::array({{{"tool", {{"driver", driver}}}, {"results", results}}})}};
  return as_json_text(whole);
}

}  // namespace kernfit
