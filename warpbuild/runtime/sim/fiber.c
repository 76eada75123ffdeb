#define _GNU_SOURCE
#include "fiber.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
  STACK_BYTES = 576 << 10, /* the 512 KiB that NVIDIA allows a thread, and the stagger */
  GUARD_BYTES = 64 << 10,  /* the largest page size */
  SLOT_BYTES = GUARD_BYTES + STACK_BYTES,
};

/* Only callee-saved registers are switched: swapcontext would also make a system call. */
#if defined(__x86_64__)

/* Six registers, the resume address, and the return address that `start` expects. */
enum { FRAME_WORDS = 8, RESUME_WORD = 6 };
#define SWITCH_INSTRUCTIONS                                            \
  "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n" \
  "mov %rsp, (%rdi)\n"                                                 \
  "mov %rsi, %rsp\n"                                                   \
  "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"       \
  "ret\n"

#elif defined(__aarch64__)

enum { FRAME_WORDS = 20, RESUME_WORD = 11 };
#define SWITCH_INSTRUCTIONS      \
  "stp x19, x20, [sp, #-160]!\n" \
  "stp x21, x22, [sp, #16]\n"    \
  "stp x23, x24, [sp, #32]\n"    \
  "stp x25, x26, [sp, #48]\n"    \
  "stp x27, x28, [sp, #64]\n"    \
  "stp x29, x30, [sp, #80]\n"    \
  "stp d8, d9, [sp, #96]\n"      \
  "stp d10, d11, [sp, #112]\n"   \
  "stp d12, d13, [sp, #128]\n"   \
  "stp d14, d15, [sp, #144]\n"   \
  "mov x2, sp\n"                 \
  "str x2, [x0]\n"               \
  "mov sp, x1\n"                 \
  "ldp d14, d15, [sp, #144]\n"   \
  "ldp d12, d13, [sp, #128]\n"   \
  "ldp d10, d11, [sp, #112]\n"   \
  "ldp d8, d9, [sp, #96]\n"      \
  "ldp x29, x30, [sp, #80]\n"    \
  "ldp x27, x28, [sp, #64]\n"    \
  "ldp x25, x26, [sp, #48]\n"    \
  "ldp x23, x24, [sp, #32]\n"    \
  "ldp x21, x22, [sp, #16]\n"    \
  "ldp x19, x20, [sp], #160\n"   \
  "ret\n"

#else
#error "the simulator runs on x86-64 and aarch64 only"
#endif

__asm__(
    ".pushsection .text\n"
    ".p2align 4\n"
    ".globl wb_sim_fiber_switch\n"
    ".hidden wb_sim_fiber_switch\n"
    ".type wb_sim_fiber_switch, %function\n"
    "wb_sim_fiber_switch:\n" SWITCH_INSTRUCTIONS
    ".size wb_sim_fiber_switch, . - wb_sim_fiber_switch\n"
    ".popsection\n");

void wb_sim_stacks_free(wb_sim_stacks *stacks) {
  if (stacks->mapping) munmap(stacks->mapping, stacks->count * SLOT_BYTES);
  *stacks = (wb_sim_stacks){0};
}

bool wb_sim_stacks_hold(const wb_sim_stacks *stacks, const void *address) {
  return (uintptr_t)address - (uintptr_t)stacks->mapping < stacks->count * SLOT_BYTES;
}

bool wb_sim_stacks_reserve(wb_sim_stacks *stacks, size_t count) {
  if (count <= stacks->count) return true;
  wb_sim_stacks_free(stacks);
  char *mapping = mmap(NULL, count * SLOT_BYTES, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) return false;
  *stacks = (wb_sim_stacks){mapping, count};
  for (size_t i = 0; i < count; i++) {
    if (mprotect(mapping + i * SLOT_BYTES + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE)) {
      int error = errno;
      wb_sim_stacks_free(stacks);
      errno = error;
      return false;
    }
  }
  return true;
}

void *wb_sim_fiber_create(const wb_sim_stacks *stacks, size_t index, void (*start)(void)) {
  /* Staggered, or the hot frames of all lanes would compete for the same cache and TLB sets. */
  size_t stagger = index % 8 * 4096 + index % 64 * 320;
  void **frame = (void **)(stacks->mapping + (index + 1) * SLOT_BYTES - stagger) - FRAME_WORDS;
  memset(frame, 0, FRAME_WORDS * sizeof *frame);
  frame[RESUME_WORD] = (void *)start;
  return frame;
}
