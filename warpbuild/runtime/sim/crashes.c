#define _GNU_SOURCE
#include "crashes.h"

#include "report.h"

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

/* The application's handlers, or those of another library's simulator. */
static struct sigaction previous_actions[NSIG];

static const char *cause_of(const wb_sim_machine *machine, int number, const void *address) {
  if (number == SIGFPE) return "an integer division by zero, or one that overflows";
  if (number == SIGILL || number == SIGTRAP) return "a trap, or code marked as unreachable";
  if (wb_sim_stacks_hold(&machine->stacks, address)) return "a thread's stack overflowed";
  return "an invalid or misaligned memory access";
}

static void pass_on(int number, siginfo_t *info, void *context) {
  const struct sigaction *previous = &previous_actions[number];
  bool sent_by_a_process = info->si_code <= 0;
  if (previous->sa_handler == SIG_IGN && sent_by_a_process) return;
  if (previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN) {
    signal(number, SIG_DFL);
    raise(number);
  } else if (previous->sa_flags & SA_SIGINFO) {
    previous->sa_sigaction(number, info, context);
  } else {
    previous->sa_handler(number);
  }
}

static void on_signal(int number, siginfo_t *info, void *context) {
  wb_sim_machine *machine = wb_sim_this_machine();
  if (!machine || !machine->in_kernel || info->si_code <= 0) {
    pass_on(number, info, context);
    return;
  }
  const wb_sim_lane *lane = machine->current;
  if (lane->place) wb_sim_report(machine, "at or after %s: ", lane->place);
  wb_sim_report(machine, "%s", cause_of(machine, number, info->si_addr));
  wb_sim_report_culprit(machine, lane);
  if (!lane->place) wb_sim_report(machine, ". `warpbuild test` checks each access, and names its line");
  wb_sim_abandon(machine, WB_SIM_FAULTED);
}

static void install_handlers(void) {
  /* Not deferred, because a handler that abandons a lane never returns to unblock its signal. */
  struct sigaction action = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  sigemptyset(&action.sa_mask);
  for (size_t i = 0; i < sizeof crash_signals / sizeof *crash_signals; i++)
    sigaction(crash_signals[i], &action, &previous_actions[crash_signals[i]]);
}

void wb_sim_crash_guard_start(wb_sim_crash_guard *guard, wb_sim_machine *machine) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handlers);
  sigaltstack(&(stack_t){.ss_sp = machine->signal_stack, .ss_size = sizeof machine->signal_stack},
              &guard->caller_stack);
}

void wb_sim_crash_guard_stop(const wb_sim_crash_guard *guard) {
  sigaltstack(&guard->caller_stack, NULL);
}
