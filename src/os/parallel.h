#pragma once

#include <cstddef>
#include <functional>

namespace kernfit::os {

// Runs task(0) to task(count - 1) on this thread and on whichever cores are idle. Calls may nest:
// an inner loop takes over the cores that an outer one has finished with. If tasks throw, the
// exception of the lowest index is thrown here.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

// The same for tasks that mostly wait, as on a server: up to `threads` run at once, whatever the
// number of cores. After an exception, no further task starts.
void concurrent_for(std::size_t count, std::size_t threads,
                    const std::function<void(std::size_t)>& task);

}  // namespace kernfit::os
