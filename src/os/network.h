// What libcurl needs of the system in a static program that also starts children.
#pragma once

namespace kernfit::os {

// Call it once, before the first connection. Names are then resolved through /etc/hosts and DNS
// alone, and writing to a closed socket is an error rather than a signal.
void prepare_network();

// A socket that child processes do not inherit, or -1.
int open_socket(int family, int type, int protocol);

}  // namespace kernfit::os
