#include "tests/simulation/faulty_clock.h"

#include <atomic>

namespace respool::simulation {
namespace {

std::atomic<Duration> clock_error;

}  // namespace

void set_clock_error(Duration error) { clock_error = error; }

// The linker's --wrap sends each call of system_clock::now to `wrong_now`, so none can go around it.
std::chrono::system_clock::time_point true_now() asm("__real__ZNSt6chrono3_V212system_clock3nowEv");
std::chrono::system_clock::time_point wrong_now() asm("__wrap__ZNSt6chrono3_V212system_clock3nowEv");

std::chrono::system_clock::time_point wrong_now() { return true_now() + clock_error.load(); }

}  // namespace respool::simulation
