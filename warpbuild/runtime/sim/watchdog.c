#define _GNU_SOURCE
#include "watchdog.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "machine.h"

/* Ignored by default, passed on silently by debuggers, and harmless when spurious. */
enum { WATCHDOG_SIGNAL = SIGURG };

/* The application's handler, or that of another library's simulator. Its address tags our timers.
 */
static struct sigaction previous_action;

static void on_signal(int number, siginfo_t *info, void *context) {
  if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &previous_action) {
    wb_sim_machine *machine = wb_sim_this_machine();
    machine->out_of_time = true;
    if (machine->interruptible) wb_sim_abandon(machine, WB_SIM_TIMED_OUT);
  } else if (previous_action.sa_handler != SIG_DFL && previous_action.sa_handler != SIG_IGN) {
    if (previous_action.sa_flags & SA_SIGINFO)
      previous_action.sa_sigaction(number, info, context);
    else
      previous_action.sa_handler(number);
  }
}

static void install_handler(void) {
  struct sigaction action = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
  sigemptyset(&action.sa_mask);
  sigaction(WATCHDOG_SIGNAL, &action, &previous_action);
}

/* The timer calls are made raw because, before glibc 2.34, their wrappers are in librt. */
bool wb_sim_watchdog_start(wb_sim_watchdog *watchdog, double seconds) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handler);

  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                           .sigev_signo = WATCHDOG_SIGNAL,
                           .sigev_value.sival_ptr = &previous_action};
  event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
  if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &watchdog->timer)) return false;

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, WATCHDOG_SIGNAL);
  pthread_sigmask(SIG_UNBLOCK, &signals, &watchdog->caller_signal_mask);

  /* It repeats, since the first signal may find the machine between two blocks. */
  long long nanoseconds = (long long)(seconds * 1e9) + 1;
  struct itimerspec schedule = {.it_value = {nanoseconds / 1000000000, nanoseconds % 1000000000},
                                .it_interval = {0, 10000000}};
  syscall(SYS_timer_settime, watchdog->timer, 0, &schedule, NULL);
  return true;
}

void wb_sim_watchdog_stop(const wb_sim_watchdog *watchdog) {
  syscall(SYS_timer_delete, watchdog->timer);
  /* Also unblocks the signal if its handler never returned. */
  pthread_sigmask(SIG_SETMASK, &watchdog->caller_signal_mask, NULL);
}
