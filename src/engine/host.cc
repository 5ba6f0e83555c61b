#include "engine/host.h"

#include "rules/host/host_report.h"
#include "targets/host.h"

namespace kernfit::engine {

ExaminedHost examine_host(const Context& context) {
  const Host host =
      targets::read_host({context.environment, context.driver_timeout, ""}, context.knowledge);
  return {host, rules::judge_host(host, context.knowledge)};
}

}  // namespace kernfit::engine
