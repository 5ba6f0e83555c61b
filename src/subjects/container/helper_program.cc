#include "subjects/container/helper_program.h"

#include "os/process.h"

namespace kernfit::subjects {

HelperOutcome run_helper(const std::vector<std::string>& command, const std::string& input,
                         const io::HttpSettings& settings, std::chrono::seconds patience,
                         const os::File* output) {
  using Clock = os::Process::Clock;
  constexpr std::uint64_t kLargestSaved = 256 * kGiB;
  const std::string& name = command.front();
  const os::File question = os::File::in_memory(input);
  os::Process helper(
      {.arguments = command,
       .environment = {settings.variables},
       .input = &question,
       .output = output != nullptr ? os::Connection(output) : os::Redirect::kCaptured,
       .errors = output != nullptr ? os::Redirect::kCaptured : os::Redirect::kDiscarded});
  if (helper.start_error())
    throw ReadError("cannot run " + name + ": " + os::describe_error(helper.start_error()));

  Clock::time_point last_progress = Clock::now();
  for (std::uint64_t written = 0;;) {
    const os::Outcome& outcome = helper.wait_until(Clock::now());
    const std::uint64_t size = output != nullptr ? output->status().size : 0;
    if (outcome.printed_too_much) throw TooLarge(name + " printed over 1 MiB");
    if (size > kLargestSaved) throw TooLarge(name + " wrote over 256 GiB");
    if (outcome.exit) return {outcome.exit->code == 0, outcome.output};
    if (std::exchange(written, size) != size) last_progress = Clock::now();
    if (Clock::now() - last_progress > patience)
      throw ReadError(name + " gave no answer in " + std::to_string(patience.count()) + " s");
  }
}

}  // namespace kernfit::subjects
