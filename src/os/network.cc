#include "os/network.h"

#include <nss.h>
#include <sys/socket.h>

#include <csignal>

namespace kernfit::os {

void prepare_network() {
  // Any other source in nsswitch.conf is a shared library, which a static program must not load.
  __nss_configure_lookup("hosts", "files dns");
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
}

int open_socket(int family, int type, int protocol) {
  return ::socket(family, type | SOCK_CLOEXEC, protocol);
}

}  // namespace kernfit::os
